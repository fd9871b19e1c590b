"""The compiled loop that plays and learns one four-room task, for QL, PRQL and SFQL alike."""

import math
from typing import NamedTuple

from sfrl.core.state import Array
from sfrl.envs.four_room import dynamics
from sfrl.envs.four_room.floor_plan import START_OBS
from sfrl.linear.bases import Basis
from sfrl.linear.feature_model import FeatureModel
from sfrl.linear.gpi import ValueTable, best_column, project, project_all
from sfrl.linear.input_selection import join_inputs
from sfrl.linear.kernel import kernel
from sfrl.linear.learned_features import write_learned
from sfrl.linear.methods import Rule
from sfrl.linear.traces import (
    DIVERGED,
    NEW_EPISODE,
    TraceLearner,
    Transition,
    changed_actions,
    update,
)
from sfrl.linear.values import (
    add_scaled,
    copy,
    dot,
    encode,
    epsilon_greedy,
    greedy_action,
    probability,
)

# A step's draws from U[0, 1). The second pair serves the first action of an episode.
EXPLORE, REUSE, FIRST_EXPLORE, FIRST_REUSE, POLICY, KEEP_SAMPLE = range(6)
UNIFORMS = 6
# The places in Memory.choice.
ACTION, WINNER = range(2)
# The two heads that can learn on a step.
CURRENT, REUSED = range(2)

SETTLED = 1e-3  # a relative change in w that is too small to act on

move = kernel(dynamics.move)


class TaskSetup(NamedTuple):
    """What stays fixed during a task."""

    rule: Rule
    basis: Basis
    task: Array  # [feature] the true w, which the agent knows only through rewards
    feature_model: FeatureModel
    w_directions: Array  # [feature, feature] w moves along φ times this
    solid_walls: bool
    gamma: float
    epsilon: float
    successor_features: bool
    gpi: bool
    w_step_size: float
    w_refresh: int
    policy_reuse: bool
    reuse_probability: float
    reuse_sharpness: float


class Memory(NamedTuple):
    """What a task changes. The last head is the current task's."""

    thetas: Array  # [head, feature, action, basis]
    head_w: Array  # [head, feature] each head's estimate of its task
    acting_w: Array  # [feature] a recent copy of the last of those
    traces: Array  # [2, action, basis]
    baselines: Array  # [2, feature]
    scores: Array  # [head, 2] PRQL: the reward and the episodes with each policy on this task
    obs: Array  # [obs]
    choice: Array  # [2] the coming action, and the head behind it


class Scratch(NamedTuple):
    """Working space, and what can be derived from a Memory."""

    table: ValueTable
    odds: Array  # [head]
    x: Array  # [2, basis] for s and s′
    u: Array  # [input] what a learned φ is made from
    phi: Array  # [true feature]
    signal: Array  # [feature]


@kernel
def draw_policy(scores: Array, sharpness: float, uniform: float, weights: Array) -> int:
    """PRQL's head for an episode, by a softmax over their mean returns. Overwrites `weights`."""
    highest = -math.inf
    for head in range(len(scores)):
        weights[head] = scores[head, 0] / max(scores[head, 1], 1.0)
        highest = max(highest, weights[head])
    total = 0.0
    for head in range(len(scores)):
        total += math.exp(sharpness * (weights[head] - highest))
        weights[head] = total
    for head in range(len(scores) - 1):
        if uniform * total < weights[head]:
            return head
    return len(scores) - 1


@kernel
def decide(
    setup: TaskSetup, memory: Memory, scratch: Scratch, x: Array, uniforms: Array
) -> tuple[int, float]:
    """Put the action for x in `memory.choice`. Returns the greedy action, and μ of that chosen."""
    current, actions = len(memory.thetas) - 1, memory.thetas.shape[2]
    if setup.gpi:
        column = best_column(scratch.table, x, len(memory.thetas) * actions)
        memory.choice[WINNER], greedy = divmod(column, actions)
    else:
        greedy = greedy_action(memory.thetas[current], memory.acting_w, x)
    action = epsilon_greedy(greedy, setup.epsilon, actions, uniforms[EXPLORE])

    reuse, advised = 0.0, greedy
    if setup.policy_reuse and memory.choice[WINNER] != current:
        reuse = setup.reuse_probability
        advised = greedy_action(memory.thetas[memory.choice[WINNER]], memory.acting_w, x)
        if uniforms[REUSE] < reuse:
            action = advised
    memory.choice[ACTION] = action
    chance = probability(action, greedy, setup.epsilon, actions)
    return greedy, reuse * (action == advised) + (1 - reuse) * chance


