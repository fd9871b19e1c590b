"""Plain sentences for a user whose tasks had nothing to learn from."""

import numpy as np

from sfrl.deep.plan import Plan
from sfrl.deep.replay.storage import Replay


def unmet_rewards(plan: Plan, replay: Replay, run: int, learns_phi: bool) -> list[str]:
    """A sentence, if one run's replay holds no sign of something that a training task rewards."""
    names = _unpaid_tasks(replay, run) if learns_phi else _silent_features(plan, replay, run)
    if not names:
        return []
    kept, effect = "training", "have learned nothing of it"
    if replay.written > replay.length:
        kept, effect = "what replay holds", "may know nothing of it"
    subject = "The reward of " * learns_phi + ", ".join(names)
    return [
        f"{subject} never fired in {kept}, so the tasks that reward it {effect}. "
        "Try more steps, or a higher agent.epsilon or agent.hold."
    ]


def _silent_features(plan: Plan, replay: Replay, run: int) -> list[str]:
    fired = replay.stored("features")[:, run].any(0).any(0).cpu().numpy()
    return [plan.spec.feature_names[i] for i in np.flatnonzero((plan.tasks > 0).any(0) & ~fired)]


def _unpaid_tasks(replay: Replay, run: int) -> list[str]:
    task, reward = (replay.stored(name)[:, run].cpu().numpy() for name in ("task", "reward"))
    return [f"tasks.train[{n}]" for n in np.unique(task) if not np.ptp(reward[task == n])]
