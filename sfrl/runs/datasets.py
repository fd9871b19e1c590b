"""Fitting a run's config to the dataset that it learns from."""

from pathlib import Path

from sfrl.core.errors import SfrlError
from sfrl.runs.config import Config, saved_config


def with_dataset(config: Config, resumed: Config | None) -> Config:
    """Record the dataset's size and checksum, and what it tells of the environment.

    A run that is `resumed` holds the transitions in its replay, so the file may be gone.
    """
    source = config.dataset.source
    if source is None:
        return config
    if resumed and isinstance(source, str) and not Path(source).expanduser().exists():
        found = resumed.dataset.model_dump(include={"transitions", "checksum"})
        env = config.env if config.env.can_be_played else resumed.env
        dataset = config.dataset.model_copy(update=found)
        return config.model_copy(update={"dataset": dataset, "env": env})

    data = config.dataset.read()
    width, actions = data.arrays["features"].shape[1], int(data.arrays["action"].max()) + 1
    if not config.env.can_be_played:
        names = [f"feature_{index}" for index in range(width)]
        sizes = {"obs_shape": data.obs_shape, "actions": actions, "feature_names": names}
        env = saved_config({"env": sizes | config.env.model_dump(exclude_none=True)}).env
        config = config.model_copy(update={"env": env})
    spec, obs_size = config.env.spec(), data.arrays["obs"].shape[1]
    for what, ours, theirs in (
        ("values in a flat observation", obs_size, spec.obs_size),
        ("features", width, len(spec.feature_names)),
        ("actions", max(actions, spec.actions), spec.actions),
    ):
        if ours != theirs:
            raise SfrlError(f"the dataset has {ours} {what}, and the environment {theirs}")
    returns = config.returns
    if returns and returns.estimator.reads_behaviour and "probability" not in data.arrays:
        raise SfrlError(
            f"returns={returns.name} needs the dataset's `probability` of each action that it took"
        )
    found = {"transitions": len(data), "checksum": data.checksum()}
    return config.model_copy(update={"dataset": config.dataset.model_copy(update=found)})
