"""The `eval` settings."""

from pydantic import Field

from sfrl.core.settings import MAX_TASKS, Count, Fraction, Settings, Whole
from sfrl.tasks.loading import TaskList


class EvalSettings(Settings):
    every: Count | None = None
    """Transitions between evaluations. By default an eighth of the schedule."""
    episodes: int = Field(default=10, ge=1, le=100_000)
    steps: Count | None = None
    """The longest episode. By default the environment's choice."""
    epsilon: Fraction = 0.03
    seed: Whole = 0
    gpi: bool = True
    """If false, a task is played by the nearest source task's own policy."""
    candidates: TaskList = None
    """USFA: act by GPI over these tasks' policies, beside each task's own."""
    fit_samples: int = Field(default=1000, ge=2, le=10_000_000)
    """Transitions of random play or of replay, that a task's w is fitted to where it must be."""
    weights: int = Field(default=100, ge=0, le=MAX_TASKS)
    """Test weights drawn from the simplex, for a Gymnasium environment's expected utility."""
    reference_point: tuple[float, ...] | None = None
    """The corner that hypervolume is measured from: a discounted return for each feature."""
