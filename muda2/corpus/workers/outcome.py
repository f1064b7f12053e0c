"""One task's result or failure, with what it had to say, in a form that crosses processes."""

import errno
import logging
import threading
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from muda2.corpus.workers.plugins import WorkerPayload
from muda2.errors import MudaError

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)
_unpacking = threading.Lock()
_unpack = lru_cache(maxsize=1)(WorkerPayload.unpack)


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    error: str | None = None
    is_disk_full: bool = False
    notes: tuple[str, ...] = ()


def attempt(function: Callable[[Any], Any], item: Any) -> Outcome:
    """Call a function, and turn any failure into one line."""
    try:
        return Outcome(function(item))
    except MemoryError:
        return Outcome(error="out of memory; cut the recording into parts, or use fewer workers")
    except (Exception, SystemExit) as error:  # A plugin's exit would end the whole run.
        text = str(error) if isinstance(error, MudaError) else f"{type(error).__name__}: {error}"
        return Outcome(error=" ".join(text.splitlines()), is_disk_full=_is_disk_full(error))


def attempt_in_worker(payload: WorkerPayload, item: Any) -> Outcome:
    """Attempt a payload's function, which is unpacked once for each run."""

    def call(item: Any) -> Any:
        with _unpacking:
            _collect_notes()
            function = _unpack(payload)
        return function(item)

    notes: list[str] = []
    with _notes.set(notes):
        return replace(attempt(call, item), notes=tuple(notes))


class _Collector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (notes := _notes.get()) is not None:
            notes.append(record.getMessage())


@cache
def _collect_notes() -> None:
    """Send each task's warnings to its outcome from now on, and leave all others alone."""
    show = warnings.showwarning

    def collect(message: Any, *args: Any, **kwargs: Any) -> None:
        if (notes := _notes.get()) is None:
            show(message, *args, **kwargs)
        else:
            notes.append(str(message))

    warnings.showwarning = collect
    logging.getLogger("muda2").addHandler(_Collector(logging.WARNING))


def _is_disk_full(error: BaseException | None) -> bool:
    while error and getattr(error, "errno", None) not in (errno.ENOSPC, errno.EDQUOT):
        error = error.__cause__ or error.__context__
    return error is not None
