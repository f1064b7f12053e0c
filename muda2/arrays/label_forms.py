"""Labels as people hold them outside JAMS, turned into a table and back into the same form.

A row's number travels through the recipe as its confidence, so that a DataFrame's other columns
can follow their rows.
"""

import re
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import numpy as np

from muda2.errors import InputError
from muda2.files.column_names import column_kind, has_other_time_unit, plain_name
from muda2.labels import LabelTable
from muda2.labels.spelling import is_chord, parse_key
from muda2.labels.table import Column
from muda2.model.matching import lengths_differ


class LabelKeywords(TypedDict, total=False):
    beats: Any
    onsets: Any
    f0: Any
    notes: Any
    notes_hz: Any
    chords: Any
    segments: Any
    key: Any
    tempo: Any


class Form(NamedTuple):
    namespace: str
    is_span: bool
    value_names: tuple[str, ...]  # what a DataFrame may call the column of values
    is_text: bool = False
    needs_value: bool = True

    @property
    def layout(self) -> str:
        value = f", {self.value_names[0]}" if self.needs_value else f"[, {self.value_names[0]}]"
        return f"({'start, end' if self.is_span else 'time'}{value})"


FORMS = {
    "beats": Form("beat", False, ("position",), needs_value=False),
    "onsets": Form("onset", False, ("label",), needs_value=False),
    "f0": Form("pitch_hz", False, ("hz", "frequency", "f0")),
    "notes": Form("note_midi", True, ("pitch", "midi", "note")),
    "notes_hz": Form("note_hz", True, ("hz", "frequency", "pitch")),
    "chords": Form("chord", True, ("chord", "label"), is_text=True),
    "segments": Form("segment_open", True, ("label", "segment"), is_text=True),
    "key": Form("key_mode", True, ("key", "label"), is_text=True),
    "tempo": Form("tempo", True, ("bpm", "tempo")),
}
# Other columns of these names, with or without a unit, hold what a recipe changes.
_MOVING = re.compile(
    r"(start|end|time|onset|offset|dur|duration|length|frame|sample|tempo|bpm|pitch|midi|note|hz|"
    r"freq|frequency|f0|octave|chord|root|bass|key|tonic|voiced|voicing)"
    r"(time|s|sec|seconds|ms|samples?|frames?|hz|midi|note|pitch|name|number|class|on|off|flag)?"
)
_HIGHEST_NOTE = 127


