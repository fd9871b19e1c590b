"""Per-joint actions, against the same actions listed one by one."""

import itertools
import shutil
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

import sfrl
from sfrl import SfrlError
from sfrl.cli import composition, request
from sfrl.cli.keywords import request_of
from sfrl.cli.overrides import compose_config
from sfrl.core.actions import ActionTable
from sfrl.core.estimators import ReturnSettings
from sfrl.core.exploration import Explorer
from sfrl.core.spec import Spec
from sfrl.deep.actions import actions_of
from sfrl.deep.memory import Footprint
from sfrl.deep.networks.heads import Outputs, PsiHeads
from sfrl.deep.parts import Parts
from sfrl.deep.plan import Plan
from sfrl.deep.settings import SfdqnSettings
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.runs import checkpoint
from sfrl.runs.folder import RunFolder
from sfrl.runs.resolve import resolve
from tests.support import QUICK, assert_same_state, evaluate, saved_state

SIZES = [3, 3, 2, 4]
SPEC = Spec.of_spaces(Discrete(1), ActionTable(MultiDiscrete(SIZES), per_joint=True), ("x",))
EVERY = torch.tensor(list(itertools.product(*map(range, SIZES))))


class Dials(gymnasium.Env):
    """Six dials. One feature wants them at +x and the other at −x, for the x that it shows."""

    observation_space, action_space = Box(-1, 1, (1,)), Box(-1, 1, (2, 3))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._draw(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        misses = [np.square(action - sign * self.x).mean() for sign in (1, -1)]
        return self._draw(), -np.array(misses), self.steps == 3, False, {}

    def _draw(self):
        self.x = self.np_random.choice([-1.0, 1.0])
        return np.float32([self.x])


gymnasium.register("test/Dials-v0", Dials)


def listed(psi):
    """ψ [..., whole action, feature], worked out for each combination."""
    parts = psi.split(SIZES, -2)
    return torch.stack([part[..., EVERY[:, j], :] for j, part in enumerate(parts)]).mean(0)


@pytest.mark.parametrize("seed", range(3))
def test_joints_give_what_listing_every_combination_gives(seed):
    actions = actions_of(SPEC)
    psi = torch.randn(7, 5, sum(SIZES), 2, generator=torch.Generator().manual_seed(seed))
    whole, q = listed(psi), psi[..., 0]
    torch.testing.assert_close(actions.at(psi, EVERY[None, None, 17]), whole[:, :, 17])
    torch.testing.assert_close(actions.mean(psi), whole.mean(2))
    assert actions.random_chance == 1 / len(EVERY)
    assert torch.equal(actions.greedy(q), EVERY[whole[..., 0].argmax(2)])
    best = EVERY[whole[..., 0].amax(1).argmax(1)]
    assert torch.equal(actions.improve(q, lambda values: values.amax(-2)), best)
    assert actions.same(EVERY, EVERY[5]).nonzero().tolist() == [[5]]
    assert actions.one_hot(torch.tensor([2, 0, 1, 3])).nonzero()[:, 0].tolist() == [2, 3, 7, 11]


def heads_of(space, runs=1, grid=None):
    spec = Spec.of_spaces(Discrete(1), ActionTable(space, grid), ("x", "y"))
    generators = [np.random.default_rng(seed) for seed in range(runs)]
    return PsiHeads(4, Outputs(3, spec.actions, 2), generators, 1, True, True, actions_of(spec))


def test_a_boxs_entries_are_a_level_a_slope_a_curve_and_terms_that_can_make_any_shape():
    basis, x = heads_of(Box(-1, 1, (3,))).basis[0], torch.linspace(-1, 1, 9)
    for term, shape in zip(basis, (x**0, x, x**2 - x.square().mean()), strict=False):
        torch.testing.assert_close(term / term.norm(), shape / shape.norm())
    assert torch.linalg.matrix_rank(basis) == 9
    assert heads_of(MultiDiscrete([9, 9, 9])).basis is None  # its choices have no order
    unlike = Box(np.array([0, 0]), np.array([359, 3]), dtype=np.int64)
    assert heads_of(unlike, grid=360).basis is None  # and so no limit of 256 values


def test_the_memory_check_counts_every_heads_value_of_every_heads_proposal():
    def footprint(target_gpi):
        env, agent = GymnasiumSettings(id="test/Dials-v0"), SfdqnSettings(target_gpi=target_gpi)
        return Footprint(Plan(env=env, tasks=np.ones((200, 2)), steps=9000, agent=agent)).total()

    proposals = 4 * SfdqnSettings().batch * 200**3 * 6
    assert footprint(True) - footprint(False) > proposals


@pytest.mark.parametrize("space", [Box(-1, 1, (3,)), MultiDiscrete([5, 7, 9])])
@torch.no_grad()
def test_a_new_scale_leaves_every_joints_psi_as_it_was(space):
    heads, x = heads_of(space, runs=2), torch.linspace(-1, 1, 40).view(2, 5, 4)
    before, offset = heads(x), torch.tensor([[3.0, -1.0], [0.5, 2.0]])
    heads.rescale(offset, offset.abs() + 1, torch.tensor([True, True]), keep_outputs=True)
    torch.testing.assert_close(heads(x), before)


@pytest.mark.parametrize("nearby", [False, True])
def test_the_stored_chance_of_a_joint_action_is_how_often_it_is_played(nearby):
    explorer = Explorer([0], "test", 20_000, np.array([2, 3]), 1, nearby)
    greedy = np.ones((1, 20_000, 2), int)
    (played,), (chance,) = explorer.choose(0, greedy, greedy[..., 0] > 0, 0.6, 0)
    _, first, counts = np.unique(played, axis=0, return_index=True, return_counts=True)
    assert len(counts) == 6
    np.testing.assert_allclose(counts / 20_000, chance[first], atol=0.01)


@pytest.mark.parametrize("choices", [2, 3, 9])
def test_nearby_noise_moves_a_joint_as_often_on_a_coarse_grid(choices):
    explorer = Explorer([0], "test", 20_000, np.array([choices] * 2), 1, nearby=True)
    greedy = np.zeros((1, 20_000, 2), int)
    played, _ = explorer.choose(0, greedy, greedy[..., 0] > 0, 0.2, 0)
    assert (played > 0).mean() == pytest.approx(0.289, abs=0.01)  # a deviation of 0.9 passes 0.5


@pytest.mark.parametrize(("epsilon", "deviation"), [(0, 0), (0.1, 5.05), (1, 101 / 12**0.5)])
def test_nearby_noise_runs_from_greedy_to_uniform_play(epsilon, deviation):
    explorer = Explorer([0], "test", 20_000, np.array([101, 101]), 1, nearby=True)
    greedy = np.full((1, 20_000, 2), 50)
    played, _ = explorer.choose(0, greedy, greedy[..., 0] > 0, epsilon, 0)
    assert played.mean() == pytest.approx(50, abs=0.5)
    assert played.std() == pytest.approx(deviation, rel=0.02)


@pytest.mark.parametrize(
    ("space", "outputs", "number", "expected"),
    [
        (Box(-1, 1, (2,)), 9, 5, [0, 1]),
        (Box(-4, 4, (270,)), 2430, np.arange(270) % 9, list(range(-4, 5)) * 30),
        (MultiDiscrete([19, 2, 4], start=[1, -1, 0]), 25, [8, 0, 2], [9, -1, 2]),
        (MultiDiscrete([200]), 200, 7, [7]),
        (Box(np.array([0, 0, -7]), np.array([1, 3, 0]), dtype=int), 14, [1, 1, 5], [1, 1, -2]),
        (MultiBinary(8), 16, [1] + [0] * 7, [1] + [0] * 7),
    ],
)
def test_numbers_become_actions_of_the_space(space, outputs, number, expected):
    table = ActionTable(space)
    assert (table.outputs, table[number].tolist()) == (outputs, expected)
    assert space.contains(table[number])
    spec = Spec.from_json(replace(SPEC, own_actions=table).to_json())
    assert (spec.actions, spec.joints) == (outputs, table.joints)


def test_a_run_that_recorded_no_choice_numbered_its_actions_whole():
    record = {key: x for key, x in SPEC.to_json().items() if key != "per_joint"}
    assert Spec.from_json(record).actions == len(EVERY)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Box(-1, 1, (17,)), None, False), "129,140,163 actions.*per_joint=true"),
        ((Box(-1, 1, (700,)), 200), "choices.*Lower env.action_grid"),
        ((Box(-1, 1, (7,)), 10**9), "at most 256 values. Lower env.action_grid"),
        ((Box(-3e38, 3e38, (7,)),), "unbounded"),
    ],
)
def test_actions_without_a_usable_grid_are_refused(arguments, message):
    with pytest.raises(SfrlError, match=message):
        ActionTable(*arguments)


