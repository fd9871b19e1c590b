"""Image observations: their layout, the convolutions, and the frames in replay."""

import gymnasium
import numpy as np
import psutil
import pytest
import torch
from gymnasium import spaces
from torch import nn

import sfrl
from sfrl import SfrlError
from sfrl.core.actions import ActionTable
from sfrl.core.images import Layout, as_image
from sfrl.core.spec import Spec
from sfrl.deep.features.settings import LearnedFeatures
from sfrl.deep.features.thumbnails import Thumbnails
from sfrl.deep.networks.convolutions import ImageTorso
from sfrl.deep.replay.frames import FrameReplay
from sfrl.deep.replay.pool import FramePool
from sfrl.deep.settings import SfolsSettings, UsfaSettings
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.envs.reacher_settings import ReacherSettings
from sfrl.runs import checkpoint
from sfrl.runs.config import saved_config
from sfrl.runs.deep_job import DeepJob
from tests.pretend_gpu import DEVICE, PretendGpu
from tests.support import (
    advanced,
    assert_same_state,
    evaluate,
    finished,
    saved_state,
    trainer_for,
)

CPU = torch.device("cpu")
STACK = [{"name": "FrameStackObservation", "stack_size": 3}]
TINY = {"envs": 2, "hidden": [8], "batch": 4, "warmup": 8}
BRIEF = {"episodes": 1, "steps": 2, "every": 100, "fit_samples": 10, "weights": 2}


def picture(*shape):
    return spaces.Box(0, 255, shape, np.uint8)


SPACES = {
    "colour": picture(6, 6, 3),
    "dict": spaces.Dict(
        a=spaces.Discrete(3), b=picture(6, 7), c=spaces.Box(-2, 2, (2, 20, 20)), d=spaces.Box(0, 1)
    ),
    "large": picture(400, 400, 3),
    "table": spaces.Box(0, 1, (20, 20)),
}


class Noise(gymnasium.Env):
    """No frame comes twice. Episodes take `steps` steps."""

    action_space = spaces.Discrete(2)

    def __init__(self, space="colour", steps=3):
        self.observation_space, self.steps = SPACES[space], steps

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.time = -1
        return self.step(0)[0], {}

    def step(self, action):
        self.time += 1
        obs = _sample(self.observation_space, self.np_random)
        return obs, np.eye(2)[action], False, self.time == self.steps, {}


def _sample(space, random):
    if isinstance(space, spaces.Dict):
        return {key: _sample(member, random) for key, member in space.items()}
    if isinstance(space, spaces.Discrete):
        return int(random.integers(space.n))
    return random.uniform(space.low, space.high).astype(space.dtype)


class OwnTorso(nn.Module):
    def __init__(self, space):
        super().__init__()
        self.layer = nn.Conv2d(space.shape[0], 2, 8, 8)

    def forward(self, obs):
        return self.layer(obs / 255).flatten(1)


gymnasium.register("test/Noise-v0", Noise)


@pytest.fixture(autouse=True)
def _without_figures(monkeypatch):
    monkeypatch.setattr(DeepJob, "figures", lambda *_: {})


def noise(wrappers=(), **kwargs):
    env = GymnasiumSettings(id="test/Noise-v0", kwargs=kwargs, wrappers=wrappers)
    return {"env": env, "tasks": np.eye(2)}


def train(folder, steps=16, wrappers=(), space="colour", agent=None, **others):
    env = {"id": "test/Noise-v0", "kwargs": {"space": space}, "wrappers": list(wrappers)}
    agent = TINY | (agent or {})
    common = {"experiment": "gymnasium_sfdqn", "eval": BRIEF, "device": "cpu", "quiet": True}
    return sfrl.train(folder, steps=steps, env=env, agent=agent, **common | others)


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (picture(84, 84, 3), ((84, 84), 3, 1)),
        (picture(4, 84, 84), ((84, 84), 4, 4)),
        (picture(210, 160), ((210, 160), 1, 1)),
        (picture(4, 7, 7, 3), ((7, 7), 12, 4)),
        (picture(2, 3, 30, 40), ((30, 40), 6, 2)),
        (spaces.Box(0, 1, (30, 40, 1)), ((30, 40), 1, 1)),
        (spaces.Box(0, 1, (64, 64)), ((64, 64), 1, 1)),
        (spaces.Box(0, 1, (8, 8), np.uint8), None),
        (spaces.Box(0, 1, (6, 7, 2), np.int8), None),
        (spaces.Box(-np.inf, np.inf, (32, 40)), None),
        (picture(4, 128), None),
    ],
)
def test_what_an_image_is(space, expected):
    image = as_image(space)
    assert (image and (image.sides, image.channels, image.frames)) == expected


