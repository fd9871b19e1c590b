"""Continuing a run under its saved settings, whatever has become of the defaults since."""

from pathlib import Path
from typing import Any

from sfrl.core.errors import SfrlError
from sfrl.runs.config import DEFAULT_EXPERIMENT, PRESENT_KEYS, TAGS, Config, Stated
from sfrl.runs.datasets import with_dataset
from sfrl.runs.folder import RunFolder
from sfrl.runs.library import with_grown_tasks
from sfrl.runs.loading import TrainedRuns
from sfrl.runs.request import TrainRequest, touches
from sfrl.runs.resolve import resolve
from sfrl.runs.same_environment import require_same_episodes
from sfrl.runs.trees import flatten

ANY_EXPERIMENT = "python"
"""What `sfrl.train` recorded before it took experiments."""
MAX_SHOWN = 5


def resumed_config(request: TrainRequest, saved: Config, folder: RunFolder) -> Config:
    """The resolved config that continues `saved`. A stated setting that differs is refused."""
    keys = _binding_keys(request, saved)
    asked, was = flatten(request.values), saved.results_settings()
    # A group of another kind has other keys, so the two cannot be laid over each other.
    tags = [tag for group, name in TAGS.items() if touches(tag := f"{group}.{name}", keys)]
    _require_same({tag: asked.get(tag) for tag in tags if tag in was and tag in asked}, was, folder)
    lam = "returns.lam"  # having one or none may have chosen the estimator too
    if lam in keys and None in (asked.get(lam), was.get(lam)):
        _require_same({lam: asked.get(lam)}, was, folder)
    started = folder.checkpoint.exists()
    config = with_dataset(request.over(saved, keys | set(PRESENT_KEYS)), saved if started else None)
    now = config.model_dump(mode="json", include={"env"})
    _require_same(flatten(now), was, folder)

    if started:
        require_same_episodes(TrainedRuns(folder.path), config.env)
    config = resolve(with_grown_tasks(config, saved if started else None), saved)
    settings = dict.fromkeys(was) | config.results_settings()
    _require_same(
        {key: x for key, x in settings.items() if key not in ("steps", "experiment")}, was, folder
    )
    return config


def kept_settings(request: TrainRequest, config: Config) -> str | None:
    """A line on where a resumed run's `config` is not what a new run would get, if anywhere."""
    try:
        todays = request.over(config, _all_keys(request) - _lost_files(request, config))
        todays = resolve(with_grown_tasks(with_dataset(todays, config), config), config)
    except SfrlError:
        return "This run keeps its saved settings, since today's defaults do not suit it."
    ours, theirs = config.results_settings(), todays.results_settings()
    kept = [f"{key}={x}" for key, x in ours.items() if x != theirs.get(key)]
    line = f"This run keeps its saved settings where today's defaults differ: {', '.join(kept)}"
    return line if kept else None


def _binding_keys(request: TrainRequest, saved: Config) -> set[str]:
    """The keys at which the request must agree with the run: those stated now or then."""
    now = request.stated
    then = saved.stated or Stated(choices=now.choices)
    keys = {*now.keys, *then.keys}
    # Left unnamed, the experiment follows from the environment, by a rule that may change too.
    unnamed = [] if "experiment" in keys else [DEFAULT_EXPERIMENT]
    same_experiment = saved.experiment in (request.values["experiment"], ANY_EXPERIMENT, *unnamed)
    changed = {group for group, _ in now.choices.items() ^ then.choices.items()}
    if not same_experiment or changed - set(Config.model_fields):
        keys = _all_keys(request)
    return (keys | changed) - _lost_files(request, saved) - {"experiment", "stated"}


def _all_keys(request: TrainRequest) -> set[str]:
    """Whole groups, apart from those that hold task files."""
    parted = {"tasks", "library"}
    inner = flatten({name: request.values[name] for name in parted})
    return {*Config.model_fields, *inner} - parted - {"experiment", "stated"}


def _lost_files(request: TrainRequest, saved: Config) -> set[str]:
    """The keys whose task file is gone. The saved config holds its tasks."""
    return {
        key
        for key, file in request.stated.files.items()
        if not Path(file).expanduser().exists()
        and (saved.stated is None or saved.stated.files.get(key) == file)
    }


def _require_same(now: dict[str, Any], was: dict[str, Any], folder: RunFolder) -> None:
    differences = [
        f"{key} was {was.get(key)} and is now {x}" for key, x in now.items() if x != was.get(key)
    ]
    if differences:
        raise SfrlError(
            f"{folder.path} holds a run with a different config: "
            f"{'; '.join(differences[:MAX_SHOWN])}. Only steps, {', '.join(PRESENT_KEYS)} may "
            "change. Choose another run_dir."
        )
