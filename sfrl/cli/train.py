"""train.py and sfrl-train."""

import os
import sys
from functools import partial
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import env_override
from hydra.types import RunMode

from sfrl.cli import hydra_app
from sfrl.cli.arguments import ASSIGNMENT
from sfrl.cli.implied import experiment_implied_by
from sfrl.cli.request import train_request
from sfrl.cli.stated import stated_in_job
from sfrl.display.tables import make_console
from sfrl.runs import training
from sfrl.runs.config import DEFAULT_EXPERIMENT, Config


def _train(tree: dict[str, Any], implied: bool) -> None:
    run_dir, hydra = hydra_app.folder_name(tree.pop("run_dir")), HydraConfig.get()
    keys, choices = stated_in_job()
    wandb_id, variables = os.environ.get("WANDB_RUN_ID"), {}
    if hydra.mode == RunMode.MULTIRUN:
        run_dir = hydra.runtime.output_dir
        variables = {"WANDB_RUN_ID": f"{wandb_id}-job{hydra.job.num}"} if wandb_id else {}
    elif wandb_id and "WANDB_SWEEP_ID" in os.environ and "run_dir" not in keys:
        # A trial that is requeued keeps its id, and so finds its checkpoint.
        run_dir = f"outputs/{os.environ['WANDB_SWEEP_ID']}/{wandb_id}"
    keys -= {"run_dir", "experiment"} if implied else {"run_dir"}
    with env_override(variables):
        training.train(train_request(tree, keys, choices), run_dir, make_console())


def main() -> None:
    implied = experiment_implied_by(sys.argv[1:])
    if implied not in (None, DEFAULT_EXPERIMENT):
        # Beside the other overrides, since argparse takes them in one run.
        place = next(i for i, argument in enumerate(sys.argv) if i and ASSIGNMENT.match(argument))
        sys.argv.insert(place, f"experiment={implied}")
    hydra_app.run("train", Config, partial(_train, implied=implied is not None))


if __name__ == "__main__":  # as a W&B agent starts it, from any folder
    main()
