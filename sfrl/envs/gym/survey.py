"""A first look at an environment: its spaces, its features and its time limit."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import gymnasium
from gymnasium.wrappers import FrameStackObservation

from sfrl.core import spaces
from sfrl.core.actions import ActionTable, Tabulate
from sfrl.core.errors import SfrlError
from sfrl.core.settings import MAX_FEATURES
from sfrl.core.spec import Spec
from sfrl.core.streams import generator
from sfrl.envs.gym.factory import Env
from sfrl.envs.gym.features import as_vector, copied, feature_function, likely_key
from sfrl.envs.gym.generators import isolated
from sfrl.envs.gym.wrappers import layers, own_time_limit

STEPS_TO_SEE_A_REWARD, LONGEST_EPISODE = 2000, 500


class Survey(NamedTuple):
    spec: Spec
    feature_keys: tuple[Any, ...] | None  # their order, where φ is a dict
    info_has_features: bool
    time_limit: int | None
    module: str  # that defines it
    stacked_frames: int


def survey(
    make: Callable[[], Env], source: str, names: tuple[str, ...] | None, tabulate: Tabulate
) -> Survey:
    with isolated(), closing(make()) as env, isolated(env):
        for space in ("observation_space", "action_space"):
            if not isinstance(getattr(env, space, None), gymnasium.Space):
                raise SfrlError(f"the environment needs an {space} from gymnasium.spaces")
        spaces.flat_bounds(env.observation_space)
        actions = tabulate(env.action_space)
        with _naming_the_old_api(env):
            obs = copied(_checked_start(env.reset(seed=0)))
            next_obs, reward, _, _, info = env.step(actions[0])
        if not isinstance(info, dict):
            raise SfrlError(f"the last value that `step` returns must be a dict, not {info!r:.99}")
        phi = feature_function(source)(obs, *map(copied, (actions[0], next_obs, reward, info)))
        if source in ("auto", "info") and "features" not in info:
            _refuse_misspelt_key(env, actions, info, phi, names)
        keys = _key_order(phi, names)
        width = len(as_vector(phi, keys, source))
        names = _checked_names(names or (keys and tuple(map(str, keys))), width)
        spec = Spec.of_spaces(env.observation_space, actions, names)
        module = type(env.unwrapped).__module__
        stacks = (x.stack_size for x in layers(env) if isinstance(x, FrameStackObservation))
        return Survey(spec, keys, "features" in info, own_time_limit(env), module, next(stacks, 1))


def _key_order(phi: Any, names: tuple[str, ...] | None) -> tuple[Any, ...] | None:
    if not isinstance(phi, Mapping):
        return None
    by_name = {str(key): key for key in phi}
    if names and set(names) != by_name.keys():
        raise SfrlError(f"φ is a dict, so env.feature_names can only reorder {list(by_name)}")
    return tuple(by_name[name] for name in names or by_name)


def _checked_names(names: tuple[str, ...] | None, width: int) -> tuple[str, ...]:
    if not 1 <= width <= MAX_FEATURES:
        raise SfrlError(f"φ has {width:,} features, and must have 1 to {MAX_FEATURES:,}")
    names = names or tuple(f"feature_{i}" for i in range(width))
    if not len(names) == len(set(names)) == width or "name" in names:
        raise SfrlError(
            f"env.feature_names, or φ's keys, must be {width} different names, none of them `name`"
        )
    return names


def _refuse_misspelt_key(
    env: Env, actions: ActionTable, info: dict[Any, Any], reward: Any, names: tuple[str, ...] | None
) -> None:
    """Without info["features"], φ is the reward: unless that is one number that never pays."""
    if (key := likely_key(info)) is None or isinstance(reward, Mapping):
        return
    if reward is not None:
        if len(as_vector(reward, None, "reward")) > 1:
            return
        if len(names or ()) <= 1 and _pays(env, actions):
            return
    raise SfrlError(
        f'`step` returns no info["features"], and no reward to learn from in its place. If '
        f'info[{key!r}] is φ, rename it "features". If the reward is φ, set env.features=reward.'
    )


def _pays(env: Env, actions: ActionTable) -> bool:
    ended = True
    numbers = actions.random_numbers(generator(0, "pays"), STEPS_TO_SEE_A_REWARD)
    for t, number in enumerate(numbers):
        if ended or t % LONGEST_EPISODE == 0:
            env.reset(seed=t)
        _, reward, terminated, truncated, _ = env.step(actions[number])
        if reward != 0:
            return True
        ended = terminated or truncated
    return False


def _is_start(result: Any) -> bool:
    return isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], dict)


def _checked_start(result: Any) -> Any:
    if not _is_start(result):
        raise ValueError("`reset` must return (obs, info)")
    return result[0]


@contextmanager
def _naming_the_old_api(env: Env) -> Iterator[None]:
    """If the block fails because of Gym's old API, say so. Other errors keep their traceback."""
    try:
        yield
    except (TypeError, ValueError):
        for layer in reversed(list(layers(env))):
            if sign := _sign_of_old_api(layer):
                raise SfrlError(
                    f"{type(layer).__name__} has the old Gym API: {sign}. Gymnasium's are "
                    "`reset(self, seed=None, options=None)`, which returns (obs, info), and "
                    "`step`, which returns (obs, reward, terminated, truncated, info)."
                ) from None
        raise


def _sign_of_old_api(layer: Env) -> str | None:
    try:
        inspect.signature(layer.reset).bind(seed=0, options=None)
    except TypeError:
        return "its `reset` takes no seed and options"
    try:
        if not _is_start(layer.reset(seed=0)):
            return "its `reset` returns no info"
        count = len(layer.step(ActionTable(layer.action_space)[0]))
    except Exception:  # the first error is the one to show
        return None
    return None if count == 5 else f"its `step` returns {count} values"
