"""Compile a kernel with numba, once per installation where the code can be cached."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Machine code that releases the GIL, so plain threads use every core.

    From a zip, as on executors, or with no writable cache folder, it compiles in each process.
    """
    compiled = njit(nogil=True, error_model="numpy")(function)
    if Path(function.__code__.co_filename).is_file():
        with suppress(RuntimeError):
            compiled.enable_caching()
    return compiled
