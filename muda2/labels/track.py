"""One annotation as columns. A track never changes, so steps and outputs can share it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jams
import numpy as np
from numpy.typing import NDArray

from muda2.errors import ParameterError
from muda2.labels.bulk import column_copier, columns, copied, observations, replaced
from muda2.labels.placement import touching
from muda2.labels.time_map import Times

NO_ATTACK = "no_attack"
# About the most that a JAMS file can hold and still be read: 4 hours of f0 at 5.8 ms.
MAX_ROWS = 2_500_000


def marks(annotation: jams.Annotation) -> dict[str, Any]:
    """What we have noted on an annotation, at ``annotation.sandbox.muda``."""
    noted = getattr(annotation.sandbox, "muda", None)
    return noted if isinstance(noted, dict) else {}


def marked(annotation: jams.Annotation, **changes: Any) -> jams.Annotation:
    """A shallow copy with some marks changed; an empty list removes its mark."""
    noted = {key: mark for key, mark in (marks(annotation) | changes).items() if mark != []}
    if noted == marks(annotation):
        return annotation
    sandbox = replaced(annotation.sandbox, muda=noted)
    if not noted:
        del sandbox.muda
    return replaced(annotation, sandbox=sandbox)


@dataclass(frozen=True, eq=False)
class Track:
    """The rows of an annotation in time order, and its `header`: the annotation without rows."""

    header: jams.Annotation
    times: Times
    durations: Times
    values: Sequence[Any]
    confidences: Sequence[Any]
    no_attack: NDArray[np.bool_]  # rows whose beginning was cut or masked

    @classmethod
    def of(cls, annotation: jams.Annotation) -> "Track":
        count = len(annotation.data)
        times, durations, values, confidences = columns(annotation)
        no_attack = np.zeros(count, bool)
        if noted := marks(annotation).get(NO_ATTACK):
            no_attack = np.isin(np.arange(count), noted)
        return cls(
            replaced(annotation, data=None),
            np.fromiter(times, float, count),
            np.fromiter(durations, float, count),
            values,
            confidences,
            no_attack,
        )

    @property
    def namespace(self) -> str:
        return self.header.namespace

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def ends(self) -> Times:
        """Each row's end; one that meets a start within rounding is exactly that start."""
        if not np.count_nonzero(self.durations):
            return self.times
        return touching(self.times, self.times + self.durations)

    @cached_property
    def _copiers(self) -> list[Callable[[Sequence[Any]], Iterable[Any]]]:
        return [column_copier(self.values), column_copier(self.confidences)]

    @cached_property
    def _seconds(self) -> tuple[list[float], list[float]]:
        return self.times.tolist(), self.durations.tolist()

    def to_annotation(self) -> jams.Annotation:
        """A new annotation that shares nothing mutable with this track."""
        header = self.header
        if np.count_nonzero(self.no_attack) or NO_ATTACK in marks(header):
            header = marked(header, **{NO_ATTACK: self.no_attack.nonzero()[0].tolist()})
        annotation = copied(header)
        copy_values, copy_confidences = self._copiers
        vars(annotation)["data"] = observations(
            zip(
                *self._seconds,
                copy_values(self.values),
                copy_confidences(self.confidences),
                strict=True,
            )
        )
        return annotation


def refuse_too_many(n_rows: float, source: Track) -> None:
    if n_rows > max(MAX_ROWS, len(source)):
        raise ParameterError(
            f"{n_rows:,.0f} {source.namespace!r} labels are past the limit of {MAX_ROWS:,}; make a "
            "shorter output (lengths are in seconds)"
        )
