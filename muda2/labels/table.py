"""One annotation as numpy columns.

A column of values is float64, int64, a structured array for the points of a ``pitch_contour`` or,
for anything else, an array of objects.
"""

from array import array
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from muda2.errors import ParameterError
from muda2.labels.placement import touching
from muda2.labels.time_map import Times
lazy from muda2.labels.midi_part import MidiPart

Column = NDArray[Any]

# The fields of a contour's point, with the codes of their types in `array` and numpy.
_CONTOUR_FIELDS = {"index": ("q", "i8"), "frequency": ("d", "f8"), "voiced": ("B", "?")}
# About the most that a JAMS file can hold and still be read: 4 hours of f0 at 5.8 ms.
MAX_ROWS = 2_500_000
# The columns that say where a cut or a mask fell. A JAMS lists their rows in ``sandbox.muda``.
CUT_COLUMNS = ("no_attack", "no_release")
COLUMNS = ("times", "durations", "values", "confidences", *CUT_COLUMNS)
_NEAR_S = 1e-6


@dataclass(eq=False)
class LabelTable:
    """The rows of an annotation, in time order. Steps share a table, so none may change it."""

    namespace: str
    times: Times
    durations: Times
    values: Column
    confidences: Column
    no_attack: NDArray[np.bool_]  # the notes whose beginning was cut or masked
    no_release: NDArray[np.bool_]  # those whose end was
    # The time and duration that the annotation claims to cover.
    covers: tuple[float | None, float | None] = (0, None)
    # What muda2 has noted on it; a JAMS has these at ``annotation.sandbox.muda``.
    marks: Mapping[str, Any] = field(default_factory=dict)
    # Its ``annotation_metadata`` and ``sandbox``, carried through untouched.
    metadata: Mapping[str, Any] = field(default_factory=dict)
    # How notes from a MIDI file were played, row for row, and the file's other events.
    midi: MidiPart | None = None

    @classmethod
    def from_columns(
        cls,
        namespace: str,
        times: ArrayLike,
        durations: ArrayLike,
        values: Sequence[Any] | Column,
        confidences: Sequence[Any] | Column | None = None,
        **fields: Any,
    ) -> LabelTable:
        """Build a table from lists or arrays in any order."""
        times, durations = np.asarray(times, float), np.asarray(durations, float)
        confidences = np.full(len(times), None) if confidences is None else confidences
        columns = times, durations, as_column(values), as_column(confidences)
        table = cls(namespace, *columns, *np.zeros((2, len(times)), bool), **fields)
        is_sorted = not np.count_nonzero(times[1:] < times[:-1])
        return table if is_sorted else table.take(times.argsort(kind="stable"))

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def ends(self) -> Times:
        """Each row's end; one that meets a start within rounding is exactly that start."""
        if not np.count_nonzero(self.durations):
            return self.times
        return touching(self.times, self.times + self.durations)

    @property
    def lists(self) -> tuple[list[Any], ...]:
        """The times, durations, values and confidences in Python's own types."""
        return tuple(map(as_list, (self.times, self.durations, self.values, self.confidences)))

    @cached_property
    def _reach(self) -> Times:
        """The latest end of any row up to each."""
        return np.maximum.accumulate(self.ends)

    def take(self, rows: NDArray[Any] | slice) -> LabelTable:
        """Select rows, by their positions or by a mask."""
        columns = {name: getattr(self, name)[rows] for name in COLUMNS}
        return replace(self, **columns, midi=self.midi and self.midi.take(rows))

    def near(self, start: float, end: float) -> LabelTable:
        """Select a run of rows that holds all those within a span, without looking at the rest."""
        first = self._reach.searchsorted(start - _NEAR_S)
        rows = slice(first, self.times.searchsorted(end + _NEAR_S))
        run = self.take(rows)
        vars(run)["ends"] = self.ends[rows] if self.ends is not self.times else run.times
        return run

    def with_marks(self, **changes: Any) -> LabelTable:
        """Set some marks, and remove those given as None."""
        marks = {key: mark for key, mark in {**self.marks, **changes}.items() if mark is not None}
        return self if marks == self.marks else replace(self, marks=marks)

    def refuse_growth_to(self, n_rows: float) -> None:
        if n_rows > max(MAX_ROWS, len(self)):
            raise ParameterError(
                f"{n_rows:,.0f} {self.namespace!r} labels are past the limit of {MAX_ROWS:,}; make "
                "a shorter output (lengths are in seconds)"
            )


def last_end(tables: Sequence[LabelTable]) -> float:
    """Find the second at which the last of these labels ends."""
    return max((float(table.ends.max()) for table in tables if len(table)), default=0.0)


def as_column(values: Sequence[Any] | Column) -> Column:
    """Convert values to the tightest column from which `as_list` gives them back as they were."""
    if isinstance(values, np.ndarray):
        return values
    types = set(map(type, values))
    if types == {type(None)}:
        return np.full(len(values), None)
    with suppress(KeyError, OverflowError, TypeError):
        if types == {float} or types == {int}:
            return np.fromiter(values, float if float in types else np.int64, len(values))
        if types == {dict} and (points := _contour_points(values)) is not None:
            return points
    return np.fromiter(values, object, len(values))


def as_list(column: Column) -> list[Any]:
    """Convert a column to Python's own types."""
    if not column.dtype.names:
        return column.tolist()
    first, second, third = column.dtype.names
    fields = (column[name].tolist() for name in column.dtype.names)
    return [{first: a, second: b, third: c} for a, b, c in zip(*fields, strict=True)]


def concatenate(first: Column, second: Column) -> Column:
    """Join two columns without changing the type of any value."""
    if first.dtype != second.dtype:
        first, second = (np.fromiter(as_list(part), object, len(part)) for part in (first, second))
    return np.concatenate([first, second])


def unite(tables: Sequence[LabelTable]) -> LabelTable:
    """Put the rows of tables in one, which has the first's marks and no MIDI events."""
    columns: dict[str, Any] = {
        name: reduce(concatenate, (getattr(table, name) for table in tables)) for name in COLUMNS
    }
    united = replace(tables[0], **columns, covers=(0, None), midi=None)
    return united.take(united.times.argsort(kind="stable"))


def _contour_points(values: Sequence[dict[str, Any]]) -> Column | None:
    names = values[0].keys()
    if names != _CONTOUR_FIELDS.keys() or sum(map(len, values)) != len(names) * len(values):
        return None
    points = np.empty(len(values), [(name, _CONTOUR_FIELDS[name][1]) for name in names])
    for name, (code, _) in _CONTOUR_FIELDS.items():  # Unlike numpy, `array` takes no text or null.
        points[name] = np.frombuffer(array(code, list(map(itemgetter(name), values))), code)
    return points