def test_every_order_of_axes_gives_the_same_features_and_every_pixel_counts():
    random = np.random.default_rng(0)
    frames = torch.tensor(random.integers(256, size=(1, 5, 2, 3, 29, 37), dtype=np.uint8))
    features = []
    for obs in (
        frames,
        frames.flatten(2, 3),
        frames.movedim(3, 5),
        frames.flatten(2, 3).movedim(2, 4),
    ):
        spec = Spec.of_spaces(picture(*obs.shape[2:]), ActionTable(spaces.Discrete(2)), ("a",))
        torso = ImageTorso(spec, (16, 32), [np.random.default_rng(1)], 1)
        torso.calibrate(obs.flatten(2))
        features.append(torso(obs.flatten(2)))
        torch.testing.assert_close(features[-1], features[0], atol=1e-4, rtol=0)
    obs = obs.flatten(2).float().requires_grad_()
    torso(obs).sum().backward()
    assert obs.grad.any(1).all()


def test_an_images_units_and_background_do_not_matter():
    obs, features = torch.rand(1, 9, 20, 20, 3), []
    for seen in (obs, obs * torch.tensor([255, 1, 10]) + torch.rand(20, 20, 3)):
        spec = Spec.of_spaces(
            spaces.Box(0, 300, (20, 20, 3)), ActionTable(spaces.Discrete(2)), ("a",)
        )
        torso = ImageTorso(spec, (4,), [np.random.default_rng(1)], 1)
        torso.calibrate(seen.flatten(2))
        features.append(torso(seen.flatten(2)))
    torch.testing.assert_close(*features, atol=1e-4, rtol=0)


def test_learned_features_read_the_vector_and_averages_of_an_image():
    space = spaces.Dict(a=picture(2, 32, 33, 3), b=spaces.Box(0, 9))
    obs, thumbnails = torch.rand(1, 2, spaces.flatdim(space)), Thumbnails(Layout.of(space))
    averages = obs[..., :-1].view(1, 2, 2, 16, 2, 11, 3, 3).mean((4, 6)).flatten(2)
    torch.testing.assert_close(thumbnails(obs), torch.cat([obs[..., -1:], averages], 2))
    assert thumbnails.mean_and_scale(obs)[1].unique().numel() == 2


@pytest.mark.parametrize("arguments", [{"wrappers": STACK}, {"space": "dict"}, {"steps": 1}])
def test_replay_gives_back_every_observation_as_its_ring_turns(arguments):
    trainer = trainer_for(TINY | {"capacity": 14}, seeds=(0, 1), **noise(**arguments))
    replay, played = trainer.replay, []
    for _ in range(20):
        played.append(trainer.collector.play(np.zeros((2, 2), int), 1.0, 0.0))
        replay.add(played[-1])
    for name in ("obs", "next_obs"):
        expected = np.roll([step[name] for step in played[-7:]], 20, 0).swapaxes(0, 1)
        np.testing.assert_array_equal(*replay.contents(name), expected.reshape(2, 14, -1))
    assert len(replay.state()["frames/slots_0"]) <= 2 * 4 * (7 + 1)


