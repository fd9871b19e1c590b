"""Tasks from CSV, JSON and YAML files."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from sfrl.core.errors import SfrlError
from sfrl.core.settings import MAX_TASKS
from sfrl.tasks.files.cells import LineError
from sfrl.tasks.files.document import read_document
from sfrl.tasks.files.table import read_table
from sfrl.tasks.lists import Tasks, parse_task

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".yaml", ".yml")
MAX_BYTES = 100_000_000


def read_tasks(path: Path, features: Sequence[str]) -> Tasks:
    if path.stat().st_size > MAX_BYTES:
        raise SfrlError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a task file")
    data, suffix = path.read_bytes(), path.suffix.lower()
    try:
        text = data.decode(json.detect_encoding(data))  # UTF-8 or UTF-16, with or without a mark
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise SfrlError(
            f"{path}, line {line}: a character is not Unicode, and could be any of several. "
            'Save the file as UTF-8 ("CSV UTF-8" in a spreadsheet).'
        ) from None
    if suffix == ".json":  # YAML reads JSON, tabs apart, and keeps line numbers
        text = text.replace("\t", " ")
    entries = read_document(text) if suffix in SUFFIXES[3:] else read_table(text, features)
    tasks = []
    try:
        for line, entry in entries:
            tasks.append(parse_task(entry, features, f"{path}, line {line}"))
            if len(tasks) > MAX_TASKS:
                raise LineError(line, f"over the limit of {MAX_TASKS:,} tasks")
    except LineError as error:
        raise SfrlError(f"{path}, line {error.args[0]}: {error.args[1]}") from None
    except (yaml.YAMLError, csv.Error, RecursionError) as error:
        raise SfrlError(f"cannot read {path}: {error}") from None
    if not tasks:
        raise SfrlError(f"{path} holds no tasks")
    return Tasks([name for name, _ in tasks], np.array([w for _, w in tasks]))
