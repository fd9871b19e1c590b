"""Sharing a machine's GPUs out between the jobs of a local sweep."""

import os
import shutil
from tempfile import TemporaryDirectory
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from sfrl.core import machine
from sfrl.runs.job import JOBS

ONE_PER_CORE = -1
CHOOSE_THE_DEVICE = ("experiment", "agent", "agent.kind", "device")


class OneJobPerGpu(Callback):
    """Named in conf/train.yaml. Each worker costs a GPU a context of several hundred MB."""

    _claims: TemporaryDirectory[str] | None = None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        launcher = config.hydra.launcher
        # NVIDIA's driver comes with this program, and asking torch takes a second.
        if "n_jobs" not in launcher or not shutil.which("nvidia-smi"):
            return
        if gpus := _gpus_used(config):
            if launcher.n_jobs == ONE_PER_CORE:
                launcher.n_jobs = gpus
            self._claims = TemporaryDirectory(prefix="sfrl-gpus-")
            os.environ[machine.GPU_CLAIMS] = self._claims.name

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        if self._claims:
            del os.environ[machine.GPU_CLAIMS]
            self._claims.cleanup()


def _gpus_used(config: DictConfig) -> int:
    loader = GlobalHydra.instance().config_loader()
    listed = [f"{key}={x}" for key, x in (config.hydra.sweeper.get("params") or {}).items()]
    overrides = OverridesParser.create(loader).parse_overrides(
        [*listed, *config.hydra.overrides.task]
    )
    relevant = {x.key_or_group: x for x in overrides if x.key_or_group in CHOOSE_THE_DEVICE}
    (points,) = BasicSweeper.split_arguments(list(relevant.values()), None)
    jobs = (loader.load_sweep_config(config, point) for point in points)
    devices = {job.device for job in jobs if "DeepJob" in JOBS.get(job.agent.kind, ())} - {"cpu"}
    if not devices & {"auto", "cuda"}:
        return len(devices)
    import torch

    return torch.cuda.device_count()
