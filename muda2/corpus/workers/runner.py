"""Run one function over many items: here, in worker processes, or on a cluster.

An item that fails stops no other. Failures and notes go to the ``muda2`` logger as they come.
"""

import logging
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

from muda2.arguments import AnyPath
from muda2.corpus.workers.outcome import Outcome, attempt, attempt_in_worker
from muda2.corpus.workers.plugins import Plugin, WorkerPayload
from muda2.errors import InputError, ParameterError

log = logging.getLogger("muda2")

Progress = Callable[[int, int], None]
_NOTES_SHOWN = 50


@dataclass
class Runner:
    """Where tasks run. `workers` counts processes: 0 for none, or None for one a core."""

    workers: int | None = None
    scheduler: str | None = None
    plugins: list[Plugin] = field(default_factory=list)
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and not (
            isinstance(self.workers, Integral) and self.workers >= 0
        ):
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

    def _outcomes(
        self, function: Callable[[Any], Any], items: Sequence[Any], is_small: bool
    ) -> Generator[tuple[int, Outcome]]:
        if not items or (not self.scheduler and (is_small or self.workers == 0)):
            return ((index, attempt(function, item)) for index, item in enumerate(items))
        call = partial(
            attempt_in_worker, uuid.uuid4().hex, WorkerPayload.of(function, self.plugins)
        )
        if self.scheduler:
            from muda2.corpus.workers.cluster import run_on_cluster

            return run_on_cluster(call, items, self.scheduler)
        from joblib import cpu_count

        from muda2.corpus.workers.local_pool import run_locally

        return run_locally(call, items, self.workers or cpu_count())
