"""The one way in which sfrl compiles a function."""

import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent.parent
_SOURCES = sorted([*_PACKAGE.glob("linear/*.py"), *_PACKAGE.glob("envs/four_room/*.py")])
_VERSION = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))


def kernel(function: Function, *, fastmath: Collection[str] = ()) -> Function:
    """Compile `function` on first use, cache it on disk, and let it run without the GIL.

    A kernel cannot allocate. That spares it reference counts, which would cost more than its sums.
    `fastmath` names the liberties that LLVM may take with floats.
    """
    # Numba notices a change to the function's own file only, not to the kernels that it calls.
    # It names the cache after the function, so a version in the name retires stale code.
    function.__qualname__ += f"_{_VERSION:08x}"
    options: dict[str, Any] = {"fastmath": set(fastmath), "error_model": "numpy", "_nrt": False}
    compiled = njit(nogil=True, **options)(function)
    with suppress(RuntimeError):  # Numba found no folder to write in, so each process compiles
        compiled.enable_caching()
    return cast(Function, compiled)
