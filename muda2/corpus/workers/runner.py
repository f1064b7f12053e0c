"""Run one function over many items: here, in worker processes, or on a cluster.

An item that fails stops no other. Failures and notes go to the ``muda2`` logger as they come.
"""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

lazy from joblib import cpu_count

from muda2.arguments import AnyPath
from muda2.corpus.workers.plugins import Plugin
from muda2.corpus.workers.task import Outcome, WorkerPayload, attempt
from muda2.errors import InputError, ParameterError
lazy from muda2.corpus.workers.cluster import run_on_cluster
lazy from muda2.corpus.workers.local_pool import run_locally

log = logging.getLogger("muda2")

Progress = Callable[[int, int], None]
_NOTES_SHOWN = 50
_DIED = "its worker died each time it was tried: a decoder or plugin crashed, or memory ran out"


@dataclass
class Runner:
    """Where tasks run. `workers` counts processes: 0 for none, or None for one a core."""

    workers: int | None = None
    scheduler: str | None = None
    plugins: list[Plugin] = field(default_factory=list)
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.workers, Integral | None) or (self.workers or 0) < 0:
            raise ParameterError(f"workers must be 0 or more, not {self.workers!r}")

    def locate(self, path: AnyPath) -> Path:
        """Make a path hold in the workers too; those of a cluster start in another folder."""
        return Path(path).absolute() if self.scheduler else Path(path)

    def run(
        self,
        function: Callable[[Any], Any],
        items: Sequence[Any],
        names: Sequence[object],
        *,
        is_small: bool = False,
    ) -> Iterator[tuple[int, Any, str | None]]:
        """Yield each item's index with its result or its error, in the order that they finish.

        A job that `is_small` is not worth starting a process for. A full disk ends the run.
        """
        notes: set[str] = set()
        report = self.progress or (lambda done, total: None)
        report(0, len(items))
        with closing(self._outcomes(function, items, is_small)) as outcomes:
            for done, (index, outcome) in enumerate(outcomes, 1):
                for note in outcome.notes:
                    if note not in notes and len(notes) < _NOTES_SHOWN:
                        log.warning("%s", note)
                    notes.add(note)
                error, name = outcome.error, str(names[index])
                if outcome.is_disk_full:
                    raise InputError(f"{error}; make room, and run the same command to finish")
                if error is not None and not error.startswith(name):
                    error = f"{name}: {error}"
                report(done, len(items))
                yield index, outcome.value, error
        if len(notes) > _NOTES_SHOWN:
            log.warning("and %d more notes", len(notes) - _NOTES_SHOWN)

    def run_all(
        self, function: Callable, items: dict[str, Any], names: Sequence[object], *, is_small: bool
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """Log each error as it comes. Return the results and the errors, by their items' keys."""
        keys, results, errors = list(items), {}, {}
        for index, result, error in self.run(function, [*items.values()], names, is_small=is_small):
            if error:
                log.error("%s", error)
                errors[keys[index]] = error
            else:
                results[keys[index]] = result
        return results, errors

    def _outcomes(
        self, function: Callable[[Any], Any], items: Sequence[Any], is_small: bool
    ) -> Generator[tuple[int, Outcome]]:
        if not items or (not self.scheduler and (is_small or self.workers == 0)):
            yield from enumerate(attempt(function, item) for item in items)
            return
        call = WorkerPayload.of(function, self.plugins).attempt
        tasks = list(enumerate(items))
        # Dask blames every task that a dying worker held; alone, only the culprit dies again.
        for is_retry in (False, True):
            suspects = []
            with closing(self._in_workers(call, tasks, 1 if is_retry else None)) as outcomes:
                for index, outcome in outcomes:
                    if outcome or is_retry:
                        yield index, outcome or Outcome(error=_DIED)
                    else:
                        suspects.append((index, items[index]))
            if not (tasks := suspects):
                return

    def _in_workers(
        self, call: Callable, tasks: list[tuple[int, Any]], at_once: int | None
    ) -> Generator[tuple[int, Outcome | None]]:
        if self.scheduler:
            return run_on_cluster(call, tasks, self.scheduler, at_once)
        return run_locally(call, tasks, at_once or self.workers or cpu_count())
