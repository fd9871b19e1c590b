"""GPI-LS from morl-baselines: its settings, its training, and its policy as our evaluator's."""

import contextlib
import io
import random
import time

import gymnasium
import numpy as np
import torch
from gpi_ls_races import RACES
from morl_baselines.multi_policy.gpi_pd.gpi_pd import GPILS
from morl_baselines.multi_policy.gpi_pd.gpi_pd_continuous_action import GPILSContinuousAction
from morl_baselines.multi_policy.linear_support.linear_support import LinearSupport

from sfrl.core.gpi import Offer
from sfrl.evaluation.controller import PolicyController
from sfrl.evaluation.rollout import Arena
from sfrl.policy import Policy

# From its examples/gpi_pd_minecart.py, with one update per step: more leave it too few steps.
EXAMPLE = {
    "num_nets": 2,
    "net_arch": [256] * 4,
    "drop_rate": 0.01,
    "batch_size": 128,
    "learning_rate": 3e-4,
    "gradient_updates": 1,
    "target_net_update_freq": 200,
    "buffer_size": 200_000,
    "per": True,
    "initial_epsilon": 1.0,
    "final_epsilon": 0.05,
}
LIGHT = EXAMPLE | {"num_nets": 1, "drop_rate": 0.0, "batch_size": 64}
SETTINGS = {
    "example": EXAMPLE,
    "medium": LIGHT | {"net_arch": [256] * 3},
    "small": LIGHT | {"net_arch": [128] * 3, "learning_rate": 1e-3},
}
# Its continuous agent's defaults, again with one update per step.
BODY_SETTINGS = {
    "example": {"gradient_updates": 1},
    "small": {"gradient_updates": 1, "net_arch": [128, 128], "learning_rate": 1e-3, "tau": 0.02},
}
BODIES = ("hopper", "halfcheetah")
FINE_GRID = 255  # our evaluator plays numbered actions, so its actions are rounded to 0.008
# Steps for each weight that it chooses, and steps over which ε falls. Minecart's are the example's
# shares of a run: a fifteenth and a third.
SCHEDULES = {
    "deep_sea_treasure": (2000, 20_000),
    "fruit_tree": (2000, 10_000),
    "minecart": (5000, 25_000),
    "reacher": (10_000, 1000),
    **dict.fromkeys(BODIES, (4000, None)),
}
# The best of each race in gpi_ls_trials.csv.
CHOSEN = {
    "deep_sea_treasure": "medium",
    "fruit_tree": "small",
    "minecart": "small",
    "reacher": "small",
    "hopper": "small",
    "halfcheetah": "small",
}
EVALUATIONS = 20
ROLLOUT_EPISODES, ROLLOUT_STEPS = 5, 10_000  # for each weight, and about the most for all


class PeerPolicy(Policy):
    """GPI-LS's own GPI over its support, batched so that our evaluator can play it."""

    def __init__(self, agent):
        self._network, self.weights = agent.q_nets[0], torch.stack(agent.weight_support).numpy()
        self.obs_size, self.actions = agent.observation_dim, agent.action_dim

    @torch.no_grad()
    def _psi(self, obs):
        distinct, places = np.unique(obs, axis=0, return_inverse=True)
        inputs = distinct.repeat(len(self.weights), 0), np.tile(self.weights, (len(distinct), 1))
        psi = self._network.eval()(*map(torch.from_numpy, inputs))
        self._network.train()
        return psi.view(len(distinct), len(self.weights), self.actions, -1).numpy()[places]


class PeerActor(Policy):
    """The continuous agent's actor, which is told w: it uses GPI only to choose its weights."""

    def __init__(self, agent):
        self._actor, self.weights = agent.policy, torch.stack(agent.weight_support).numpy()

    def _psi(self, obs):
        raise TypeError("only its actions are measured")

    @torch.no_grad()
    def q(self, obs, w):
        actions = self._actor(torch.tensor(obs), torch.tensor(w)).numpy()
        self._numbers = np.rint((actions + 1) / 2 * (FINE_GRID - 1)).astype(int)
        return np.zeros((len(obs), 1, 1))

    def on_offer(self, q):
        return Offer(q, self._numbers[:, None])


class Finished(Exception):
    pass