def test_defaults_follow_the_action_space_and_give_way_to_the_user():
    def config(*more):
        return compose_config("experiment=gymnasium_usfa", "env.id=test/Dials-v0", *more)

    assert (config().returns.name, config().agent.hold) == ("n_step", 1)
    own = config("returns=watkins", "agent.batch=7", "steps=5000")
    assert (own.returns.name, own.agent.batch, own.steps) == ("watkins", 7, 5000)
    assert (config().agent.nearby, config().agent.recency) == (True, 1)
    other = config("agent.hold=5", "agent.priority=1").agent
    assert (other.nearby, other.recency) == (False, 0)
    whole = config("env.per_joint=false", "agent.recency=1").agent
    assert (whole.priority, whole.recency) == (0, 1)
    assert config("env.per_joint=false").returns.name == "fading"
    assert config("returns.n=7").returns == ReturnSettings(name="n_step", n=7)
    assert config("returns.lam=0.5").returns == ReturnSettings(name="fading", n=5, lam=0.5)


@pytest.mark.parametrize("agent", ["sfdqn", "sfols", "usfa", "dqn"])
def test_every_deep_agent_takes_joints(agent):
    assert request_of(None, {"env": Dials, "agent": agent}).config().env.spec().joints == (9,) * 6


def test_an_experiment_that_is_added_to_conf_keeps_its_own_values(tmp_path, monkeypatch):
    conf = shutil.copytree(composition.CONF, tmp_path / "conf")
    for module in (composition, request):
        monkeypatch.setattr(module, "CONF", conf)
    files = {
        "base": "defaults: [gymnasium_sfdqn, override /returns: retrace]\nsteps: 150000",
        "mine": "defaults: [base]\nagent: {lr: 0.5, tau: 0.5}\nfor_joints: {agent: {tau: 1}}",
    }
    for name, text in files.items():
        (conf / f"experiment/{name}.yaml").write_text(f"# @package _global_\n{text}")
    config = compose_config("experiment=mine", "env.id=test/Dials-v0")
    assert (config.steps, config.returns.name, config.agent.lr) == (150_000, "retrace", 0.5)
    assert (config.agent.hold, config.agent.tau) == (1, 1)


