"""Writing results, in a run's folder or any other: text, strict JSON and figures."""

import json
import math
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sfrl.runs.whole_files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plain(value: Any) -> Any:
    """As strict JSON holds it: lists for arrays, and null for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def new_folder(parent: Path) -> Path:
    folder = parent / f"{datetime.now():%Y-%m-%d_%H-%M-%S_%f}"
    folder.mkdir(parents=True)
    return folder


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(plain(value), indent=1, ensure_ascii=False) + "\n")


def save_figures(folder: Path, figures: "dict[str, Figure]") -> list[Path]:
    folder.mkdir(exist_ok=True)
    for name, figure in figures.items():
        with replacing(folder / f"{name}.png") as scratch:
            figure.savefig(scratch, dpi=110, pil_kwargs={"compress_level": 1})
    return [folder / f"{name}.png" for name in figures]