class Timed:
    """Counts the CPU time of its training iterations alone, and is measured at `marks` of it."""

    def __init__(self, env, measure, marks, finish, **settings):
        super().__init__(env, log=False, device="cpu", **settings)
        self._measure, self._marks, self._finish = measure, marks, finish
        self.seconds, self.curve = 0.0, []

    def train_iteration(self, *arguments):
        self._since = time.process_time()
        super().train_iteration(*arguments, reset_num_timesteps=False)

    def update(self, weight):
        super().update(weight)
        self.seconds += time.process_time() - self._since
        if self.seconds >= self._marks[len(self.curve)]:
            value = self._measure(self.playable(self))
            self.curve.append([self.seconds, self.global_step, value])
            if value >= self._finish or len(self.curve) == len(self._marks):
                raise Finished
        self._since = time.process_time()


class TimedGpiLs(Timed, GPILS):
    playable = PeerPolicy


class TimedContinuousGpiLs(Timed, GPILSContinuousAction):
    playable = PeerActor

    def train_iteration(self, steps, weight, support):
        super().train_iteration(steps, weight, support, True)  # a new weight in each episode


def settings_for(name):
    return BODY_SETTINGS if name in BODIES else SETTINGS


def train_on_chosen_weights(agent, config, steps):
    """The outer loop of `GPILS.train`, with each round's rollouts played once and side by side.

    Its own plays every corner weight again for each corner weight, and fruit-tree has many.
    """
    library = LinearSupport(agent.reward_dim, epsilon=None, verbose=False)
    limit, seed = config.env.evaluation_steps(), agent.seed + 1000  # not the evaluator's luck
    arena = Arena(config.env, config.gamma, ROLLOUT_EPISODES, limit, 0.0, seed)

    def returns(weights):
        controller = PolicyController(agent.playable(agent), np.array(weights))
        return arena.sample(len(weights), controller, ROLLOUT_STEPS)[0]

    while True:
        if library.ccs:
            agent.set_weight_support(library.get_weight_support())
            library.queue = ranked_corners(library, returns)
        _, weight = library.queue.pop(0)
        support = [*library.get_weight_support(), *library.get_corner_weights(top_k=4), weight]
        agent.train_iteration(steps, weight, support)
        for value, w in zip(returns(support), support, strict=True):
            library.add_solution(value, w)


def ranked_corners(library, returns):
    """The queue of `LinearSupport.next_weight`: first where GPI gains most over stored values."""
    corners = np.array(library.compute_corner_weights())
    reached, stored = np.unique(returns(corners), axis=0), np.array(library.ccs)
    gains = ((corners @ reached.T).max(1) - (corners @ stored.T).max(1)).round(9)
    queue = sorted(zip(gains, corners, strict=True), key=lambda entry: -entry[0])
    if queue[0][0] == 0:
        random.shuffle(queue)
    return queue


def train_on_given_tasks(agent, config, steps):
    tasks = list(config.splits()["train"].weights)
    while True:
        agent.train_iteration(steps, random.choice(tasks), tasks)


class FeaturesAsReward(gymnasium.Wrapper):
    """Our reacher with φ as its vector reward, centred and scaled as our network has it."""

    def __init__(self, config):
        targets, limit = config.env.targets, config.env.time_limit
        super().__init__(gymnasium.make("sfrl/Reacher-v0", limit, targets=targets))
        features = config.evaluator().arena.random_play(1000).features
        self._offset, self._scale = features.mean(), features.std()
        self.unwrapped.reward_space = gymnasium.spaces.Box(-np.inf, np.inf, features.shape[1:])

    def step(self, action):
        obs, _, terminated, truncated, info = self.env.step(action)
        return obs, (info["features"] - self._offset) / self._scale, terminated, truncated, info


def curve(name, is_trial, setting, seed, seconds, evaluations=EVALUATIONS):
    """Rows of training seconds, transitions and value, closer together at the start."""
    race, (steps, decay) = RACES[name], SCHEDULES[name]
    fine = [f"env.action_grid={FINE_GRID}"] * (name in BODIES)
    config = race.config(*fine, trial=is_trial)
    if name == "reacher":
        env, train = FeaturesAsReward(config), train_on_given_tasks
    else:
        env, train = config.env.make(None), train_on_chosen_weights
    measure, finish = race.measure(config), race.finish(config)
    marks = seconds * (np.arange(1, evaluations + 1) / evaluations) ** 1.5
    random.seed(seed), np.random.seed(seed), torch.manual_seed(seed)  # noqa: NPY002
    env.reset(seed=seed), env.action_space.seed(seed)
    settings = settings_for(name)[setting] | {"gamma": config.gamma}
    settings |= {"epsilon_decay_steps": decay} if decay else {}
    kind = TimedContinuousGpiLs if name in BODIES else TimedGpiLs
    agent = kind(env, measure, marks, finish, seed=seed, **settings)
    with contextlib.suppress(Finished), contextlib.redirect_stdout(io.StringIO()):
        train(agent, config, steps)
    return agent.curve