@pytest.mark.parametrize(
    ("first", "second", "difference"),
    [
        ({"returns": {"lam": 0.5}}, {}, "returns.lam was 0.5 and is now None"),
        ({}, {"returns": {"lam": 0.5}}, "returns.lam was None and is now 0.5"),
        ({}, {"for_joints": {"agent": {"lr": 0.5}}}, "agent.lr was 0.002 and is now 0.5"),
    ],
)
def test_a_resume_is_refused_with_what_differs(tmp_path, first, second, difference):
    folder = RunFolder(tmp_path)
    folder.write_config(resolve(request_of(None, {"env": Dials} | first).config()))
    with pytest.raises(SfrlError, match=difference):
        sfrl.train(tmp_path, env=Dials, steps=64, **second)


@pytest.mark.parametrize(("per_joint", "named"), [(None, {}), (False, {"env": Dials})])
def test_a_librarys_defaults_follow_its_sources_actions(tmp_path, per_joint, named):
    env = {"factory": Dials, "per_joint": per_joint}
    config = resolve(request_of(None, {"env": env}).config())
    record = {"config": config.model_dump(mode="json"), "spec": config.env.spec().to_json()}
    checkpoint.save(tmp_path / "checkpoint.safetensors", checkpoint.Checkpoint(record, {}))
    grown = request_of("gymnasium_sfdqn", {"library": {"source": tmp_path}} | named).config()
    assert (grown.returns, grown.agent.hold) == (config.returns, config.agent.hold)


@pytest.mark.parametrize(
    ("gamma", "own", "longest"), [(0.996, 10_000, 500), (0.5, 10_000, 200), (0.99, 30, 30)]
)
def test_training_episodes_are_cut_where_discounting_has_left_little(gamma, own, longest):
    env = GymnasiumSettings(id="Pendulum-v1", time_limit=own)
    agent = SfdqnSettings(horizons=2, envs=1, warmup=1)
    plan = Plan(env=env, tasks=np.eye(1), steps=10, gamma=gamma, agent=agent)
    with Parts.of(plan, "cpu").collector.env as copies:
        copies.reset()
        assert next(t for t in range(1, 600) if copies.step(np.array([0])).truncated) == longest


@pytest.mark.parametrize("name", ["usfa", "sfdqn"])
def test_agents_learn_each_joints_best_value_and_resume_exactly(tmp_path, name):
    def train(folder, **more):
        agent = {"hidden": [32, 32], "batch": 64, "epsilon": 0.8, "epsilon_final": 1}
        own = {"steps": 4800, "gamma": 0.1, "runs": 1 + (name == "sfdqn"), "agent": agent}
        own["eval"] = {"every": 4800, "weights": 4, "episodes": 2}
        settings = QUICK | own | {"experiment": f"gymnasium_{name}", "env": Dials} | more
        return sfrl.train(tmp_path / folder, quiet=True, **settings)

    train("whole")
    policy = sfrl.load(tmp_path / "whole")
    for x, (w, best) in itertools.product((-1, 1), [([1, 0], 1), ([0, 1], -1)]):
        assert np.abs(policy.predict(np.float32([x]), w) - best * x).mean() < 0.2
    assert policy.act(np.ones((4, 1)), [1, 0]).shape == (4, 6)
    evaluate(tmp_path / "whole")
    if name == "usfa":
        train("parts", steps=2000, schedule_steps=4800)
        train("parts", schedule_steps=4800)
        assert_same_state(saved_state(tmp_path / "parts"), saved_state(tmp_path / "whole"))
