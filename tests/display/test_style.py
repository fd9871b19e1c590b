import numpy as np
import pytest

from sfrl.display import style


@pytest.mark.parametrize(("steps", "labels"), [([0], ["0"]), ([0, 2], ["0", "1", "2"])])
def test_transitions_are_labelled_in_whole_numbers(steps, labels):
    _, (axes,) = style.panels(1, (4, 3))
    style.curve(axes, steps, np.ones((1, len(steps))))
    style.transitions_axis(axes)
    low, high = axes.get_xlim()
    ticks = [tick for tick in axes.get_xticklabels() if low <= tick.get_position()[0] <= high]
    assert [tick.get_text() for tick in ticks] == labels
