"""Compile code with `@kernel`, the one way that this project does so.

Numba compiles a kernel on its first call, once for each combination of argument types, and a
read-only array is a type of its own. So pass audio that came from a caller through `read_only`.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
import xxhash
from numba.core import event
from numpy.typing import ArrayLike, DTypeLike, NDArray

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_VERSION = xxhash.xxh32_hexdigest(b"".join(map(Path.read_bytes, _SOURCES)))
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile `function` with ``numba.njit(**options)``, free of the GIL and cached on disk.

    Division by zero follows numpy, which lets loops vectorize. Where no cache folder can be
    written, each process compiles afresh.
    """
    if function is None:
        return partial(kernel, **options)
    # Numba names its cache after the kernel, and would not notice a change to another file.
    function.__qualname__ += f"_{_VERSION}"
    compiled = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a helper that only kernels call, and that is cached as a part of them.

    It cannot allocate: counting references to its arrays would double the time of an FFT.
    """
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return numba.njit(**_OPTIONS, **options)(function)


def read_only(array: ArrayLike, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return a C-contiguous, read-only view of `array`; copy only to change its type or layout."""
    view = np.asarray(array, dtype, order="C")
    view = view.view() if view.flags.aligned else view.copy()
    view.setflags(write=False)
    return view


class _CompileNotice(event.Listener):
    """Tell the ``muda2`` logger, once, that a kernel was not in the cache."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("muda2."):
            self.given = True
            logging.getLogger("muda2").info("Compiling the audio kernels (first run only)")

    def on_end(self, ended: event.Event) -> None:
        """Do nothing; numba requires both hooks."""


event.register("numba:compile", _CompileNotice())
