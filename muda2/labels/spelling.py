"""Read the names of notes, keys and chords, and spell them anew when they are transposed.

A note is a place on the line of fifths (F -1, C 0, G 1, ... F# 6), and an interval is a number of
fifths: D up to E and Gb up to Ab are both 2. Twelve fifths apart lie the spellings of one sound.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from muda2.errors import LabelError

_LETTERS = "FCGDAEB"
_ACCIDENTALS = {"#": 7, "♯": 7, "b": -7, "♭": -7}
# Where a mode's key signature lies, in fifths from that of the major key on its tonic.
_MODES = {"major": 0, "ionian": 0, "lydian": 1, "mixolydian": -1, "dorian": -2, "minor": -3}
_MODES |= {"aeolian": -3, "phrygian": -4, "locrian": -5}
_MODE_NAMES = {name: mode for mode in _MODES for name in (mode, mode[:3])} | {"m": "minor"}
_NOTE = r"[A-G][#b♯♭]*"
# Harte's syntax, and the lead-sheet forms that break it but leave no doubt: Cmaj7, F#m, C/E.
_SYMBOL = re.compile(
    rf"(?P<root>{_NOTE})(?P<rest>$|[:/(\s+\d].*?|(?:maj|min|dim|aug|sus|add|[mM](?![a-z])).*?)"
    rf"(?:(?<=/)(?P<bass>{_NOTE}))?"
)
_NOTE_WITH_OCTAVE = re.compile(r"([A-Ga-g])([#♯b♭]{0,2})(-?\d)([-+]\d\d?)?")
# What corpora write where no chord or key sounds, or none is known; and a bare scale degree.
_NO_PITCH = re.compile(
    r"(?i:\W*(?:[nxz]|n[./]?[ac]|no[ _-]?(?:chord|key)|none|null|nan|other|pause|rest|sil|"
    r"silence|start|end|unknown)?\W*)|[b#]?(?:[IV]+|[iv]+)(?:[\d:/°ø+].*)?"
)
# Harte's syntax alone, with the qualities of jams' namespace ``chord``.
_DEGREE = r"(?:b*|#*)(?:1[0-3]|[1-9])"
_DEGREES = rf"\(\*?{_DEGREE}(?:,\*?{_DEGREE})*\)"
_QUALITY = r"(?:maj|min)(?:6|7|9|11|13)?|(?:dim|aug)7?|hdim7|minmaj7|sus[24]|1[13]?|[579]"
_CHORD = re.compile(
    rf"[NX]|[A-G](?:b*|#*)(?::(?:(?:{_QUALITY})(?:{_DEGREES})?|{_DEGREES}))?(?:/{_DEGREE})?"
)
# Keys as people type them: D minor, F#:major, B♭m, E flat major, Key Bb.
_SIGN = r"[#♯b♭]|[ _-]?(?:sharp|flat)"
_GAP = r"[\s:,;|_-]*"
_KEY = re.compile(
    rf"(?i)(?P<before>(?:key{_GAP})?)(?P<letter>[a-g])(?P<sign>{_SIGN})?"
    rf"(?P<after>{_GAP}(?P<mode>[a-z]*))"
)
UNKNOWN_KEYS = ("x", "?", "-", "unknown", "n/a")
_NO_KEY = ("n", "silence", "none", "no key", "atonal", *UNKNOWN_KEYS)
_SHORT_NAME = re.compile(rf"[A-G](?:{_SIGN})?(?::\S+|[ _-]?[mM]?\d?)")
# Roots are spelled within this many fifths of the key's own major tonic: bV to #II.
_IN_KEY = range(-6, 10)


class Interval(NamedTuple):
    fifths: int
    signature: int | None = None  # of the key that it leads to, in sharps


def _place(note: str) -> int:
    return _LETTERS.index(note[0]) - 1 + sum(_ACCIDENTALS[sign] for sign in note[1:])


def _sharps(place: int) -> int:
    return (place + 1) // 7


def _name(place: int) -> str:
    while abs(_sharps(place)) > 1:
        place += -12 if place > 0 else 12
    return _LETTERS[(place + 1) % 7] + {-1: "b", 0: "", 1: "#"}[_sharps(place)]


@lru_cache(maxsize=4096)
def _root_and_signature(symbol: str) -> tuple[int, int] | None:
    """Read a chord's or key's root, and the signature of the key that it suggests."""
    match = _SYMBOL.fullmatch(symbol)
    if not match:
        return None
    root, quality = _place(match["root"]), match["rest"].lstrip(": \t")
    is_minor = re.match(r"min|dim|hdim|m(?!aj)", quality)
    return root, root + _MODES.get(quality.lower(), _MODES["minor"] if is_minor else 0)


def _spellings(steps: int) -> range:
    """List the intervals, in fifths, that all sound as this many semitones."""
    return range(7 * steps % 12 - 24, 24, 12)


def interval_for_key(key: Any, steps: int) -> Interval | None:
    """Choose the interval to the key with the fewest accidentals, and flats in a tie."""
    parsed = _root_and_signature(key) if isinstance(key, str) else None
    if parsed is None:
        return None
    root, signature = parsed
    fifths = min(
        _spellings(steps),
        key=lambda fifths: (abs(_sharps(root + fifths)) > 1, abs(signature + fifths)),
    )
    return Interval(fifths, signature + fifths)


def semitones_to_key(key: Any, target: Any) -> int | None:
    """Find the smallest shift from a key to another, or to its relative where the modes differ."""
    found = [_root_and_signature(each) if isinstance(each, str) else None for each in (key, target)]
    if found[0] is None or found[1] is None:
        return None
    return (7 * (found[1][1] - found[0][1]) + 6) % 12 - 6


def interval_for_chords(chords: Iterable[Any], steps: int) -> Interval:
    """Choose the interval that leaves these chords with the fewest accidentals."""
    counts = Counter(chord for chord in chords if isinstance(chord, str))
    weighted = [(*root, n) for chord, n in counts.items() if (root := _root_and_signature(chord))]

    def accidentals(fifths: int) -> tuple[int, ...]:
        written = sum(count * len(_name(root + fifths)) for root, _, count in weighted)
        implied = sum(count * abs(signature + fifths) for _, signature, count in weighted)
        return written, implied, abs(fifths)

    return Interval(min(_spellings(steps), key=accidentals))


def diatonic_steps(fifths: int, steps: int) -> int:
    """Count the lines and spaces of the staff that an interval of `steps` semitones spans."""
    return 4 * fifths + 7 * (steps - 7 * fifths) // 12


def transpose_all(symbols: Sequence[Any], intervals: Sequence[Interval]) -> list[Any]:
    """Move each note, key or chord by its interval. Null, `N`, `X` and their like stay."""
    if odd := set(map(type, symbols)) - {str, np.str_, type(None)}:
        value = next(symbol for symbol in symbols if type(symbol) in odd)
        raise LabelError(f"the value {value!r:.60} cannot be read as a chord, a key or a note")
    return list(map(transpose, symbols, intervals, strict=True))


@lru_cache(maxsize=4096)
def transpose(symbol: str | None, interval: Interval) -> str | None:
    """Move one note, key or chord by an interval."""

    def move(note: str) -> str:
        place = _place(note) + interval.fifths
        # A source may spell against its own key: GuitarSet has D#:maj in Eb:major.
        while interval.signature is not None and place - interval.signature not in _IN_KEY:
            place += -12 if place > interval.signature else 12
        return _name(place)

    if symbol is None or _NO_PITCH.fullmatch(symbol):
        return symbol
    if not (match := _SYMBOL.fullmatch(symbol.strip())):
        raise LabelError(f"the label {symbol!r:.60} cannot be read as a chord, a key or a note")
    return move(match["root"]) + match["rest"] + (move(match["bass"]) if match["bass"] else "")


def is_note_name(value: Any) -> bool:
    """Tell whether a value is a note with its octave, such as ``C#4``; ``A4+25`` adds cents."""
    return isinstance(value, str) and bool(_NOTE_WITH_OCTAVE.fullmatch(value))


