"""The settings that a new library takes from the run that it grows from."""

from sfrl.core.errors import SfrlError
from sfrl.runs.config import Config, saved_config
from sfrl.runs.loading import TrainedRuns
from sfrl.runs.request import TrainRequest, touches
from sfrl.runs.same_environment import require_same_episodes
from sfrl.runs.trees import flatten

INHERITED = ("seed", "runs", "gamma", "env", "features", "agent.kind")
"""What a library keeps of its source, with the settings that its agent calls `inherited`."""


def with_inherited(config: Config, request: TrainRequest) -> Config:
    """Give a new library its source's setting. A stated value that differs is refused."""
    if config.library.source is None:
        return config
    trained = TrainedRuns(config.library.source)
    source = trained.config
    if "library" not in source.agent.uses:
        raise SfrlError("library.source must be an SFDQN run, which has a head for each task")
    inherited = (*INHERITED, *(f"agent.{key}" for key in source.agent.inherited))
    _require_same_setting(config, source, inherited, request)

    tree, theirs = config.model_dump(), source.model_dump()
    tree |= {key: theirs[key] for key in INHERITED if key in theirs}
    tree["agent"] |= {key: theirs["agent"][key] for key in ("kind", *source.agent.inherited)}
    tree["agent"] |= {key: theirs["agent"][key] for key in _unstated_targets(config, request)}
    if request.states("env"):  # a live factory can be called, where its saved name may not be
        tree["env"] |= {k: x for k, x in config.env if request.states(f"env.{k}")}
    if not request.states("tasks.train"):
        tree["tasks"]["train"] = source.tasks.train
    config = saved_config(tree)
    require_same_episodes(trained, config.env)
    return config


def _unstated_targets(config: Config, request: TrainRequest) -> list[str]:
    """The settings that say which policies the heads evaluate, unless the user chose them."""
    if "agent" in request.choices:
        return []
    greedy = config.returns and config.returns.estimator.needs_greedy_target
    keys = ["target_gpi"] if greedy else ["target_gpi", "target_epsilon"]
    return [key for key in keys if not request.states(f"agent.{key}")]


def _require_same_setting(
    config: Config, source: Config, inherited: tuple[str, ...], request: TrainRequest
) -> None:
    groups = {key.split(".")[0] for key in inherited}
    ours, theirs = (flatten(x.model_dump(mode="json", include=groups)) for x in (config, source))
    binding = (key for key in theirs | ours if touches(key, inherited) and request.states(key))
    if differing := [key for key in binding if ours.get(key) != theirs.get(key)]:
        overrides = " ".join(f"{key}={theirs.get(key)}".replace(" ", "") for key in differing)
        raise SfrlError(
            f"a library keeps the setting of its source ({source.experiment}), "
            f"so it needs {overrides}"
        )
