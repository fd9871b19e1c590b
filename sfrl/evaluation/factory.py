"""Which evaluator an environment's kind of tasks needs."""

from sfrl.envs.base import EnvSettings
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.evaluation.evaluator import Evaluator
from sfrl.evaluation.keyword_tasks import KeywordEvaluator
from sfrl.evaluation.settings import EvalSettings
from sfrl.tasks.lists import Tasks

AnyEvaluator = Evaluator | KeywordEvaluator


def build_evaluator(
    env: EnvSettings,
    gamma: float,
    settings: EvalSettings,
    splits: dict[str, Tasks],
    fitted_heads: Tasks | None,
    fit: bool,
) -> AnyEvaluator:
    """The arguments are those of `Evaluator`."""
    if isinstance(env, GymnasiumSettings) and env.has_keyword_tasks and fitted_heads:
        return KeywordEvaluator(env, gamma, settings, splits, fitted_heads)
    return Evaluator(env, gamma, settings, splits, fitted_heads, fit)