def parse_note(name: str) -> float:
    """Convert a note's name to its MIDI number. C4 is 60."""
    if not (match := _NOTE_WITH_OCTAVE.fullmatch(name)):
        raise ValueError("is not a note name, such as C#4")
    letter, signs, octave, cents = match.groups()
    sharps = sum(_ACCIDENTALS[sign] for sign in signs) // 7
    number = 12 * (int(octave) + 1) + 7 * _place(letter.upper()) % 12 + sharps
    return number + int(cents) / 100 if cents else number


def format_note(number: float) -> str:
    """Convert a MIDI number to a note's name, with sharps, and with cents if it has any."""
    nearest = round(number)
    cents = round(100 * (number - nearest))
    name = _name((7 * nearest + 1) % 12 - 1)
    return f"{name}{nearest // 12 - 1}" + (f"{cents:+d}" if cents else "")


def is_chord(text: str) -> bool:
    """Tell whether text is a chord in Harte's syntax, such as ``Bb:min7/b3``, ``N`` or ``X``."""
    return bool(_CHORD.fullmatch(text))


def may_name_pitch(text: str) -> bool:
    """Tell whether text is a short name, such as ``A``, ``Cb`` or ``C4``, that may be a pitch."""
    return bool(_SHORT_NAME.fullmatch(text))


def replace_root(text: str, placeholder: str) -> str:
    """Replace the root that a chord or key in JAMS form starts with, if it has one."""
    return re.sub(r"^[A-G][b#]*", placeholder, text)


def parse_key(text: str, style: dict[str, str] | None = None) -> str:
    """Convert a key as people type it to JAMS form: ``D minor`` is ``D:minor``.

    How it was typed is noted in `style`, for `format_key`. A ValueError says what is wrong with it.
    """
    style = {} if style is None else style
    if text.lower() in _NO_KEY:
        style["N"] = text
        return "N"
    match = _KEY.fullmatch(text)
    if not match or (match["mode"] and match["mode"].lower() not in _MODE_NAMES):
        raise ValueError("is not a key; write it as in 'D minor', 'F#:major' or 'Bbm'")
    mode = "major" if match["mode"] == "M" else _MODE_NAMES.get(match["mode"].lower(), "")
    if not mode and match["letter"].islower():
        raise ValueError("may be a major or a minor key; add the mode")
    sign = (match["sign"] or "").lower().strip(" _-")
    tonic = match["letter"].upper() + ("#" if sign in ("#", "♯", "sharp") else "b" if sign else "")
    style.update({"before": match["before"], f":{mode}": match["after"]})
    return f"{tonic}:{mode}" if mode else tonic


def format_key(key: str, style: dict[str, str]) -> str:
    """Write a key in JAMS form in the `style` that `parse_key` has noted."""
    if key == "N":
        return style.get("N", "N")
    tonic, colon, mode = key.partition(":")
    return style.get("before", "") + tonic + style.get(f":{mode}", colon + mode)


def key_identity(key: Any) -> Hashable:
    """Reduce a key to its tonic's pitch class and its mode, which ``A#:major`` and ``Bb`` share.

    Anything that is no key stands for itself, as text.
    """
    text = str(key)
    with suppress(ValueError):
        text = parse_key(text)
    match = re.fullmatch(rf"({_NOTE})(?::(\w+))?", text)
    return (7 * _place(match[1]) % 12, (match[2] or "major").lower()) if match else text
