"""A trained policy from a run's folder."""

from functools import cached_property
from pathlib import Path

from sfrl.core.errors import SfrlError
from sfrl.core.experience import Experience
from sfrl.core.spec import Spec
from sfrl.core.state import part
from sfrl.policy import Policy
from sfrl.runs import checkpoint
from sfrl.runs.config import saved_config
from sfrl.runs.folder import RunFolder
from sfrl.runs.job import job_class


class TrainedRuns:
    """The policies in a folder's checkpoint, which needs no other file."""

    def __init__(self, run_dir: str | Path) -> None:
        self.folder = RunFolder(run_dir)
        self.record, state = checkpoint.load(self.folder.checkpoint, "policy/")
        self.config = saved_config(self.record["config"])
        self._state = part(state, "policy")

    def policy(self, run: int, device: str = "cpu") -> Policy:
        if not 0 <= run < self.config.runs:
            raise SfrlError(f"run={run}, but this folder holds runs 0 to {self.config.runs - 1}")
        spec = Spec.from_json(self.record["spec"]) if "spec" in self.record else None
        policy = job_class(self.config).load_policy(self.config, self._state, run, device, spec)
        policy.experience = self._experience.of(run)
        return policy

    @cached_property
    def _experience(self) -> Experience:
        experience = Experience(self.config.runs)
        state = checkpoint.load(self.folder.checkpoint, "experience/").state
        experience.restore(part(state, "experience"))
        return experience