@kernel
def learn(
    setup: TaskSetup,
    memory: Memory,
    table: ValueTable,
    head: int,
    step: Transition,
    next_greedy: int,
) -> bool:
    """Update one head, and its columns of the GPI table. Returns False if it has diverged."""
    role = CURRENT if head == len(memory.thetas) - 1 else REUSED
    theta = memory.thetas[head]
    learner = TraceLearner(theta, theta, memory.traces[role], memory.baselines[role])
    healthy = update(setup.rule, learner, step, next_greedy)
    if setup.gpi:
        first, last = changed_actions(setup.rule, step.action, theta.shape[1])
        project(table, memory.thetas, memory.acting_w, head, first, last)
    return healthy


@kernel
def refresh_acting_w(setup: TaskSetup, memory: Memory, table: ValueTable) -> None:
    """Act on the latest w, unless it has settled: that takes a pass over the whole library."""
    w, change = memory.head_w[-1], 0.0
    for k in range(len(w)):
        change += (w[k] - memory.acting_w[k]) ** 2
    if change > SETTLED**2 * dot(w, w):
        copy(memory.acting_w, w)
        if setup.gpi:
            project_all(table, memory.thetas, w)


@kernel
def play(
    setup: TaskSetup,
    memory: Memory,
    scratch: Scratch,
    offset: int,  # steps already played on this task
    uniforms: Array,  # [step, UNIFORMS]
    noises: Array,  # [step] from N(0, 1)
    rewards: Array,  # [step] is written
    moves: Array,  # [step, (obs, next obs, terminated)] is written, unless it is empty
) -> int:
    """Play and learn for len(rewards) steps. Returns how many came before any that diverged."""
    obs, choice, signal = memory.obs, memory.choice, scratch.signal
    current = len(memory.thetas) - 1
    w, x, next_x = memory.head_w[current], scratch.x[0], scratch.x[1]
    encode(setup.basis, obs, x)

    for t in range(len(rewards)):
        if (offset + t) % setup.w_refresh == 0:
            refresh_acting_w(setup, memory, scratch.table)
        if choice[ACTION] == NEW_EPISODE:
            copy(obs, START_OBS)
            encode(setup.basis, obs, x)
            memory.traces.fill(0.0)
            if setup.policy_reuse:
                choice[WINNER] = draw_policy(
                    memory.scores, setup.reuse_sharpness, uniforms[t, POLICY], scratch.odds
                )
                memory.scores[choice[WINNER], 1] += 1
            decide(setup, memory, scratch, x, uniforms[t, FIRST_EXPLORE:])

        action, winner = choice[ACTION], choice[WINNER]
        if len(moves):
            copy(moves[t, : len(obs)], obs)
        at_goal = move(obs, action, noises[t], setup.solid_walls, scratch.phi)
        if len(moves):
            copy(moves[t, len(obs) : -1], obs)
            moves[t, -1] = at_goal
        encode(setup.basis, obs, next_x)
        reward = rewards[t] = dot(scratch.phi, setup.task)
        if setup.policy_reuse:
            memory.scores[winner, 0] += reward

        if setup.successor_features:
            if len(setup.feature_model.weights):
                join_inputs(x, next_x, at_goal, scratch.u)
                write_learned(setup.feature_model, scratch.u, signal)
            else:
                copy(signal, scratch.phi)
            change = setup.w_step_size * (reward - dot(signal, w))
            if not abs(change) < DIVERGED:
                return t
            for k in range(len(w)):
                add_scaled(w, change * signal[k], setup.w_directions[k])
        else:
            signal[0] = reward

        next_greedy, chance = decide(setup, memory, scratch, next_x, uniforms[t])
        discount = 0.0 if at_goal else setup.gamma
        step = Transition(x, action, signal, discount, next_x, choice[ACTION], chance)
        if not learn(setup, memory, scratch.table, current, step, next_greedy):
            return t
        if setup.gpi and winner != current:
            own_greedy = greedy_action(memory.thetas[winner], memory.head_w[winner], next_x)
            if not learn(setup, memory, scratch.table, winner, step, own_greedy):
                return t
            if choice[WINNER] != winner:
                memory.traces[REUSED].fill(0.0)

        x, next_x = next_x, x
        if at_goal:
            choice[ACTION] = NEW_EPISODE
    return len(rewards)
