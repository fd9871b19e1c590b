"""Trains the runs behind docs/results.md, and rewrites its per-seed numbers and figures.

Runs are kept, so the same command resumes after an interruption.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import torch
from common import ROOT, keep, mean_scores, show, train

import sfrl
from sfrl.display import style
from sfrl.display.tables import make_console
from sfrl.report.comparison import compare
from sfrl.runs.folder import RunFolder

IMAGES = ROOT / "docs/images"
AGENTS = ("sfdqn", "sfdqn_no_gpi", "dqn", "sfdqn_blends")
ARMS = ("control_suite", "gymnasium")
LAMS, WINDOWS = (0, 0.3, 0.6, 0.8, 0.95, 1), (1, 3, 5)
ONLY_AT_THE_END = "eval.every=1000000"
CAUSES = {
    "none": [],
    "distance_scale": ["env.distance_scale=4"],
    "falling_step_size": ["agent.lr_final=0.01"],
    "arm": ["env.arm=gymnasium"],
}
GREEDY_TARGETS = ("agent=sfdqn", "gamma=0.65")


def report(top, name, folders, single_task=()):
    out = compare(folders, single_task, top / f"report_{name}", make_console())
    text = (out / "seeds.csv").read_text("utf-8-sig").splitlines()
    rows = [line.split(",") for line in text]
    means = {}
    for *key, _, value in rows[1:]:
        means.setdefault(tuple(key), []).append(float(value))
    keep(name, [*rows[0][:4], "mean_over_tasks"], [[*k, np.mean(v)] for k, v in means.items()])
    return out


def agents(top, seeds):
    for name in AGENTS:
        train(top / "agents" / name, f"experiment=reacher_{name}", f"runs={seeds or 5}")
    out = report(top, "agents", [top / "agents"])
    shutil.copy(out / "learning_curves.png", IMAGES / "agents.png")
    shutil.copy(top / "agents/sfdqn/figures/paths.png", IMAGES / "paths.png")


def adaptation(top, seeds):
    runs, source, rows = f"runs={seeds or 5}", top / "agents/sfdqn", []
    before, _ = train(source, runs)
    for task in ("target_4", "target_8"):  # one of each kind
        library = [f"library.source={source}", f"library.add=[{task}]"]
        after, _ = train(top / "adaptation" / task, runs, "steps=0", "returns=one_step", *library)
        place = before["tasks"]["held_out"].index(task)
        rows += [
            [task, old["seed"], old["held_out"]["score"][place], new["adapted"]["score"][0]]
            for old, new in zip(before["runs"], after["runs"], strict=True)
        ]
    publish("adaptation", ["task", "seed", "zero_shot", "adapted"], rows)


def train_seeds(folder, count, *overrides):
    """On a CPU, the paper's large networks stay in the cache only one seed at a time."""
    for own in (
        [f"runs={count}"] if torch.cuda.is_available() else map("seed={}".format, range(count))
    ):
        train(folder / own.partition("=")[2], *overrides, own)


def paper(top, seeds):
    for name in ("sfdqn", "dqn"):
        train_seeds(top / "paper" / name, seeds or 10, f"experiment=reacher_{name}_paper")
    for target in (0, 4, 8):  # the others are rotations of these
        tasks = [f"tasks.train=[target_{target}]", "tasks.held_out=[]", "tasks.validation=[]"]
        alone = ["experiment=reacher_dqn_paper", "steps=200000", *tasks]
        train_seeds(top / f"single/{target}", seeds or 5, *alone)
    paper_report(top, seeds)


def paper_report(top, seeds):
    out = report(top, "paper", [top / "paper"], [top / "single"])
    shutil.copy(out / "figure_3.png", IMAGES / "figure_3.png")


def paper_causes(top, seeds):
    """One change at a time to the paper's SFDQN, with a sixteenth of its updates."""
    rows, short = [], ["agent.envs=16", "eval.every=200000", f"runs={seeds or 5}"]
    for name, changes in CAUSES.items():
        summary, _ = train(
            top / "causes" / name, "experiment=reacher_sfdqn_paper", *short, *changes
        )
        rows += [[name, run["seed"], *mean_scores(run)] for run in summary["runs"]]
    publish("paper_causes", ["change", "seed", "train", "held_out"], rows)


