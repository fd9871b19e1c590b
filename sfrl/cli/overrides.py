"""Command-line overrides as a config, without running a command."""

from sfrl.cli.arguments import quoted
from sfrl.cli.composition import compose
from sfrl.cli.implied import experiment_implied_by
from sfrl.cli.request import train_request
from sfrl.runs.config import TAGS, Config
from sfrl.runs.datasets import with_dataset
from sfrl.runs.resolve import resolve
from sfrl.runs.trees import validated


def compose_config(*overrides: str) -> Config:
    """The resolved config that `train.py` would build from these arguments, for use in Python."""
    implied = experiment_implied_by(overrides)
    arguments = [*[f"experiment={implied}"] * bool(implied), *quoted(overrides, Config)]
    given = dict(x.lstrip("+~").partition("=")[::2] for x in overrides)
    keys = [f"{key}.{TAGS[key]}" if key in TAGS else key for key in given]
    request = train_request(compose(arguments), keys, {x: given[x] for x in given.keys() & TAGS})
    return resolve(with_dataset(validated(Config, request.values), None))
