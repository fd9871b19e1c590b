"""Tasks from CSV, JSON and YAML files. What could be read in two ways is refused with its line."""

import json
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import yaml

from sfrl.core.errors import SfrlError
from sfrl.core.settings import MAX_TASKS
from sfrl.tasks.files.document import read_document
from sfrl.tasks.files.table import read_table
from sfrl.tasks.lists import Tasks, parse_task

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".yaml", ".yml")
MAX_BYTES = 100_000_000


def read_tasks(path: Path, features: Sequence[str]) -> Tasks:
    if path.stat().st_size > MAX_BYTES:
        raise SfrlError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a task file")
    data, is_table = path.read_bytes(), path.suffix.lower() in SUFFIXES[:3]
    try:
        text = data.decode(json.detect_encoding(data))  # UTF-8 or UTF-16, with or without a mark
        entries = islice((read_table if is_table else read_document)(text, features), MAX_TASKS + 1)
        tasks = [parse_task(entry, features, f"line {line}") for line, entry in entries]
    except UnicodeDecodeError as error:
        raise SfrlError(
            f"{path}, line {len(error.object[: error.start + 1].splitlines())}: a character is not "
            'Unicode. Save the file as UTF-8 ("CSV UTF-8" in a spreadsheet).'
        ) from None
    except (SfrlError, yaml.YAMLError, RecursionError) as error:
        raise SfrlError(f"cannot read {path}, {error}") from None
    if not 0 < len(tasks) <= MAX_TASKS:
        raise SfrlError(f"{path} holds {f'over {MAX_TASKS:,}' if tasks else 'no'} tasks")
    return Tasks([name for name, _ in tasks], np.array([w for _, w in tasks]))
