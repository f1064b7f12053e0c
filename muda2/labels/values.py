"""What labels mean: their pitch, their place in a bar, their text and the time that they cover.

Published files break their schemas, so a value may have any type. Each reader here either gives
the plain meaning or raises a `LabelError`; null is no value, and needs no moving.
"""

import math
import re
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from muda2.errors import LabelError
from muda2.labels import spelling
from muda2.labels.retime import holds_change_points, next_changes
from muda2.labels.rules import kind_of
from muda2.labels.table import Column, LabelTable, as_column
from muda2.labels.time_map import Times

MAX_BEATS_IN_BAR = 32

_NUMBER = re.compile(r"(?i)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(hz|bpm)?\s*")
_SIGN = r"(?:[#b♯♭]|[ _-]?(?:sharp|flat))?"
_QUALITY = r"(?:maj|min|dim|aug|sus|hdim|[ia]e?o[nl]ian|dorian|phrygian|(?:mixo)?lydian|locrian)"
# A lone letter, or one with a number or a prime, is a section; and Cb is a double bass.
_PITCH_IN_TEXT = re.compile(
    rf"^[A-G]{_SIGN}(?::(?:[\d(]|(?i:{_QUALITY}))|m\d*(?:b5)?(?:/.*)?$)"
    rf"|^[A-Ga-g]{_SIGN}[ _:-]?(?i:{_QUALITY}(?:or)?)\d*(?:/.*)?$"
    rf"|(?<![A-Za-z])[A-G]{_SIGN}[ _-](?i:major|minor)(?![A-Za-z])"
    r"|^(?:[A-G](?:[#♯♭]|[ _-]?(?:sharp|flat))|[ABDEG]b)-?\d?$"
    rf"|^(?i:key)(?: of |\W+|_)[A-G]{_SIGN}m?$"
    r"|^[\d.]+ ?(?i:hz)$"
)
_TEMPO_IN_TEXT = re.compile(r"(?i)\d[ _-]?bpm(?![a-z])|(?<![a-z])(?:bpm|tempo)[ _:=-]*\d|♩ ?=")


def read_number(value: Any, unit: str = "") -> float:
    """Read a number, which may be text, with or without its `unit` ("hz" or "bpm")."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return value if type(value) is int else float(value)
    match = _NUMBER.fullmatch(value) if isinstance(value, str) else None
    if match and (match[2] or unit).lower() == unit:
        return int(match[1]) if match[1].lstrip("+-").isdigit() else float(match[1])
    raise LabelError(f"the value {value!r:.60} cannot be read as a number")


def read_midi(value: Any) -> float:
    """Read a MIDI number, which may be a note's name."""
    return spelling.parse_note(value) if spelling.is_note_name(value) else read_number(value)


def read_hz(value: Any) -> float:
    """Read a frequency, which may be a note's name."""
    if spelling.is_note_name(value):
        return midi_to_hz(spelling.parse_note(value))
    return read_number(value, "hz")


def midi_to_hz(notes: Any) -> Any:
    return 440 * 2 ** ((notes - 69) / 12)


def hz_to_midi(hz: Any) -> Any:
    return 69 + 12 * np.log2(hz / 440)


def read_text(value: Any) -> str:
    """Get the text of a tag or a segment; a scaper event or a multi_segment has it as ``label``."""
    return str(value.get("label") if isinstance(value, dict) else value).strip()


def tag_key(value: Any) -> str:
    """Reduce a tag to what its different spellings share."""
    return read_text(value).casefold()


def names_pitch(text: str) -> bool:
    """Tell whether free text, such as a tag, names a chord, a key or a note."""
    return bool(_PITCH_IN_TEXT.search(text))


def names_tempo(text: str) -> bool:
    """Tell whether free text, such as a tag, states a tempo."""
    return bool(_TEMPO_IN_TEXT.search(text))


def field_of(table: LabelTable, name: str, default: Any = None) -> Column:
    """Get one field of values that are objects. A plain value is itself, or else the `default`."""
    if table.values.dtype.names:
        return table.values[name]
    if table.values.dtype != object:
        return table.values if default is None else np.full(len(table), default)
    return as_column(
        [
            v.get(name, default) if isinstance(v, dict) else v if default is None else default
            for v in table.values
        ]
    )


def pitches_in_hz(table: LabelTable, *, strict: bool = True) -> Times:
    """Read the pitch of each note or f0 point; 0 where it is unvoiced or null.

    Unless `strict`, it is also 0 where the value cannot be read.
    """
    is_midi = table.namespace.endswith("_midi")
    pitches = _numbers(field_of(table, "frequency"), read_midi if is_midi else read_hz, strict)
    if is_midi:
        is_voiced = pitches > 0 if table.namespace == "pitch_midi" else pitches >= 0
        pitches = np.where(is_voiced, midi_to_hz(np.minimum(pitches, 1000)), 0)
    is_voiced = field_of(table, "voiced", True).astype(bool)
    return np.where(is_voiced & np.isfinite(pitches) & (pitches > 0), pitches, 0.0)


def beat_positions(table: LabelTable, *, strict: bool = True) -> Times:
    """Read each beat's place in its bar, from 1; NaN where it has none.

    Unless `strict`, all are NaN where the values are of another kind, such as a count of beats.
    """
    positions = _numbers(field_of(table, "position"), read_number, strict)
    odd = positions[(positions % 1 > 0) | (positions > MAX_BEATS_IN_BAR)]
    if strict and len(odd):
        raise LabelError(
            f"the beat value {odd[0]:g} is no place in a bar, so the downbeats cannot be read; "
            "number the beats of each bar from 1, or leave their values null"
        )
    return np.where((positions > 0) & (not len(odd)), positions, np.nan)


def meant_ends(table: LabelTable, duration: float) -> Times:
    """Find where each row ends, given what a duration of 0 means for its kind of label."""
    kind = kind_of(table.namespace)
    if kind.instant_below_s == math.inf:
        return table.times
    if holds_change_points(table, kind):
        return next_changes(table, duration)
    return np.where(table.ends == 0, duration, table.ends) if kind.whole_track else table.ends


def _numbers(values: Column, read: Callable[[Any], float], strict: bool) -> Times:
    def number(value: Any) -> float:
        try:
            return math.nan if value is None else float(read(value))
        except OverflowError:  # A whole number can be too large for a float.
            return math.inf
        except LabelError:
            if strict:
                raise
            return math.nan

    return (
        values.astype(float) if values.dtype != object else np.fromiter(map(number, values), float)
    )
