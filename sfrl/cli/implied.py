"""The environment and the experiment that a request implies, where it names none."""

from collections.abc import Collection, Sequence

from sfrl.cli.arguments import ASSIGNMENT
from sfrl.cli.composition import has_file
from sfrl.runs.config import DEFAULT_EXPERIMENT


def implied_env(keys: Collection[str]) -> str | None:
    """The kind of environment that these dotted keys of a request belong to, if they tell."""
    if "env.id" in keys or "env.factory" in keys:
        return "gymnasium"
    return "offline" if "dataset.source" in keys else None


def implied_experiment(env: str | None, agent: str | None) -> str:
    """The experiment for a request that names none, from the kinds that it names."""
    if env == "gymnasium":
        own = f"gymnasium_{agent}"
        return own if has_file("experiment", own) else "gymnasium_sfdqn"
    if env == "offline":
        return "dataset_sfdqn"
    if (env, agent) == ("four_room", "linear"):
        return "four_room_sfql"
    return DEFAULT_EXPERIMENT


def experiment_implied_by(arguments: Sequence[str]) -> str | None:
    """None where the arguments name an experiment, or a main config of their own."""
    given = {found[2]: found[3] for found in map(ASSIGNMENT.fullmatch, arguments) if found}
    own = ("~experiment", "--config-name", "-cn", "--config-path", "-cp")
    if "experiment" in given or any(argument.startswith(own) for argument in arguments):
        return None
    return implied_experiment(given.get("env", implied_env(given)), given.get("agent"))
