"""One task: what is sent to its worker, and the result or failure that comes back."""

import errno
import logging
import pickle
import threading
import uuid
import warnings
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Any

import cloudpickle
import jams

from muda2.corpus.workers.plugins import Plugin
from muda2.errors import MudaError, ParameterError
from muda2.labels.rules import RULES, UNKNOWN

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)
_unpacking = threading.Lock()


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


@dataclass(frozen=True)
class WorkerPayload:
    """A function, with all that the sender has registered, for a worker of the same run."""

    plugins: tuple[Plugin, ...]
    namespaces: bytes
    rules: dict[str, bytes] = field(compare=False)
    function: bytes
    run: uuid.UUID = field(default_factory=uuid.uuid4)  # so that a later run unpacks it anew

    @classmethod
    def of(cls, function: Any, plugins: list[Plugin]) -> WorkerPayload:
        rules = {}
        for namespace, rule in RULES.items():
            if rule.is_custom:
                rules[namespace] = b""
                with suppress(Exception):
                    rules[namespace] = cloudpickle.dumps(rule)
        try:
            pickled = cloudpickle.dumps(function)
        except Exception as error:
            raise ParameterError(
                f"the recipe cannot be sent to a worker ({error}); pass workers=0"
            ) from error
        return cls(tuple(plugins), pickle.dumps(jams.schema.__NAMESPACE__), rules, pickled)

    def attempt(self, item: Any) -> Outcome:
        """Attempt the function in a worker, and keep its warnings for the sender."""

        def call(item: Any) -> Any:
            with _unpacking:
                _collect_notes()
                function = self._unpack()
            return function(item)

        with _notes.set(notes := list[str]()):
            return replace(attempt(call, item), notes=tuple(notes))

    @lru_cache(maxsize=1)  # noqa: B019 (each task brings a copy, and a run's copies are equal)
    def _unpack(self) -> Any:
        """Register it all here, and return the function. A rule that is lost refuses its labels."""
        for plugin in self.plugins:
            if Plugin.load(plugin.module, plugin.folder).digest != plugin.digest:
                raise ParameterError(
                    f"a worker holds another version of {plugin.module}; restart the workers"
                )
        jams.schema.__NAMESPACE__.update(pickle.loads(self.namespaces))
        for namespace, pickled in self.rules.items():
            try:
                RULES[namespace] = pickle.loads(pickled)
            except Exception:
                RULES[namespace] = UNKNOWN
        return pickle.loads(self.function)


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
