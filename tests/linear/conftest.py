import numpy as np
import pytest
from safetensors.numpy import load, save


@pytest.fixture
def finish():
    """Advance a trainer to `steps`, and return it."""

    def advance_to(trainer, steps):
        while trainer.step < steps:
            trainer.advance(steps)
        return trainer

    return advance_to


@pytest.fixture
def check_exact_continuation(finish):
    """`build(seeds, steps, threads)` must not mind slices, checkpoints, threads or other seeds."""

    def check(build, stops):
        whole = finish(build([3, 4], stops[-1], 2), stops[-1]).state()
        saved = None
        for stop in stops:
            trainer = build([4], stop, 1)
            if saved:
                trainer.restore(load(saved))
            saved = save(finish(trainer, stop).state())
        alone = {key: x for key, x in load(saved).items() if key.startswith("runs/0/")}
        for key, x in alone.items():
            np.testing.assert_array_equal(x, whole[key.replace("runs/0", "runs/1", 1)], key)
        assert any(not np.array_equal(x, whole.get(key)) for key, x in alone.items())

    return check