@pytest.mark.parametrize("wrappers", [[], STACK])
def test_replay_holds_each_frame_once_as_bytes(wrappers):
    state = finished(agent=TINY, steps=24, **noise(wrappers)).replay.state()
    frames = state["frames/slots_0"]
    assert (frames.shape, frames.dtype) == ((24 + 24 // 3, 6 * 6 * 3), np.uint8)
    assert state["obs"].size == state["next_obs"].size == 0


KINDS = {
    "usfa, dict": noise(space="dict")
    | {"settings": UsfaSettings, "agent": TINY | {"one_hot": True, "priority": 1}},
    "sfols, stack": noise(STACK)
    | {"settings": SfolsSettings, "agent": TINY | {"max_heads": 3, "rounds": 2}},
    "dqn, growing pool": noise(steps=1) | {"dqn": True, "agent": TINY},
    "learned φ": noise(STACK)
    | {
        "agent": TINY,
        "features": LearnedFeatures(width=4, updates=2, batch=4, hidden=(4,), rounds=1),
    },
    "separate, reacher": {
        "env": ReacherSettings(pixels=16, time_limit=5),
        "agent": TINY | {"shared": False, "capacity": 12},
        "tasks": np.eye(12)[:2],
    },
}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_graphs_a_gpu_a_restore_and_other_runs_change_nothing(kind):
    kind = kind | {"steps": 22}
    expected = finished(execution="eager", seeds=(0, 1), **kind)
    assert_same_state(finished(seeds=(0, 1), **kind).state(), expected.state())
    with PretendGpu():
        second = trainer_for(device=DEVICE, execution="cuda_graph", seeds=(0, 1), **kind)
        second.restore(advanced(trainer_for(seeds=(0, 1), **kind), 12).state())
        assert_same_state(advanced(second, 22).state(), expected.state())
    alone = finished(seeds=(1,), **kind).policy_state()
    for name, both in expected.policy_state().items():
        np.testing.assert_allclose(np.split(both, 2)[1], alone[name], atol=1e-4, err_msg=name)


@pytest.mark.parametrize("arguments", [{}, noise(space="dict")], ids=["vectors", "images"])
def test_a_step_is_one_upload_that_the_host_does_not_wait_for(arguments):
    with PretendGpu() as gpu:
        trainer = trainer_for(TINY | {"capacity": 4}, DEVICE, **arguments)
        gpu.counts.clear()
        for _ in range(5):
            trainer.replay.add(trainer.collector.play(np.zeros((1, 2), int), 1.0, 0.0))
    assert (gpu.counts["uploads"], gpu.counts["syncs"]) == (5, 0)


def test_a_wrapped_run_resumes_evaluates_grows_and_predicts(tmp_path):
    wrappers = ["GrayscaleObservation", *STACK]
    for folder, steps in (("whole", 24), ("parts", 16), ("parts", 24)):
        train(tmp_path / folder, steps, wrappers, schedule_steps=24)
    whole, parts = (saved_state(tmp_path / name, "policy/") for name in ("whole", "parts"))
    assert_same_state(whole, parts)
    assert evaluate(tmp_path / "parts")[1]["runs"]

    policy = sfrl.load(tmp_path / "parts")
    obs = np.random.default_rng(0).integers(256, size=(4, 3, 6, 6), dtype=np.uint8)
    np.testing.assert_array_equal(policy.psi(obs), policy.psi(obs.reshape(4, -1)))
    np.testing.assert_allclose(policy.module()(torch.tensor(obs)).detach(), policy.psi(obs))
    assert policy.predict(obs[0], [0, 1]) == policy.act(obs, [0, 1])[0]
    for wrong, message in ((obs[0].T, "has shape"), (obs[0] / 255, "not uint8")):
        with pytest.raises(SfrlError, match=message):
            policy.predict(wrong, [0, 1])

    library = {"source": str(tmp_path / "parts"), "add": [[1, -1]], "updates": 2}
    train(tmp_path / "grown", 0, wrappers, agent={"warmup": None}, library=library)
    frames = (saved_state(tmp_path / name, "replay/frames") for name in ("parts", "grown"))
    assert_same_state(*frames)


def test_the_module_takes_doubles_as_gymnasium_flattens_a_dict():
    policy = trainer_for(agent=TINY, **noise(space="dict")).policy()
    obs = spaces.flatten(SPACES["dict"], SPACES["dict"].sample())[None].astype(np.float64)
    np.testing.assert_allclose(policy.module()(torch.tensor(obs)).detach(), policy.psi(obs))


def test_a_users_torso_gets_images_in_their_shape_from_a_replay_of_frames():
    env = ReacherSettings(pixels=16)
    trainer = finished(agent=TINY | {"torso": OwnTorso}, env=env, seeds=(0, 1), steps=16)
    assert isinstance(trainer.replay, FrameReplay)
    assert trainer.policy(1).psi(np.zeros((2, 16, 16))).shape == (1, 4, 9, 12)


def test_a_dataset_of_images_fills_replay_and_fractions_are_refused():
    trainer = trainer_for(TINY, seeds=(0, 1), **noise())
    step = trainer_for(TINY, **noise()).collector.play(np.zeros((1, 2), int), 1.0, 0.0)
    steps = {name: x[None] for name, x in step.items()}
    trainer.replay.load(steps | {"obs": steps["obs"].astype(np.float32)})
    np.testing.assert_array_equal(*trainer.replay.contents("obs"), step["obs"].repeat(2, 0))
    with pytest.raises(SfrlError, match="whole numbers from 0 to 255"):
        trainer.replay.load(steps | {"obs": steps["obs"] / 255})


def test_a_run_from_before_convolutions_keeps_its_table_of_floats_as_a_vector(tmp_path):
    train(tmp_path, space="table", agent={"convolutions": []})
    record, state = checkpoint.load(tmp_path / "checkpoint.safetensors")
    del record["config"]["agent"]["convolutions"]
    checkpoint.save(tmp_path / "checkpoint.safetensors", checkpoint.Checkpoint(record, state))
    assert state["replay/obs"].shape[3] == 400
    assert sfrl.load(tmp_path).agent.network.torso is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"space": "large", "steps": 10**7}, r"agent.capacity.*400×400×3.*ResizeObservation"),
        ({"wrappers": ["FrameStak"]}, "cannot import env.wrappers=gymnasium.wrappers:FrameStak"),
        ({"wrappers": ["FrameStackObservation"]}, "cannot be applied.*stack_size"),
        ({"wrappers": ["FlattenObservation"], "agent": {"convolutions": [4]}}, "holds no image"),
        ({"agent": {"bins": 4}}, "bins has no effect on images"),
    ],
)
def test_what_cannot_work_is_refused_before_any_file_is_made(arguments, message, tmp_path):
    with pytest.raises(SfrlError, match=message):
        train(tmp_path / "run", **arguments)
    assert not (tmp_path / "run").exists()


