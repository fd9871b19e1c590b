"""Fitting a run's config to tasks that are keyword arguments of its environment."""

from sfrl.core.errors import SfrlError
from sfrl.deep.features.settings import LearnedFeatures
from sfrl.deep.settings import DeepSettings
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.envs.gym.one_world import require_one_world
from sfrl.runs.config import Config
from sfrl.runs.request import touches


def with_keyword_tasks(config: Config, is_new: bool) -> Config:
    """Refuse what cannot be learned, and give every training task a copy of the environment."""
    env, agent, splits = config.env, config.agent, config.splits()
    assert isinstance(env, GymnasiumSettings)
    if not isinstance(config.features, LearnedFeatures) or not isinstance(agent, DeepSettings):
        raise SfrlError("env.features=task gives no φ, so it needs features=learned")
    if config.gamma == 1:
        raise SfrlError("env.features=task needs a gamma below 1")
    # Held-out tasks are first made when training is over, which is late to find a misspelling.
    known = {*env.kwargs, *(key for kwargs in splits["train"].kwargs or () for key in kwargs)}
    for name, kwargs in zip(splits["held_out"].names, splits["held_out"].kwargs or (), strict=True):
        if unknown := sorted(kwargs.keys() - known):
            raise SfrlError(
                f"the held-out task {name} has the argument {unknown[0]!r}, and no training task "
                "does. Correct it, or give the training tasks' value in env.kwargs."
            )
    if is_new:
        require_one_world(env, splits["train"])
    if config.library.source and config.steps != 0 and len(splits["train"]) > agent.envs:
        raise SfrlError(
            f"a library keeps its source's {agent.envs} copies of the environment, too few to play "
            f"{len(splits['train'])} tasks. Set steps=0, or library.limit={agent.envs}."
        )
    stated = config.stated.keys if config.stated else ()
    if touches("agent.envs", stated) or config.library.source:
        return config
    factor = -(-len(splits["train"]) // agent.envs)
    updates = agent.updates * (1 if touches("agent.updates", stated) else factor)
    more = agent.model_copy(update={"envs": agent.envs * factor, "updates": updates})
    return config.model_copy(update={"agent": more})
