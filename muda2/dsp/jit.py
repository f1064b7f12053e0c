"""The one way that this project compiles code: `@kernel`.

Numba compiles a kernel on its first call, once for each combination of argument types, and a
read-only array is a type of its own. So pass audio that came from a caller through `read_only`.
The disk cache notices changes to a kernel's own file only: a kernel calls no kernel, and reads no
constant, from another file, apart from the fixed vocabulary of `lanes`.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba
import numpy as np
from numba.core import event
from numpy.typing import ArrayLike, DTypeLike, NDArray


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile `function` with ``numba.njit(**options)``, free of the GIL and cached on disk.

    Division by zero follows numpy, which lets loops vectorize. Where no cache folder can be
    written, each process compiles afresh.
    """
    if function is None:
        return partial(kernel, **options)
    defaults: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**defaults | options)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small helper that only kernels call; it is cached as a part of them."""
    options: dict[str, Any] = {
        "forceinline": True,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    return numba.njit(error_model="numpy", **options)(function)


def read_only(array: ArrayLike, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """A C-contiguous, read-only view of `array`, copied only if its type or layout is another."""
    view = np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"]).view()
    view.flags.writeable = False
    return view


class _CompileNotice(event.Listener):
    """Tells the ``muda2`` logger, once, that a kernel was not in the cache."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("muda2."):
            self.given = True
            logging.getLogger("muda2").info("Compiling the audio kernels (first run only)")

    def on_end(self, ended: event.Event) -> None:
        """Numba requires both hooks."""


event.register("numba:compile", _CompileNotice())
