"""Labels as people hold them outside JAMS, turned into an annotation and back into the same form.

A row's number travels through the recipe as its confidence, so that a DataFrame's other columns
can follow their rows.
"""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import jams
import numpy as np
import pandas as pd

from muda2.core.matching import lengths_differ
from muda2.errors import InputError
from muda2.files.jams_faults import annotation_faults
from muda2.files.label_files.keys import parse_key
from muda2.files.label_files.table import plain_name
from muda2.labels.bulk import observations
from muda2.labels.track import Track


class Form(NamedTuple):
    namespace: str
    is_span: bool
    value_names: tuple[str, ...]  # what a DataFrame may call the column of values
    is_text: bool = False
    needs_value: bool = True

    @property
    def described(self) -> str:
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
_STARTS = ("start", "time", "onset", "start_time")
_ENDS = ("end", "offset", "end_time")
# Other columns of these names, with or without a unit, hold what a recipe changes.
_MOVING = re.compile(
    r"(start|end|time|onset|offset|dur|duration|length|frame|sample|tempo|bpm|pitch|midi|note|hz|"
    r"freq|frequency|f0|octave|chord|root|bass|key|tonic|voiced|voicing)"
    r"(time|s|sec|seconds|ms|samples?|frames?|hz|midi|note|pitch|name|number|class|on|off|flag)?"
)
_HIGHEST_NOTE = 127


@dataclass(frozen=True)
class PlainLabels:
    """What was `given` for the keyword `name`."""

    name: str
    given: Any

    @property
    def form(self) -> Form:
        return FORMS[self.name]

    def annotation(self, duration: float) -> jams.Annotation:
        try:
            starts, ends, values = self._columns()
            starts, ends = np.asarray(starts, float), np.asarray(ends, float)
            is_numeric = self.form.needs_value and not self.form.is_text
            if is_numeric and np.asarray(values).dtype.kind not in "iu":
                values = np.asarray(values, float)
                values = np.where(np.isnan(values), 0, values) if self.name == "f0" else values
            values = np.asarray(values, object).tolist()
            if self.name == "key":
                values = [_key(str(value)) for value in values]
            rows = list(zip(starts.tolist(), (ends - starts).tolist(), values, strict=True))
        except (ValueError, TypeError, IndexError) as error:
            raise InputError(
                f"{self.name} must be rows of {self.form.described} ({error!s:.100})"
            ) from None
        self._check(starts, ends, values, duration)
        annotation = jams.Annotation(self.form.namespace)
        annotation.data = observations((*row, 1.0) for row in rows)
        if faults := annotation_faults(annotation):
            raise InputError(f"{self.name}: {faults[0].message:.200}")
        annotation.data = observations((*row, number) for number, row in enumerate(rows))
        return annotation

    def restored(self, track: Track) -> Any:
        """The rows of a deformed track, in the form that was given."""
        given, values = self.given, list(track.values)
        if self.name == "f0" and np.isnan(np.asarray(self._columns()[2], float)).any():
            values = [hz or np.nan for hz in values]  # unvoiced as pyin has it
        if self._is_one_value:
            return values[0]
        if isinstance(given, pd.DataFrame):
            return self._restored_table(track, values)
        times = np.stack([track.times, track.ends][: 1 + self.form.is_span], axis=1)
        if self._is_pair:
            column = values if self.form.is_text else np.array(values)
            return times if self.form.is_span else times[:, 0], column
        if np.ndim(given) == 1 and not self.form.needs_value:
            return times[:, 0]
        if self.form.is_text or any(isinstance(value, str) for value in values):
            return [(*time, value) for time, value in zip(times.tolist(), values, strict=True)]
        return np.column_stack([times, np.array(values, float)])

    @property
    def _is_one_value(self) -> bool:
        return self.name in ("key", "tempo") and np.isscalar(self.given)

    @property
    def _is_pair(self) -> bool:
        """As mir_eval has them: ``(intervals, values)`` or ``(times, values)``."""
        if not isinstance(self.given, tuple) or len(self.given) != 2:
            return False
        first = self.given[0]
        return np.ndim(first) == 2 if self.form.is_span else isinstance(first, np.ndarray | list)

    def _columns(self) -> tuple[Any, Any, Any]:
        """The starts, the ends and the values."""
        n_times = 1 + self.form.is_span
        if self._is_one_value:
            return [0.0], [0.0], [self.given]
        if isinstance(self.given, pd.DataFrame):
            return self._table_columns()
        if self._is_pair:
            times, values = np.asarray(self.given[0], float), self.given[1]
            times = times.reshape(len(times), n_times)
            return times[:, 0], times[:, -1], values
        rows = np.asarray(self.given, object)
        if rows.ndim == 1 and not (len(rows) and self.form.needs_value):
            return rows, rows, [None] * len(rows)
        if rows.shape[1:] != (n_times + 1,):
            raise ValueError(f"it has the shape {rows.shape}")
        return rows[:, 0], rows[:, n_times - 1], rows[:, -1]

    def _table_columns(self) -> tuple[Any, Any, Any]:
        table = self.given
        start, end, length, value = self._column_names()
        lacks_end = self.form.is_span and end is None and length is None
        lacks_value = value is None and self.form.needs_value
        if start is None or lacks_end or lacks_value or table.columns.has_duplicates:
            raise ValueError(f"its columns are {', '.join(map(str, table.columns))}")
        for name in table.columns.difference([start, end, length, value], sort=False):
            if _MOVING.fullmatch(plain_name(str(name))):
                raise ValueError(f"its column {name!r} would no longer be true; drop it")
        ends = table[end] if end else table[start] + (table[length] if length else 0)
        return table[start], ends, table[value] if value else [None] * len(table)

    def _column_names(self) -> list[Any]:
        """The DataFrame's names for the start, end, duration and value, or None for each."""
        own = {_plain(name): name for name in self.given.columns}
        return [
            next((own[name] for name in names if name in own), None)
            for names in (_STARTS, _ENDS, ("duration",), (*self.form.value_names, "value"))
        ]

    def _restored_table(self, track: Track, values: list[Any]) -> pd.DataFrame:
        numbers = [-1 if number is None else number for number in track.confidences]
        table = self.given.reset_index(drop=True).reindex(numbers).reset_index(drop=True)
        columns = track.times, track.ends, track.durations, values
        for name, column in zip(self._column_names(), columns, strict=True):
            if name is not None:
                table[name] = column
        return table

    def _check(self, starts: np.ndarray, ends: np.ndarray, values: list, duration: float) -> None:
        if not len(starts):
            return
        if not np.isfinite(ends - starts).all() or starts.min() < 0 or (ends < starts).any():
            problem = f"times must be 0 or more, and no end before its start: {self.form.described}"
        elif ends.max() > duration and lengths_differ(ends.max(), duration):
            problem = f"they run to {ends.max():g} in {duration:.3f} s of audio; give seconds"
        elif self.name == "notes" and max(values) > _HIGHEST_NOTE:
            problem = f"{max(values):g} is no MIDI note; give frequencies as notes_hz"
        else:
            return
        raise InputError(f"{self.name}: {problem}")


def _key(text: str) -> str:
    try:
        return parse_key(text, {})
    except ValueError as error:
        raise ValueError(f"{text!r:.30} {error}") from None


def _plain(column: Any) -> str:
    return str(column).strip().lower()
