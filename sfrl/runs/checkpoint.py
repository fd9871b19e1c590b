"""The checkpoint: one safetensors file, with a format version and a checksum for every array."""

import json
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from sfrl.core.errors import SfrlError
from sfrl.core.state import BLOCK_BYTES, FRAMES, Array, State, in_blocks
from sfrl.runs.migrations import from_format_1, lacks_experience, with_basis, with_experience
from sfrl.runs.whole_files import replacing

FORMAT = 2
RECORD = "record"
MAPPED, MAPPED_TYPES = f"replay/{FRAMES}", {"U8": np.uint8, "F32": np.float32}


class Checkpoint(NamedTuple):
    record: dict[str, Any]  # plain JSON: the config, the metrics so far and the time spent
    state: State


def _checksum(array: Array) -> str:
    total = zlib.crc32(f"{array.dtype}{array.shape}".encode())
    for block in in_blocks(np.atleast_1d(array)):
        total = zlib.crc32(block.reshape(-1).view(np.uint8).data, total)
    return str(total)


def _mapped(path: Path, names: list[str]) -> State:
    """Those arrays that are large stores of frames, left on disk so that none is held twice."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        arrays: State = {}
        start = file.tell()
        for name in names:
            (begin, end), shape = header[name]["data_offsets"], header[name]["shape"]
            if name.startswith(MAPPED) and end - begin > BLOCK_BYTES:
                dtype = MAPPED_TYPES[header[name]["dtype"]]
                arrays[name] = np.memmap(file, dtype, "r", start + begin, tuple(shape))
        return arrays


def save(path: Path, checkpoint: Checkpoint) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in checkpoint.state.items()}
    arrays[RECORD] = np.frombuffer(json.dumps(checkpoint.record).encode(), np.uint8)
    checksums = {name: _checksum(array) for name, array in arrays.items()}
    with replacing(path) as scratch:
        save_file(arrays, scratch, {"format": str(FORMAT), "checksums": json.dumps(checksums)})


def load(path: Path, prefix: str = "") -> Checkpoint:
    """Read the record, and the arrays whose names start with `prefix`."""
    if not path.is_file():
        raise SfrlError(f"there is no checkpoint at {path}")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            version = int(metadata["format"])
            checksums = json.loads(metadata["checksums"]) if version <= FORMAT else {}
            # Apart from the policy, a migration needs the whole state.
            is_current = version == FORMAT and not lacks_experience(checksums)
            needed = prefix if is_current or prefix == "policy/" else ""
            names = [name for name in checksums if name.startswith(needed) or name == RECORD]
            arrays = _mapped(path, names)
            arrays |= {name: file.get_tensor(name) for name in names if name not in arrays}
    except (SafetensorError, KeyError, ValueError) as error:
        raise SfrlError(f"the checkpoint {path} is damaged: {error}") from error
    if version > FORMAT:
        raise SfrlError(
            f"the checkpoint {path} has format {version}, and this sfrl reads up to {FORMAT}. "
            "Upgrade sfrl."
        )
    for name, array in arrays.items():
        if _checksum(array) != checksums[name]:
            raise SfrlError(f"the checkpoint {path} is damaged: {name} fails its checksum")
    record = json.loads(arrays.pop(RECORD).tobytes())
    if version == 1:
        arrays = from_format_1(record["config"], arrays)
    arrays = with_experience(with_basis(arrays))
    return Checkpoint(record, {name: x for name, x in arrays.items() if name.startswith(prefix)})
