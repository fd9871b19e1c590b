"""A progress bar on a terminal, and plain lines anywhere else."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

SECONDS_BETWEEN_LINES = 30


class ProgressDisplay:
    def __init__(self, console: Console, done: int, total: int) -> None:
        self._console, self._first, self._total = console, done, total
        self._started = self._printed = time.perf_counter()
        self._scores = ""
        # Refreshing from `show` spares a thread that would compete with training.
        self._bar = Progress(
            BarColumn(bar_width=16),
            TextColumn("{task.description}", markup=False),
            console=console,
            auto_refresh=False,
            transient=True,
        )
        self._task = self._bar.add_task("", total=total)

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def show(self, done: int, scores: dict[str, float] | None = None) -> None:
        """Plain lines appear with new `scores`, and otherwise seldom."""
        now = time.perf_counter()
        if scores is not None:
            self._scores = "".join(f"  {name} {value:.4g}" for name, value in scores.items())
        text = f"{done:,}/{self._total:,}"
        if done > self._first:
            rate = (done - self._first) / (now - self._started)
            left = timedelta(seconds=round((self._total - done) / rate))
            text += f"  {rate:,.0f}/s  {left} left"
        text += self._scores
        if self._console.is_interactive:
            self._bar.update(self._task, completed=done, description=text, refresh=True)
        elif scores is not None or now - self._printed > SECONDS_BETWEEN_LINES:
            self._console.print(text, soft_wrap=True)
            self._printed = now
