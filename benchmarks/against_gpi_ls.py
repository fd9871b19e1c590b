"""Training time to the same result as GPI-LS from morl-baselines, on the CPU.

`reacher`: to a held-out score of 0.75. `mo_reacher`: to the best utility that GPI-LS reaches.
Both sides are measured by the same evaluator, whose time is not counted, and nor is setting up.
"""

import argparse
import random
import time

import gymnasium
import numpy as np
import torch
from common import advance, keep, show, trainer_of
from morl_baselines.multi_policy.gpi_pd.gpi_pd import GPILS

from sfrl.cli.hydra_app import compose_config
from sfrl.policy import Policy
from sfrl.tasks.lists import Tasks

GOAL_SCORE = 0.75


class FeaturesAsReward(gymnasium.Wrapper):
    def step(self, action):
        obs, _, terminated, truncated, info = self.env.step(action)
        return obs, (info["features"] - self.offset) / self.scale, terminated, truncated, info


def our_reacher(config, seed):
    """Our environment with φ as its vector reward, centred and scaled as our network has it."""
    env = gymnasium.make("sfrl/Reacher-v0", max_episode_steps=config.env.time_limit)
    env.unwrapped.reward_space = gymnasium.spaces.Box(-np.inf, np.inf, (12,))
    env.unwrapped.reward_dim = 12
    env = FeaturesAsReward(env)
    features = config.evaluator().arena.random_play(1000).features
    env.offset, env.scale = features.mean(), features.std()
    env.reset(seed=seed)
    return env


class UniformGpiLs(GPILS):
    """Without priorities, which is faster, its update gets one column too many."""

    def _sample_batch_experiences(self):
        return super()._sample_batch_experiences()[:5]


class PeerPolicy(Policy):
    """GPI-LS's own GPI over its support, batched so that our evaluator can play it."""

    def __init__(self, agent, support):
        self._network, self.weights = agent.q_nets[0], support
        self.obs_size, self.actions = agent.observation_dim, agent.action_dim

    @torch.no_grad()
    def _psi(self, obs):
        self._network.eval()
        inputs = obs.repeat(len(self.weights), 0), np.tile(self.weights, (len(obs), 1))
        psi = self._network(*(torch.tensor(x, dtype=torch.float32) for x in inputs))
        self._network.train()
        return psi.view(len(obs), len(self.weights), self.actions, -1).numpy()


def peer_curve(env, config, seed, lr, every):
    """Yields GPI-LS's training seconds and policy, with light settings and our γ and ε."""
    random.seed(seed), np.random.seed(seed), torch.manual_seed(seed)  # noqa: NPY002
    env.action_space.seed(seed)
    agent = UniformGpiLs(
        env,
        learning_rate=lr,
        net_arch=[256, 256],
        num_nets=1,
        batch_size=32,
        gradient_updates=1,
        target_net_update_freq=200,
        gamma=config.gamma,
        initial_epsilon=config.agent.epsilon,
        final_epsilon=config.agent.epsilon,
        per=False,
        drop_rate=0.0,
        log=False,
        seed=seed,
        device="cpu",
    )
    support, seconds = config.splits()["train"].weights, 0.0
    while True:
        started = time.perf_counter()
        weight = random.choice(support)
        agent.train_iteration(every, weight, list(support), reset_num_timesteps=False)
        seconds += time.perf_counter() - started
        yield seconds, PeerPolicy(agent, support)


def our_curve(experiment, seed, every):
    trainer = trainer_of(f"experiment={experiment}", f"seed={seed}", "device=cpu")
    seconds = 0.0
    while trainer.step < trainer.plan.total_steps:
        seconds += advance(trainer, every)
        yield seconds, trainer.policy()


def until(curve, measure, goal, patience):
    """The seconds and value at which `curve` reaches `goal` or, if it does not, is best."""
    best = (np.nan, -np.inf)
    for seconds, policy in curve:
        if (value := measure(policy)) > best[1]:
            best = (seconds, value)
        if value >= goal or seconds > patience:
            break
    return best


def race(name, seed, lr, patience):
    experiment = {"reacher": "reacher_sfdqn"}.get(name, name)
    config = compose_config(
        f"experiment={experiment}", f"eval.episodes={4 if name == 'reacher' else 1}"
    )
    if name == "reacher":
        env, goal, key = our_reacher(config, seed), GOAL_SCORE, "score"
        tasks = config.splits()["held_out"]
    else:
        env, goal, key = config.env.make(None), np.inf, "discounted"
        weights = np.random.default_rng(0).dirichlet(np.ones(4), 32)
        tasks = Tasks([str(w) for w in weights], weights)
    evaluator = config.evaluator({"held_out": tasks})

    def measure(policy):
        return float(evaluator.evaluate(policy).results["held_out"][key].mean())

    torch.set_num_threads(1)  # its best
    peer = until(peer_curve(env, config, seed, lr, 1000), measure, goal, patience)
    goal = peer[1] if goal == np.inf else goal
    own = until(our_curve(experiment, seed, 1000), measure, goal, patience)
    return [seed, *peer, *own, peer[0] / own[0]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["reacher", "mo_reacher"])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--lr", type=float, default=1e-3, help="GPI-LS's")
    parser.add_argument("--patience", type=float, default=30, help="seconds that GPI-LS may train")
    arguments = parser.parse_args()
    rows = [race(arguments.name, s, arguments.lr, arguments.patience) for s in arguments.seeds]
    headings = ["seed", "gpi_ls_seconds", "gpi_ls_value", "sfrl_seconds", "sfrl_value", "speedup"]
    show(arguments.name, headings, rows)
    keep(f"gpi_ls_{arguments.name}", headings, rows)
