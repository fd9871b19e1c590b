"""What evaluate.py does: a trained run on any tasks, and where GPI's result comes from."""

import os
from contextlib import closing
from pathlib import Path

from pydantic import Field
from rich.console import Console

from sfrl.core.errors import SfrlError
from sfrl.core.settings import Settings
from sfrl.envs.gym.factory import FactoryField
from sfrl.evaluation.explanation import explaining_tables
from sfrl.evaluation.results import shown_splits
from sfrl.evaluation.settings import EvalSettings
from sfrl.evaluation.tables import replay_tables, utility_tables
from sfrl.evaluation.video import record_video
from sfrl.policy import Policy
from sfrl.runs.config import SPLITS, Config, Device, SplitSettings, saved_config
from sfrl.runs.loading import TrainedRuns
from sfrl.runs.outputs import new_folder, plain, save_figures, write_json
from sfrl.runs.same_environment import require_same_environment
from sfrl.tasks.lists import Tasks, describe
from sfrl.tasks.loading import load_tasks

MAX_SOURCE_COLUMNS = 6


class EnvAgain(Settings):
    """What a run folder records but may not call, and so is named again."""

    factory: FactoryField | None = None


class EvaluateRequest(Settings):
    run_dir: str
    out: str | None = None
    """Where to make the new folder of results."""
    run: int | None = None
    device: Device = "cpu"
    fit: bool = False
    video: bool = False
    env: EnvAgain = Field(default_factory=EnvAgain)
    tasks: SplitSettings = Field(default_factory=SplitSettings)
    eval: EvalSettings = Field(default_factory=EvalSettings)
    """Only the fields that are set replace the run's own."""


def evaluate_run(request: EvaluateRequest, console: Console) -> Path:
    """Evaluate, and write the results to a new folder."""
    trained = TrainedRuns(request.run_dir)
    parent = _results_parent(request.out, trained.folder.path)
    runs = range(trained.config.runs) if request.run is None else [request.run]
    policies = [trained.policy(run, request.device) for run in runs]
    changed = request.eval.model_dump(exclude_unset=True)
    saved = trained.config.model_dump()
    env = saved["env"] | request.env.model_dump(exclude_none=True)
    env |= {"id": None} if request.env.factory else {}
    config = saved_config(saved | {"env": env, "eval": saved["eval"] | changed})
    require_same_environment(trained, config.env.spec())
    splits, features = config.splits(), config.env.spec().feature_names
    heads = _head_names(config, splits["train"], policies)
    for split in SPLITS:
        if (listed := getattr(request.tasks, split)) is not None:
            splits[split] = config.env.load_tasks(listed, f"tasks.{split}")
    if not any(splits.values()):
        if config.env.has_keyword_tasks:
            raise SfrlError("there is no task to evaluate: list some in tasks.held_out")
        splits["held_out"] = load_tasks(list(features), features, "tasks.held_out")
    evaluator = config.evaluator(splits, request.fit)
    evaluator.require_memory(policies[0].weights.size * policies[0].actions)

    with closing(evaluator):
        outcomes = [evaluator.evaluate(policy, explain=True, final=True) for policy in policies]
    summary = plain(
        {
            "steps": trained.record["step"],
            "train_seconds": trained.record["train_seconds"],
            "eval": config.eval.model_dump(exclude={"every"}),
            "tasks": {split: tasks.names for split, tasks in splits.items()},
            "heads": heads,
            "runs": [
                {"seed": config.seeds[run]} | outcome.results
                for run, outcome in zip(runs, outcomes, strict=True)
            ],
        }
    )
    from sfrl.evaluation.figures import outcome_figures

    folder = new_folder(parent)
    write_json(folder / "summary.json", summary)
    shown = summary
    if not config.agent.seeds_share_heads:
        shown = summary | {"runs": summary["runs"][:1]}
        console.print(
            f"Each seed has its own heads, so the tables are seed {shown['runs'][0]['seed']}'s."
        )
        if not heads:
            console.print("QL and PRQL cannot act on a new w: this is their last task's policy.")
    for split in shown_splits(summary["tasks"]):
        for name, table in explaining_tables(shown, split).items():
            table.write_csv(folder / f"{split}_{name}.csv")
            if len(table.headings) <= 2 + MAX_SOURCE_COLUMNS or name != "sources":
                console.print(table)
    for split, table in replay_tables(shown).items():
        table.write_csv(folder / f"{split}_from_replay.csv")
        console.print(table)
    for table in utility_tables(summary):
        table.write_csv(folder / "utility.csv")
        console.print(table)
    save_figures(folder, outcome_figures(config.env, splits, outcomes[0]))
    if request.video:
        record_video(folder / "video.mp4", evaluator.parts(), policies[0])
    console.print(f"The results are in {folder}", soft_wrap=True)
    return folder


def _results_parent(out: str | None, run_dir: Path) -> Path:
    """Inside the run's folder, or under outputs/ where that is read-only."""
    wanted = (
        [Path(out).expanduser()] if out else [run_dir / "evaluations", Path("outputs/evaluations")]
    )
    for parent in wanted:
        nearest = next(path for path in (parent, *parent.absolute().parents) if path.exists())
        if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
            return parent
    raise SfrlError(f"cannot write the results in {wanted[0]}. Name another folder with out=DIR.")


def _head_names(config: Config, train: Tasks, policies: list[Policy]) -> list[str]:
    if not policies[0].has_psi:
        return []
    weights = policies[0].weights
    named = train.names if config.agent.heads_are_tasks else []
    if len(policies) == 1 and named and not policies[0].learned_features:
        features = config.env.spec().feature_names
        return named + [describe(w, features) for w in weights[len(named) :]]
    return named + [f"head {index}" for index in range(len(named), len(weights))]
