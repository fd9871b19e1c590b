"""Tune and compare the four-room agents. docs/four-room.md explains the method.

    python benchmarks/four_room.py tune [VARIANT ...]
    python benchmarks/four_room.py run [VARIANT ...] [--runs N]
    python benchmarks/four_room.py report

Results are appended to docs/results/four_room_*.csv. Work that is already there is skipped, so
delete a file to measure again.
"""

import argparse
import csv
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sfrl.core import machine
from sfrl.core.state import Array, part
from sfrl.display.four_room import TransferCurves, paths_figure, transfer_figure
from sfrl.display.statistics import mean_interval
from sfrl.envs.four_room import FourRoomSettings
from sfrl.evaluation.rollout import Arena
from sfrl.linear.policy import LinearPolicy
from sfrl.linear.settings import TransferSettings
from sfrl.linear.transfer import TransferTrainer

DOCS = Path(__file__).parents[1] / "docs"
TUNING, RUNS = DOCS / "results/four_room_tuning.csv", DOCS / "results/four_room_runs.csv"
WALLS = ("solid", "paper")
GAMMA, STEPS_PER_TASK, TASKS = 0.95, 20_000, 250
QL_TASKS = 20  # SFQL-h spends these on collecting samples
TUNING_SEEDS, TUNING_TASKS = (1000, 1001, 1002), 60

Overrides = dict[str, Any]


class Variant(NamedTuple):
    """Settings that start as a parent's best, and the values tried for each in turn."""

    start: Overrides
    choices: dict[str, list[Any]]
    parent: str | None = None
    walls: tuple[str, ...] = WALLS
    passes: int = 1


SHARED = {
    "basis.width": [0.03, 0.04, 0.06, 0.08, 0.1, 0.224],
    "step_size": [0.01, 0.025, 0.05, 0.075, 0.1],
}
Q_START = {"basis.width": 0.06, "step_size": 0.1, "initial_q_weight": 0.1}
Q_CHOICES = SHARED | {"initial_q_weight": [0.0, 0.05, 0.1, 0.2, 0.4, 0.8]}
REUSE = {"reuse_probability": [0.1, 0.3, 0.5], "reuse_sharpness": [1.0, 10.0, 100.0]}
W_CHOICES = {"initial_w": [0.0, 0.5, 1.0], "w_step_size": [0.01, 0.05, 0.1]}
EXTENDED: dict[str, list[Any]] = {"local_inventory": [False, True], "epsilon": [0.05, 0.15]}
LEARNED = {"initial_w": 0.5}
SOLID = ("solid",)

VARIANTS = {
    "ql": Variant({"algorithm": "ql"} | Q_START, Q_CHOICES, passes=2),
    "prql": Variant({"algorithm": "prql"}, Q_CHOICES | REUSE, "ql", passes=2),
    "sfql": Variant(
        {"basis.width": 0.08, "step_size": 0.05, "initial_w": 0.5, "w_step_size": 0.05},
        SHARED | W_CHOICES,
    ),
    "ql_extended": Variant({}, EXTENDED, "ql"),
    "prql_extended": Variant({}, EXTENDED, "prql"),
    "sfql_extended": Variant({"local_inventory": True}, {"epsilon": [0.05, 0.15]}, "sfql"),
    "sfql_zero_w": Variant({"initial_w": 0.0}, {}, "sfql", ("paper",)),
    "sfql_lambda": Variant(
        {"method": "watkins_dutch", "lam": 0.8},
        {"method": ["watkins_dutch", "peng_dutch", "true_online_sarsa"], "lam": [0.4, 0.8]},
        "sfql",
        SOLID,
    ),
    "sfql_no_gpi": Variant({"gpi": False}, {}, "sfql", SOLID),
    "sfql_bounded": Variant({"library_size": 16}, {}, "sfql", SOLID),
    "sfql_4": Variant(LEARNED | {"learned_features.size": 4}, {}, "sfql"),
    "sfql_8": Variant(LEARNED | {"learned_features.size": 8}, {}, "sfql"),
    "sfql_8_extended": Variant(LEARNED | {"learned_features.size": 8}, {}, "sfql_extended"),
}
UNDRAWN = ("ql_extended", "prql_extended")  # they lie on top of ql and prql


def settings(overrides: Overrides) -> TransferSettings:
    nested: dict[str, Any] = {}
    for key, value in overrides.items():
        group, _, name = key.rpartition(".")
        (nested.setdefault(group, {}) if group else nested)[name] = value
    return TransferSettings(**nested)


def train(overrides: Overrides, walls: str, seeds: list[int], tasks: int) -> TransferTrainer:
    steps = tasks * STEPS_PER_TASK
    trainer = TransferTrainer(
        settings(overrides),
        FourRoomSettings(solid_walls=walls == "solid"),
        gamma=GAMMA,
        seeds=seeds,
        steps=steps,
        steps_per_task=STEPS_PER_TASK,
        threads=machine.threads(),
    )
    while trainer.step < steps:
        trainer.advance(steps)
    return trainer