def psi_error(config, policy, copies=200):
    """ψ against exact rollouts of each head's target policy: the RMS error, and the bias in Q.

    Each rollout starts with a random action, from a state that 20 steps of behaviour led to.
    """
    random, heads = np.random.default_rng(0), len(policy.weights)
    head = np.arange(copies) % heads
    env, w = config.env.build(range(copies), time_limit=1000), policy.weights[head]
    obs = env.reset()
    for _ in range(20):
        explores = random.random(copies) < config.agent.epsilon
        obs = env.step(np.where(explores, random.integers(9, size=copies), policy.act(obs, w))).obs
    action = random.integers(9, size=copies)
    error = policy.psi(obs)[np.arange(copies), head, action]
    for t in range(int(np.log(1e-5) / np.log(config.gamma))):
        step = env.step(action)
        error -= config.gamma**t * step.features
        action = policy.act(step.obs, w)
    return float(np.sqrt(np.mean(error**2))), float(np.vecdot(error, w).mean())


def lambda_study(top, seeds):
    settings = [("n_step", n, None) for n in WINDOWS]
    settings += [(name, WINDOWS[-1], lam) for name in ("lambda", "retrace") for lam in LAMS]
    rows = []
    for arm in ARMS:
        for setting in settings:
            name, n, lam = setting
            # These targets are identical, as the tests of the reductions show, so they share runs.
            if lam == 0 or (name, lam) == ("lambda", 1):
                name, n, lam = "n_step", n if lam else 1, None
            returns = [f"returns={name}", f"returns.n={n}"] + [f"returns.lam={lam}"] * bool(lam)
            folder = top / "lambda" / arm / f"{name}_{n}_{lam}"
            own = [f"env.arm={arm}", f"runs={seeds or 3}", ONLY_AT_THE_END, *GREEDY_TARGETS]
            finished = RunFolder(folder).summary.exists()
            summary = (
                RunFolder(folder).read_summary() if finished else train(folder, *own, *returns)[0]
            )
            config = RunFolder(folder).read_config()
            for index, run in enumerate(summary["runs"]):
                errors = psi_error(config, sfrl.load(folder, index))
                rows.append([arm, *setting, run["seed"], *mean_scores(run), *errors])
    measures = ["train", "held_out", "psi_rms_error", "q_bias"]
    keep("lambda", ["arm", "returns", "n", "lam", "seed", *measures], rows)
    values = np.array([row[5:] for row in rows]).reshape(len(ARMS), len(settings), -1, 4)
    means = [
        [*row[:4], *mean]
        for row, mean in zip(rows[:: values.shape[2]], values.mean(2).reshape(-1, 4), strict=True)
    ]
    show("Means over seeds", ["arm", "returns", "n", "λ", *measures], means)
    lambda_figure(values[:, len(WINDOWS) :].reshape(len(ARMS), 2, len(LAMS), -1, 4))


def lambda_figure(values):
    """`values` is [arm, estimator, λ, seed, measure]."""
    figure, row = style.panels(3, (4.4, 3.6))
    labels = ("held-out score", "RMS error of ψ", "bias of ψ·w")
    for measure, (axes, label) in enumerate(zip(row, labels, strict=True), 1):
        for arm, line, own in zip(ARMS, ("-", "--"), values, strict=True):
            for name, colour, curve in zip(("lambda", "retrace"), ("C0", "C1"), own, strict=True):
                look = {"linestyle": line, "color": colour, "label": f"{name}, {arm} arm"}
                style.curve(axes, LAMS, curve[..., measure].T, **look)
        axes.set(xlabel="λ", ylabel=label)
    style.legend(figure)
    figure.savefig(IMAGES / "lambda.png", dpi=100)


def publish(name, headings, rows):
    show(name, headings, rows)
    keep(name, headings, rows)


PARTS = {part.__name__: part for part in (agents, adaptation, lambda_study, paper, paper_causes)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, help="in place of 3, 5 or 10; 30 suits a GPU")
    parser.add_argument("--out", type=Path, default=ROOT / "outputs/results")
    arguments = parser.parse_args()
    IMAGES.mkdir(exist_ok=True)
    for part in arguments.parts:
        PARTS[part](arguments.out, arguments.seeds)
