"""A film of a policy at play."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sfrl.core.state import Array
from sfrl.envs.base import BatchEnv
from sfrl.evaluation.evaluator import Evaluator
from sfrl.policy import Policy

VIDEO_TASKS, VIDEO_STEPS, VIDEO_FPS = 16, 100, 25


def record_video(path: Path, evaluators: Sequence[Evaluator], policy: Policy) -> None:
    """The start of one episode of each task, one after another."""
    import imageio.v2 as imageio

    with imageio.get_writer(path, fps=VIDEO_FPS, macro_block_size=2) as video:
        for evaluator in evaluators[:VIDEO_TASKS]:
            _film(evaluator, evaluator.as_played(policy), video.append_data)


def _film(evaluator: Evaluator, policy: Policy, keep: Callable[[Array], object]) -> None:
    steps = min(evaluator.arena.steps, VIDEO_STEPS)
    with closing(replace(evaluator.arena, episodes=1, steps=steps, drawn=True)) as arena:

        def film(w: Array, true_w: Array) -> None:
            controller = evaluator.controller(policy, w[None])

            def filming(env: BatchEnv, obs: Array, groups: Array) -> Array:
                keep(env.render(0, true_w))
                return controller(env, obs, groups)

            arena.play(1, filming)

        told = evaluator.told(policy)[:VIDEO_TASKS]
        for w, true_w in zip(told, evaluator.tasks.weights, strict=False):
            film(w, true_w)
