"""Note names, MIDI numbers and hertz. C4 is 60, and A4 is 440 Hz. ``A4+25`` adds cents."""

import math
import re

_NOTE = re.compile(r"([A-Ga-g])([#♯b♭]{0,2})(-?\d)([-+]\d\d?)?")
_NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")


def is_note_name(text: str) -> bool:
    return bool(_NOTE.fullmatch(text))


def parse_note(text: str) -> float:
    match = _NOTE.fullmatch(text)
    if not match:
        raise ValueError("is not a note name, such as C#4, as the first row's is")
    letter, signs, octave, cents = match.groups()
    sharps = sum(1 if sign in "#♯" else -1 for sign in signs)
    number = 12 * (int(octave) + 1) + _NAMES.index(letter.upper()) + sharps
    return number + int(cents) / 100 if cents else number


def note_name(number: float) -> str:
    nearest = round(number)
    cents = round(100 * (number - nearest))
    return f"{_NAMES[nearest % 12]}{nearest // 12 - 1}" + (f"{cents:+d}" if cents else "")


def midi_to_hz(number: float) -> float:
    return 440 * 2 ** ((number - 69) / 12)


def hz_to_midi(hz: float) -> float:
    return 69 + 12 * math.log2(hz / 440)