@dataclass(frozen=True)
class GivenLabels:
    """What was `given` for the keyword `name` of `augment`."""

    name: str
    given: Any

    @property
    def form(self) -> Form:
        return FORMS[self.name]

    def to_table(self, duration: float) -> LabelTable:
        try:
            starts, ends, cells = self._columns()
            starts, ends, values = np.array(starts, float), np.array(ends, float), self._read(cells)
            if not starts.shape == ends.shape == values.shape:
                raise ValueError("its times and values differ in number")
        except (ValueError, TypeError, IndexError) as error:
            raise InputError(
                f"{self.name} must be rows of {self.form.layout} ({error!s:.100})"
            ) from None
        if len(starts) and (problem := self._problem(starts, ends, values, duration)):
            raise InputError(f"{self.name}: {problem:.200}")
        rows = np.arange(len(starts))
        return LabelTable.from_columns(self.form.namespace, starts, ends - starts, values, rows)

    def from_table(self, table: LabelTable) -> Any:
        """Give the rows of a deformed table in the form that was given."""
        values = table.values
        if self.name == "f0" and np.isnan(np.asarray(self._columns()[2], float)).any():
            values = np.where(values == 0, np.nan, values)  # unvoiced as pyin has it
        if self._is_one_value:
            return values.item(0)
        if self._is_data_frame:
            return self._to_data_frame(table, values)
        times = np.stack([table.times, table.ends][: 1 + self.form.is_span], axis=1)
        if self._is_pair:
            column = values.tolist() if self.form.is_text else values
            return times if self.form.is_span else times[:, 0], column
        if not self.form.needs_value and np.ndim(self.given) == 1:
            return times[:, 0]
        if self.form.is_text or (values.dtype == object and str in map(type, values)):
            return list(zip(*times.T.tolist(), values.tolist(), strict=True))
        return np.column_stack([times, values.astype(float)])

    @property
    def _is_one_value(self) -> bool:
        return self.name in ("key", "tempo") and np.isscalar(self.given)

    @property
    def _is_data_frame(self) -> bool:
        return "pandas" in sys.modules and isinstance(self.given, sys.modules["pandas"].DataFrame)

    @property
    def _is_pair(self) -> bool:
        """Whether they are as mir_eval has them: ``(intervals, values)`` or ``(times, values)``."""
        if not isinstance(self.given, tuple) or len(self.given) != 2:
            return False
        first = self.given[0]
        return np.ndim(first) == 2 if self.form.is_span else isinstance(first, np.ndarray | list)

    def _columns(self) -> tuple[Any, Any, Any]:
        """Split what was given into starts, ends and values."""
        n_times = 1 + self.form.is_span
        if self._is_one_value:
            return [0.0], [0.0], [self.given]
        if self._is_data_frame:
            return self._data_frame_columns()
        if self._is_pair:
            times, values = np.asarray(self.given[0], float), self.given[1]
            times = times.reshape(len(times), n_times)
            return times[:, 0], times[:, -1], values
        rows = self.given if type(self.given) is np.ndarray else np.asarray(self.given, object)
        if rows.ndim == 1 and not (len(rows) and self.form.needs_value):
            return rows, rows, np.full(len(rows), None)
        if rows.shape[1:] != (n_times + 1,):
            raise ValueError(f"it has the shape {rows.shape}")
        return rows[:, 0], rows[:, n_times - 1], rows[:, -1]

    def _read(self, cells: Any) -> Column:
        if self.name == "key":
            return np.array(list(map(_read_key, cells)), object)
        if not self.form.is_text and (values := np.asarray(cells)).dtype.kind in "iu":
            return values.astype(np.int64)
        if self.form.is_text or (not self.form.needs_value and values.dtype.kind != "f"):
            return np.array(cells, object)
        values = values.astype(float)
        return np.where(np.isnan(values), 0, values) if self.name == "f0" else values

    def _problem(self, starts: Column, ends: Column, values: Column, duration: float) -> str | None:
        if not np.isfinite(ends - starts).all() or starts.min() < 0 or (ends < starts).any():
            return f"times must be 0 or more, and no end before its start: {self.form.layout}"
        if (end := ends.max()) > duration and lengths_differ(end, duration):
            return f"they run to {end:g} in {duration:.3f} s of audio; give seconds"
        if self.form.is_text:
            for value in dict.fromkeys(values) if set(map(type, values)) == {str} else values:
                if not isinstance(value, str) or (self.name == "chords" and not is_chord(value)):
                    return f"{value!r} is not well formed as {self.form.namespace}"
        elif self.form.needs_value:
            if not np.isfinite(values).all() or (self.name != "f0" and values.min() < 0):
                return "its values must be finite numbers, and none negative"
            if self.name == "notes" and values.max() > _HIGHEST_NOTE:
                return f"{values.max():g} is no MIDI note; give frequencies as notes_hz"
        return None

    def _data_frame_columns(self) -> tuple[Any, Any, Any]:
        frame = self.given
        start, end, length, value = self._column_names()
        lacks_end = self.form.is_span and end is None and length is None
        lacks_value = value is None and self.form.needs_value
        if start is None or lacks_end or lacks_value or frame.columns.has_duplicates:
            raise ValueError(f"its columns are {', '.join(map(str, frame.columns))}")
        for name in frame.columns.difference([start, end, length, value], sort=False):
            if _MOVING.fullmatch(plain_name(str(name))):
                raise ValueError(f"its column {name!r} would no longer be true; drop it")
        ends = frame[end] if end else frame[start] + (frame[length] if length else 0)
        return frame[start], ends, frame[value] if value else np.full(len(frame), None)

    def _column_names(self) -> list[Any]:
        """Find the DataFrame's names for the start, end, duration and value, or None for each."""
        names = list(self.given.columns)
        in_seconds = [name for name in names if not has_other_time_unit(str(name))]
        by_kind = {column_kind(str(name)): name for name in reversed(in_seconds)}
        own = {plain_name(str(name)): name for name in names}
        value = next((own[name] for name in (*self.form.value_names, "value") if name in own), None)
        return [by_kind.get("time"), by_kind.get("end"), by_kind.get("duration"), value]

    def _to_data_frame(self, table: LabelTable, values: Column) -> Any:
        rows = np.where(np.equal(table.confidences, None), -1, table.confidences).astype(int)  # type: ignore[call-overload]
        frame = self.given.reset_index(drop=True).reindex(rows).reset_index(drop=True)
        columns = table.times, table.ends, table.durations, values.tolist()
        for name, column in zip(self._column_names(), columns, strict=True):
            if name is not None:
                frame[name] = column
        return frame


def _read_key(text: Any) -> str:
    try:
        return parse_key(str(text))
    except ValueError as error:
        raise ValueError(f"{text!r:.30} {error}") from None