def test_a_saved_config_calls_nothing_but_a_wrapper():
    env = {"kind": "gymnasium", "id": "test/Noise-v0", "wrappers": ["unittest.mock:Mock"]}
    with pytest.raises(SfrlError, match=r"not a subclass of gymnasium\.core\.Wrapper"):
        saved_config({"env": env}).env.spec()


def test_frames_go_from_a_checkpoint_to_replay_without_being_held_twice(tmp_path, monkeypatch):
    for module in ("sfrl.core.state", "sfrl.runs.checkpoint"):
        monkeypatch.setattr(f"{module}.BLOCK_BYTES", 2**18)
    frames = np.random.default_rng(0).integers(2**63, size=(160, 2**15)).view(np.uint8)
    name, path = "replay/frames/slots_0", tmp_path / "checkpoint.safetensors"
    checkpoint.save(path, checkpoint.Checkpoint({}, {name: frames}))
    pool = FramePool(Layout.of(picture(512, 512)).images[0], len(frames), CPU)
    before = psutil.Process().memory_info().rss
    state = checkpoint.load(path).state
    pool.restore(state[name], np.arange(len(frames)))
    assert psutil.Process().memory_info().rss - before < 1.3 * frames.nbytes
    assert (pool.state(copy=False) == frames).all()


@pytest.mark.parametrize("arm", ["control_suite", "gymnasium"])
def test_the_reachers_frames_show_where_its_fingertip_is_and_was(arm):
    seen, known = (ReacherSettings(arm=arm, pixels=x).build(range(20)) for x in (32, None))
    first, _ = seen.reset(), known.reset()
    ours, theirs = (env.step(np.arange(20) % 9) for env in (seen, known))
    np.testing.assert_array_equal(ours.features, theirs.features)
    np.testing.assert_array_equal(ours.obs[:, :1024], first[:, 1024:])
    np.testing.assert_allclose(seen.positions(ours.obs), known.positions(theirs.obs), atol=0.004)
