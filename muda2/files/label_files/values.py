"""Turn a table's value cells into the values of a namespace, and back."""

import re
from typing import Any

import numpy as np
import orjson

from muda2.files.label_files.cells import Column, number_text
from muda2.files.label_files.layout import F0_NAMESPACES
from muda2.files.spreadsheet import from_text
from muda2.labels.spelling import format_key, format_note, is_note_name, parse_key, parse_note
from muda2.labels.values import hz_to_midi, midi_to_hz

_BAR_AND_BEAT = re.compile(r"(\d{1,9})[.:,](\d{1,3})")
_HIGHEST_MIDI = 128
_LOWEST_HZ = 8  # MIDI note 0
# Tables do not give the note value of a beat, which the namespace requires.
_BEAT_UNITS = 4
_LONGEST_BAR = 16  # beats, unless the count is seen to start again
_MOST_OFFBEATS = 0.8  # Sixteenths are three rows of four; more are times, or bars and beats.


def read_values(
    namespace: str, column: Column, bars: Column | None, spelling: dict[str, str]
) -> list:
    """The values of a column. How they were typed is noted in `spelling`, for `value_text`."""
    if namespace == "key_mode":
        return column.parsed(lambda cell: parse_key(cell, spelling))
    if namespace.startswith("chord"):
        return column.parsed(lambda cell: cell.replace("♯", "#").replace("♭", "b"))
    if namespace == "beat":
        return _beats(column)
    if namespace == "beat_position":
        return _beat_positions(column, bars)
    if namespace == "tempo":
        return column.numbers("a tempo").tolist()
    if namespace.startswith(("note_", *F0_NAMESPACES)):
        return _pitches(namespace, column, spelling)
    return column.parsed(lambda cell: from_text(cell) or (None if namespace == "onset" else ""))


def value_text(namespace: str, value: Any, spelling: dict[str, str]) -> str:
    """A value as one cell."""
    if value is None:
        return ""
    if isinstance(value, str):
        return format_key(value, spelling) if namespace == "key_mode" else value
    if isinstance(value, int | float | np.number):
        if "notes" not in spelling:
            return number_text(value if isinstance(value, int) else float(value))
        pitch = float(value)
        return format_note(hz_to_midi(pitch) if namespace == "note_hz" else pitch)
    if isinstance(value, dict) and namespace == "pitch_contour" and "frequency" in value:
        hz = float(value["frequency"] or 0)
        return number_text(hz if value.get("voiced", True) else -abs(hz))
    if isinstance(value, dict) and "measure" in value and value.get("position") in range(1000):
        return f"{value['measure']}.{int(value['position'])}"
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _whole_where_possible(numbers: np.ndarray) -> list:
    return [None if n != n else int(n) if n.is_integer() else n for n in numbers.tolist()]


def _beats(column: Column) -> list:
    positions = column.numbers("a beat's number in its bar", optional=True)
    _refuse_other_counts(positions, column)
    return _whole_where_possible(positions)


def _refuse_other_counts(positions: np.ndarray, column: Column) -> None:
    """Refuse positions that do not count each bar's beats from 1, as their downbeats are wrong."""
    known = positions[~np.isnan(positions)]
    if 1 in known and np.isin(known, (0, 1)).all():  # These mark the downbeats alone.
        return
    steps = np.diff(positions, prepend=np.nan)
    restarts = steps < 0
    is_fraction, is_high = positions % 1 > 0, positions > _LONGEST_BAR
    fix = "number each bar's beats from 1, or read the times alone with beat:time"
    if is_fraction.sum() > _MOST_OFFBEATS * len(known) or is_high.any() or not restarts.any():
        column.refuse(
            is_fraction,
            "is not a whole beat; for bar.beat use the layout 'bar-beats', and for a bar and a "
            f"fraction of it, as in Dagstuhl ChoirSet, {fix}",
        )
    if restarts.any():
        wrong = restarts & (is_high | (positions < 1))
        wrong &= 2 * wrong.sum() > restarts.sum()  # A few may mark beats outside any bar.
    else:
        wrong = is_high | (steps == 0)
    column.refuse(
        wrong, f"is a code as in RWC, a bar number or a count from 0, not a beat in its bar; {fix}"
    )


def _bar_and_beat(cell: str) -> tuple[int, int]:
    match = _BAR_AND_BEAT.fullmatch(cell)
    if not match:
        raise ValueError("is not bar.beat, as in 12.3; correct it, or use the layout 'beats'")
    return int(match[1]), int(match[2])


def _beat_positions(column: Column, bars: Column | None) -> list[dict]:
    if bars:
        numbers = bars.numbers("a bar number"), column.numbers("a beat's number in its bar")
        pairs = list(zip(*map(_whole_where_possible, numbers), strict=True))
    else:
        pairs = column.parsed(_bar_and_beat)
    _refuse_other_counts(np.array([beat for _, beat in pairs], float), column)
    lengths: dict[int, int] = {}
    for bar, beat in pairs:
        lengths[bar] = max(lengths.get(bar, 1), int(beat))
    if len(lengths) > 1:  # The labels may stop within the last bar.
        before, last = sorted(lengths)[-2:]
        lengths[last] = max(lengths[last], lengths[before])
    return [
        {"position": beat, "measure": bar, "num_beats": lengths[bar], "beat_units": _BEAT_UNITS}
        for bar, beat in pairs
    ]


def _pitches(namespace: str, column: Column, spelling: dict[str, str]) -> list:
    is_note = namespace.startswith("note_")
    if is_note and column.cells and is_note_name(column.cells[0]):
        spelling["notes"] = "names"
        is_other = ~np.array(column.parsed(is_note_name))
        column.refuse(is_other, "is not a note name, such as C#4, as the first row's is")
        numbers = column.parsed(parse_note)
        return list(map(midi_to_hz, numbers)) if namespace == "note_hz" else numbers
    pitches = np.nan_to_num(column.numbers("a pitch", optional=not is_note))
    if namespace.endswith("_midi"):
        column.refuse(pitches > _HIGHEST_MIDI, "is no MIDI note; for hertz use note_hz or pitch_hz")
        if is_note:
            column.refuse(pitches < 0, "is no MIDI note; remove the row")
            return _whole_where_possible(pitches)
        return np.maximum(pitches, 0).tolist()  # A negative number would be shifted like a pitch.
    is_low = (pitches > 0) & (pitches < _LOWEST_HZ)
    if is_note or pitches.max(initial=0) < _LOWEST_HZ:  # An f0 may be interpolated toward 0.
        column.refuse(is_low, "is too low for a pitch in hertz; check the layout's columns")
    if namespace == "pitch_contour":
        return [{"index": 0, "frequency": abs(hz), "voiced": hz > 0} for hz in pitches.tolist()]
    return pitches.tolist()
