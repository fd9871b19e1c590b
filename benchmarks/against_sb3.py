"""The paper's recipes beside Stable-Baselines3's DQN with one such network, on the CPU."""

import time

import gymnasium
import torch
from common import advance, median_rates, show, trainer_of
from stable_baselines3 import DQN

import sfrl  # noqa: F401 (registers the reacher)
from sfrl.core import machine

TRANSITIONS = 1000


def sb3():
    model = DQN(
        "MlpPolicy",
        gymnasium.make("sfrl/Reacher-v0"),
        learning_rate=1e-3,
        learning_starts=0,
        batch_size=32,
        gamma=0.9,
        train_freq=1,
        target_update_interval=1000,
        exploration_initial_eps=0.1,
        exploration_final_eps=0.1,
        policy_kwargs={"net_arch": [256, 256], "activation_fn": torch.nn.Tanh},
        device="cpu",
    )

    def seconds():
        started = time.perf_counter()
        model.learn(TRANSITIONS, reset_num_timesteps=False, log_interval=None)
        return time.perf_counter() - started

    return seconds


def ours(experiment):
    trainer = trainer_of(f"experiment={experiment}", "device=cpu")
    return lambda: advance(trainer, TRANSITIONS)


def on_threads(count, seconds):
    def rate():
        torch.set_num_threads(count)
        return TRANSITIONS / seconds()

    return rate


if __name__ == "__main__":
    threads = min(4, machine.threads())
    peers = {f"SB3 DQN, {n} threads": on_threads(n, sb3()) for n in sorted({1, threads})}
    names = ("reacher_sfdqn_paper", "reacher_dqn_paper")
    rates = median_rates(peers | {name: on_threads(threads, ours(name)) for name in names})
    best = max(rates[name] for name in peers)
    rows = [[name, rate, rate / best] for name, rate in rates.items()]
    show("Transitions per second, with an update for each", ["", "rate", "× SB3's best"], rows)
