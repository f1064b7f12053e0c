"""Find each label's place in a vocabulary; -1 where it has none. Spelling makes no difference."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import mir_eval.chord
import numpy as np
from numpy.typing import NDArray

from muda2.errors import InputError, ParameterError
from muda2.files.label_files.keys import parse_key
from muda2.training.grid import Indices

NO_CLASS = -1
_ROOTS = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
CHORD_VOCABULARIES = {
    name: ("N", *(f"{root}:{quality}" for quality in qualities for root in _ROOTS))
    for name, qualities in {
        "majmin": ("maj", "min"),
        "sevenths": ("maj", "min", "7", "maj7", "min7"),
    }.items()
}
# mir_eval compares triads on the notes up to the fifth.
_FIFTH = 7


class _Chord(NamedTuple):
    root: int
    notes: frozenset[int]  # semitones above the root
    bass: int

    @property
    def triad(self) -> tuple[int, frozenset[int]]:
        return self.root, frozenset(note for note in self.notes if note <= _FIFTH)


def listed(vocabulary: Any) -> tuple[Any, ...]:
    """The classes of a vocabulary, which must have an order that every process agrees on."""
    is_ordered = isinstance(vocabulary, Iterable) and not isinstance(
        vocabulary, str | set | frozenset | Mapping
    )
    if not is_ordered or not (classes := tuple(vocabulary)):
        raise ParameterError(f"vocabulary must be a list of classes, not {vocabulary!r:.60}")
    return classes


def classes_of(values: Sequence[Any], vocabulary: Any, key: Callable[[Any], Hashable]) -> Indices:
    """The class of each value: the one with the same `key`."""
    places: dict[Hashable, int] = {}
    for place, name in enumerate(listed(vocabulary)):
        if places.setdefault(key(name), place) != place:
            raise ParameterError(f"the vocabulary has {name!r:.60} twice; keep one")
    return np.array([places.get(key(value), NO_CLASS) for value in values], np.intp)


def key_identity(key: Any) -> Hashable:
    """The same for ``A#:major``, ``Bb major`` and ``Bb``."""
    with suppress(ValueError):
        key = parse_key(str(key), {})
    if not (parts := re.fullmatch(r"([A-G][b#]*)(?::(\w+))?", str(key))):
        return str(key)
    return mir_eval.chord.pitch_class_to_semitone(parts[1]), (parts[2] or "major").lower()


def chroma_of(labels: Sequence[Any]) -> NDArray[np.float32]:
    """The pitch classes of each chord, from C; none for ``N`` and ``X``."""
    chroma = np.zeros((len(labels), 12), np.float32)
    for row, label in enumerate(labels):
        if chord := _encoded(str(label)):
            chroma[row, [(chord.root + note) % 12 for note in chord.notes]] = 1
    return chroma


def chord_classes(labels: Sequence[Any], vocabulary: Any) -> Indices:
    """The class of each chord: of those with its triad and no note that it lacks, the fullest."""
    if isinstance(vocabulary, str) and vocabulary not in CHORD_VOCABULARIES:
        raise ParameterError(
            f"no chord vocabulary is named {vocabulary!r:.60}; give a list of chords, or one of "
            f"{', '.join(CHORD_VOCABULARIES)}"
        )
    names = CHORD_VOCABULARIES[vocabulary] if isinstance(vocabulary, str) else listed(vocabulary)
    names = tuple(map(str, names))
    return np.array([_chord_class(str(label), names) for label in labels], np.intp)


@lru_cache(maxsize=4096)
def _chord_class(label: str, names: tuple[str, ...]) -> int:
    classes = [_encoded(name) for name in names]
    other = classes.index(None) if None in classes else NO_CLASS
    if (chord := _encoded(label)) is None:
        return other
    fits = [
        (-len(entry.notes), entry.bass != chord.bass, place)
        for place, entry in enumerate(classes)
        if entry and entry.triad == chord.triad and entry.notes <= chord.notes
        if entry.bass in (0, chord.bass)
    ]
    return min(fits)[-1] if fits else other


@lru_cache(maxsize=4096)
def _encoded(label: str) -> _Chord | None:
    """None for ``X``, the chord that nobody could name."""
    if label == mir_eval.chord.X_CHORD:
        return None
    try:
        root, bitmap, bass = mir_eval.chord.encode(label)
    except mir_eval.chord.InvalidChordException:
        raise InputError(
            f"{label!r:.60} is not a chord; write it like C:maj, Bb:min7 or N"
        ) from None
    return _Chord(root, frozenset(np.flatnonzero(bitmap).tolist()), max(bass, 0))
