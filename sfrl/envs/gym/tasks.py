"""Training copies of an environment whose keyword arguments are its tasks."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from sfrl.core.state import Array, State, nest, part
from sfrl.envs.base import BatchEnv, EnvSettings, Step
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.envs.gym.batch import GymnasiumBatch
from sfrl.envs.gym.copies import Copies, Copy


class TaskCopies(BatchEnv):
    """Each copy is built for one task, and its only feature is that task's reward.

    ψ serves all tasks, so an episode must not end for one task alone, as at its goal. Such an
    ending becomes a time limit, and its reward r becomes (1 − γ) r: staying there for ever is then
    worth what arriving was.
    """

    def __init__(
        self,
        settings: EnvSettings,
        kwargs: Sequence[dict[str, Any]],
        task: Array,
        seeds: Sequence[int],
        gamma: float,
    ) -> None:
        """`task` [env] is each copy's place in `kwargs`."""
        assert isinstance(settings, GymnasiumSettings)
        envs = list(map(settings.for_task, kwargs))
        self.spec, self._gamma, self._open = envs[0].spec(), gamma, ExitStack()
        self._members = [np.flatnonzero(task == index) for index in range(len(envs))]
        self._order = np.concatenate(self._members).argsort()
        self._batches: list[GymnasiumBatch] = []
        for env, members in zip(envs, self._members, strict=True):
            batch = env.build([seeds[member] for member in members.tolist()])
            self._batches.append(self._open.enter_context(batch))
        self._witnesses = [env.copies() for env in envs]
        for witness in self._witnesses:
            self._open.callback(witness.close)

    def reset(self) -> Array:
        return self._joined([batch.reset() for batch in self._batches])

    def step(self, actions: Array) -> Step:
        steps = [self._step(task, actions[members]) for task, members in enumerate(self._members)]
        return Step(*map(self._joined, zip(*steps, strict=True)))

    def state(self) -> State:
        return nest(**{str(task): batch.state() for task, batch in enumerate(self._batches)})

    def restore(self, state: State) -> Array | None:
        found = [batch.restore(part(state, str(task))) for task, batch in enumerate(self._batches)]
        return None if all(obs is None for obs in found) else self.reset()

    def render(self, index: int, w: Array) -> Array:
        raise TypeError("only one task's copies are drawn")

    def close(self) -> None:
        self._open.close()

    def _step(self, task: int, actions: Array) -> Step:
        batch = self._batches[task]
        step = batch.step_only(np.arange(len(actions)), actions)
        for index in np.flatnonzero(step.terminated).tolist():
            if self._ends_alone(task, index, actions[index]):
                step.terminated[index], step.truncated[index] = False, True
                step.features[index] *= 1 - self._gamma
        return batch.go_on(step)

    def _ends_alone(self, task: int, index: int, action: Array) -> bool:
        """Whether the episode that a copy has just ended would go on in other tasks."""
        others = self._witnesses[task + 1 :] + self._witnesses[:task]
        (episode,) = self._batches[task].ask(Copy.before_last_step, [index])

        def last_step_ends(witness: Copies) -> bool | None:
            if witness.run(Copy.play, {0: episode})[0][2]:
                return None  # it ended on the way
            return witness.run(Copy.step, {0: action.tolist()})[0][2]

        verdicts = (verdict for verdict in map(last_step_ends, others) if verdict is not None)
        # Two goals may overlap, so one witness that agrees is not enough.
        return bool(others) and not (next(verdicts, False) and next(verdicts, True))

    def _joined(self, parts: Sequence[Array]) -> Array:
        joined: Array = np.concatenate(parts)[self._order]
        return joined
