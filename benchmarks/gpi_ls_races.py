"""The races against GPI-LS, and the one measure that both sides are held to."""

from dataclasses import dataclass

import numpy as np

from sfrl.cli.overrides import compose_config
from sfrl.envs.reacher_settings import tuning_layout
from sfrl.evaluation import utility
from sfrl.evaluation.evaluator import UTILITY_STEPS

DIGITS = 4  # as in the CSV files, so that a tie counts as reaching a goal
TRIAL_SEED = 100


@dataclass(frozen=True)
class UtilityRace:
    """To the best expected utility that GPI-LS reaches in `seconds`."""

    env_id: str
    gamma: float
    episodes: int = 1
    """For each test weight. With more than one, chance has a part, so no optimum ends a run."""

    weights: int = 100
    steps: int = 64_000
    """sfrl's run, and so its schedules."""

    seconds = 240
    experiment = "gymnasium_usfa"
    fixed_goal = None

    def overrides(self):
        return [f"env.id={self.env_id}", f"gamma={self.gamma}", f"steps={self.steps}"]

    def config(self, *more, trial=False):
        return compose_config(
            "experiment=gymnasium_sfdqn",
            *self.overrides(),
            *more,
            f"eval.weights={self.weights}",
            "eval.epsilon=0",
            f"eval.episodes={self.episodes}",
            f"eval.seed={TRIAL_SEED if trial else 0}",
        )

    def measure(self, config):
        """The evaluator's expected utility, without the front and hypervolume that it adds."""
        evaluator, weights = config.evaluator(), self._weights(config)

        def expected_utility(policy):
            controller = evaluator.controller(policy, weights)
            returns, _ = evaluator.arena.sample(len(weights), controller, UTILITY_STEPS)
            return round(float(np.vecdot(weights, returns).mean()), DIGITS)

        return expected_utility

    def finish(self, config):
        """The value at which GPI-LS may stop."""
        if self.episodes > 1 or config.env.spec().joints:
            return np.inf
        best = utility.optimum(self._weights(config), config.env.front(self.gamma))
        return round(float(best.mean()), DIGITS)

    def _weights(self, config):
        width = len(config.env.spec().feature_names)
        return utility.drawn_weights(config.eval.seed, config.eval.weights, width)


class ReacherRace:
    """To a held-out score, from the four training tasks. Trials see other targets."""

    seconds = 30
    experiment = "reacher_sfdqn"
    fixed_goal = 0.75

    def overrides(self):
        return []

    def config(self, *more, trial=False):
        targets = [list(target) for target in tuning_layout(TRIAL_SEED)]
        apart = [f"env.targets={targets}", f"eval.seed={TRIAL_SEED}"] if trial else ["eval.seed=0"]
        return compose_config(f"experiment={self.experiment}", "eval.episodes=4", *apart, *more)

    def measure(self, config):
        evaluator = config.evaluator({"held_out": config.splits()["held_out"]})

        def held_out_score(policy):
            scores = evaluator.evaluate(policy).results["held_out"]["score"]
            return round(float(scores.mean()), DIGITS)

        return held_out_score

    def finish(self, config):
        return self.fixed_goal


RACES = {
    "deep_sea_treasure": UtilityRace("deep-sea-treasure-v0", 0.99),
    "fruit_tree": UtilityRace("fruit-tree-v0", 0.99),
    "minecart": UtilityRace("minecart-v0", 0.98, episodes=2),
    "hopper": UtilityRace("mo-hopper-v5", 0.99, weights=32, steps=32_000),
    "halfcheetah": UtilityRace("mo-halfcheetah-v5", 0.99, weights=32, steps=32_000),
    "reacher": ReacherRace(),
}