def read(path: Path, variant: str, walls: str) -> list[dict[str, str]]:
    rows = csv.DictReader(path.read_text().splitlines() if path.exists() else [])
    return [row for row in rows if (row["variant"], row["walls"]) == (variant, walls)]


def append(path: Path, **row: Any) -> None:
    with path.open("a") as file:
        writer = csv.DictWriter(file, list(row), lineterminator="\n")
        if file.tell() == 0:
            writer.writeheader()
        writer.writerow(row)


def tuning_score(name: str, walls: str, overrides: Overrides) -> float:
    """The mean reward on the later half of the tuning tasks. Divergence earns nothing more."""
    text = json.dumps(overrides, sort_keys=True)
    if text not in {row["settings"] for row in read(TUNING, name, walls)}:
        rewards = train(overrides, walls, list(TUNING_SEEDS), TUNING_TASKS).task_rewards()
        score = round(rewards[:, TUNING_TASKS // 2 :].mean(), 1)
        append(TUNING, variant=name, walls=walls, score=score, settings=text)
    return next(float(row["score"]) for row in read(TUNING, name, walls) if row["settings"] == text)


def tuned(name: str, walls: str) -> Overrides:
    """The best settings that a coordinate search finds."""
    variant = VARIANTS[name]
    best = (tuned(variant.parent, walls) if variant.parent else {}) | variant.start
    for key, values in variant.passes * list(variant.choices.items()):
        trials = [best | {key: value} for value in values]
        best = max(trials, key=lambda trial: tuning_score(name, walls, trial))
    return best


def run(name: str, walls: str, runs: int) -> None:
    overrides = tuned(name, walls)
    for seed in range(len(read(RUNS, name, walls)), runs):
        trainer = train(overrides, walls, [seed], TASKS)
        accumulated = trainer.accumulated_rewards()[0]
        append(
            RUNS,
            variant=name,
            walls=walls,
            seed=seed,
            diverged=int(trainer.diverged[0]),
            mean=round(accumulated[:, -1].mean(), 1),
            task_rewards=" ".join(f"{x:.0f}" for x in accumulated[:, -1]),
            within_task=" ".join(f"{x:.1f}" for x in accumulated.mean(axis=0)),
        )


def interval(values: Array) -> str:
    mean, low, high = mean_interval(values)
    return f"{mean:.0f} [{low:.0f}, {high:.0f}]"


def curves(name: str, walls: str) -> TransferCurves:
    rows = read(RUNS, name, walls)
    columns = ([row[key].split() for row in rows] for key in TransferCurves._fields)
    return TransferCurves(*(np.array(column, float) for column in columns))


def draw_paths() -> None:
    """What one SFQL library does on tasks that it has not been trained for."""
    overrides = tuned("sfql_extended", "solid")
    state = train(overrides, "solid", [0], TUNING_TASKS).state()
    policy = LinearPolicy(settings(overrides), part(state, "policy"), run=0)
    weights = np.array([[0, 0, 0, 1], [1, -0.3, -0.3, 1], [-0.3, 1, -0.3, 1], [-0.3, -0.3, 1, 1]])
    arena = Arena(FourRoomSettings(), GAMMA, episodes=1, steps=300, epsilon=0.03, seed=0)
    paths = arena.play(len(weights), lambda env, obs, at: policy.act(obs, weights[at])).paths
    figure = paths_figure(weights, [path[:, :2] for path in paths])
    figure.savefig(DOCS / "images/four_room_paths.png", dpi=80)


def report() -> None:
    spans = "all 250 tasks | last 50 tasks | tasks 21 to 250 | their worst run"
    print(f"| agent | walls | runs | {spans} |\n{'|---' * 7}|")
    for walls in WALLS:
        agents = {name: curves(name, walls) for name in VARIANTS if read(RUNS, name, walls)}
        for name, (rewards, _) in agents.items():
            later = rewards[:, QL_TASKS:]
            means = [interval(x.mean(axis=1)) for x in (rewards, rewards[:, -50:], later)]
            means.append(f"{later.mean(axis=1).min():.0f}")
            print(f"| `{name}` | {walls} | {len(rewards)} | {' | '.join(means)} |")
        drawn = {name: agent for name, agent in agents.items() if name not in UNDRAWN}
        transfer_figure(drawn).savefig(DOCS / f"images/four_room_{walls}.png", dpi=90)
    draw_paths()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("command", choices=["tune", "run", "report"])
    parser.add_argument("variants", nargs="*", help=f"any of {', '.join(VARIANTS)}")
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    if arguments.command == "report":
        report()
        return
    for name in arguments.variants or VARIANTS:
        for walls in VARIANTS[name].walls:
            print(name, walls, tuned(name, walls), flush=True)
            if arguments.command == "run":
                run(name, walls, arguments.runs)


if __name__ == "__main__":
    main()
