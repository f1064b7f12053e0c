"""Find each label's place in a vocabulary; -1 where it has none. Spelling makes no difference."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import mir_eval.chord
import numpy as np
from numpy.typing import NDArray

from muda2.errors import InputError, ParameterError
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


def check_vocabulary(vocabulary: Any) -> tuple[Any, ...]:
    """List the classes of a vocabulary, which must have an order that every process agrees on."""
    is_ordered = isinstance(vocabulary, Iterable) and not isinstance(
        vocabulary, str | set | frozenset | Mapping
    )
    if not is_ordered or not (classes := tuple(vocabulary)):
        raise ParameterError(f"vocabulary must be a list of classes, not {vocabulary!r:.60}")
    return classes


def classes_of(values: Iterable[Any], vocabulary: Any, key: Callable[[Any], Hashable]) -> Indices:
    """Find the class of each value: the one with the same `key`."""
    places: dict[Hashable, int] = {}
    for place, name in enumerate(check_vocabulary(vocabulary)):
        if places.setdefault(key(name), place) != place:
            raise ParameterError(f"the vocabulary has {name!r:.60} twice; keep one")
    return np.array([places.get(key(value), NO_CLASS) for value in values], np.intp)


def chroma_of(labels: Sequence[Any]) -> NDArray[np.float32]:
    """Mark the pitch classes of each chord, from C; none for ``N`` and ``X``."""
    chroma = np.zeros((len(labels), 12), np.float32)
    for row, label in enumerate(labels):
        if chord := _encode(str(label)):
            chroma[row, [(chord.root + note) % 12 for note in chord.notes]] = 1
    return chroma


def chord_classes(labels: Sequence[Any], vocabulary: Any) -> Indices:
    """Find each chord's class: the fullest that has its triad and no note that it lacks."""
    if isinstance(vocabulary, str) and vocabulary not in CHORD_VOCABULARIES:
        raise ParameterError(
            f"no chord vocabulary is named {vocabulary!r:.60}; give a list of chords, or one of "
            f"{', '.join(CHORD_VOCABULARIES)}"
        )
    names = (
        CHORD_VOCABULARIES[vocabulary]
        if isinstance(vocabulary, str)
        else check_vocabulary(vocabulary)
    )
    names = tuple(map(str, names))
    return np.array([_chord_class(str(label), names) for label in labels], np.intp)


@lru_cache(maxsize=4096)
def _chord_class(label: str, names: tuple[str, ...]) -> int:
    classes = [_encode(name) for name in names]
    other = classes.index(None) if None in classes else NO_CLASS
    if (chord := _encode(label)) is None:
        return other
    fits = [
        (-len(entry.notes), entry.bass != chord.bass, place)
        for place, entry in enumerate(classes)
        if entry and entry.triad == chord.triad and entry.notes <= chord.notes
        if entry.bass in (0, chord.bass)
    ]
    return min(fits)[-1] if fits else other


@lru_cache(maxsize=4096)
def _encode(label: str) -> _Chord | None:
    """Read a chord; None for ``X``, the one that nobody could name."""
    if label == mir_eval.chord.X_CHORD:
        return None
    try:
        root, bitmap, bass = mir_eval.chord.encode(label)
    except mir_eval.chord.InvalidChordException:
        raise InputError(
            f"{label!r:.60} is not a chord; write it like C:maj, Bb:min7 or N"
        ) from None
    return _Chord(root, frozenset(np.flatnonzero(bitmap).tolist()), max(bass, 0))
