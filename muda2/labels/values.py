"""Read a label's value: as a number, a note or free text that names a pitch or a tempo.

Published files break their schemas, so a value may have any type. Each reader here either gives
the plain meaning or raises a `LabelError`; null is no value, and needs no moving.
"""

import math
import re
from numbers import Real
from typing import Any

from muda2.errors import LabelError
from muda2.labels import spelling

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


def number(value: Any, unit: str = "") -> float:
    """Read a number, which may be text, with or without its `unit` ("hz" or "bpm")."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return value if type(value) is int else float(value)
    match = _NUMBER.fullmatch(value) if isinstance(value, str) else None
    if match and (match[2] or unit).lower() == unit:
        return int(match[1]) if match[1].lstrip("+-").isdigit() else float(match[1])
    raise LabelError(f"the value {value!r:.60} cannot be read as a number")


def midi_number(value: Any) -> float:
    """Read a MIDI number, which may be a note's name."""
    return spelling.parse_note(value) if spelling.is_note_name(value) else number(value)


def hertz(value: Any) -> float:
    """Read a frequency, which may be a note's name."""
    if spelling.is_note_name(value):
        return midi_to_hz(spelling.parse_note(value))
    return number(value, "hz")


def midi_to_hz(note: float) -> float:
    return 440 * 2 ** ((note - 69) / 12)


def hz_to_midi(hz: float) -> float:
    return 69 + 12 * math.log2(hz / 440)


def text_of(value: Any) -> str:
    """Get the text of a tag or a segment; a scaper event or a multi_segment has it as ``label``."""
    return str(value.get("label") if isinstance(value, dict) else value).strip()


def names_pitch(text: str) -> bool:
    """Tell whether free text, such as a tag, names a chord, a key or a note."""
    return bool(_PITCH_IN_TEXT.search(text))


def names_tempo(text: str) -> bool:
    """Tell whether free text, such as a tag, states a tempo."""
    return bool(_TEMPO_IN_TEXT.search(text))
