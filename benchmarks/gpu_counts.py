"""Counts what a training step asks of a GPU, on the tests' stand-in device."""

import sys

from common import ROOT, advance, show, trainer_of

sys.path.append(str(ROOT))
from tests.pretend_gpu import PretendGpu

EXPERIMENTS = {
    "reacher_sfdqn": [],
    "reacher_sfdqn_paper": ["agent.hidden=[8,8]"],
    "reacher_dqn": [],
    "reacher_usfa": [],
    "reacher_sfdqn_learned": ["features.updates=2"],
    "reacher_sfdqn_pixels": [],
    "gymnasium_sfdqn": ["env.id=deep-sea-treasure-v0"],
}
SMALL = ["agent.envs=4", "agent.batch=8", "agent.warmup=400", "steps=20000", "runs=2"]
"""Sizes, which change no count."""
COUNTED = ["kernels", "uploads", "reads", "syncs"]


def usual_step(experiment, overrides):
    """The least of a few, since some steps also move the scales."""
    with PretendGpu() as gpu:
        trainer = trainer_of(f"experiment={experiment}", "device=cuda", *SMALL, *overrides)
        advance(trainer, 408)
        steps = []
        for _ in range(4):
            gpu.counts.clear()
            trainer.advance(trainer.step + 1)
            steps.append([gpu.counts[name] for name in COUNTED])
        trainer.close()
    return min(steps)


if __name__ == "__main__":
    rows = [[name, *usual_step(name, overrides)] for name, overrides in EXPERIMENTS.items()]
    show("One step of all copies and seeds, with its update", ["experiment", *COUNTED], rows)
