"""Notes and f0 contours in one form: notes, and the points in time and pitch that make them up.

A contour is cut into notes where voicing starts and where it has moved to another pitch. Rows
that hold no usable pitch are passed over here; the schema and sense checks report them.
"""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import jams
import numpy as np

from .spectra import PARTIAL_HOP_S, hz_to_midi

NOTE_NAMESPACES = frozenset({"note_hz", "note_midi"})
CONTOUR_NAMESPACES = frozenset({"pitch_contour", "pitch_hz", "pitch_midi"})

_HEARD_S = 0.5  # of a long note only the start is heard: its end may have died away
_GAP_S = 0.05
_HIGHEST_VALUE = 1e5
_LATEST_S = 1e7
_NEW_NOTE_SEMITONES = 0.8
_SHORTEST_CONTOUR_NOTE_S = 0.06


@dataclass(frozen=True)
class Notes:
    """Per note its onset and pitch; per point its time, pitch and note, in the notes' order."""

    onsets_s: np.ndarray
    pitches: np.ndarray
    point_times_s: np.ndarray
    point_pitches: np.ndarray
    point_notes: np.ndarray

    def moved(self, seconds: float = 0, semitones: float = 0) -> "Notes":
        return replace(
            self,
            onsets_s=self.onsets_s + seconds,
            pitches=self.pitches + semitones,
            point_times_s=self.point_times_s + seconds,
            point_pitches=self.point_pitches + semitones,
        )

    def only(self, kept: np.ndarray, kept_points: np.ndarray | bool = True) -> "Notes":
        points = kept[self.point_notes] & kept_points
        renumbered = (np.cumsum(kept) - 1)[self.point_notes[points]]
        return Notes(
            self.onsets_s[kept],
            self.pitches[kept],
            self.point_times_s[points],
            self.point_pitches[points],
            renumbered,
        )


def spans_of(annotation: jams.Annotation) -> list[tuple[float, float, Any]]:
    """The (start, end, value) of each row whose times could lie in a recording."""
    rows = ((_number(time), _number(length), value) for time, length, value, _ in annotation.data)
    return [
        (time, time + length, value)
        for time, length, value in rows
        if abs(time) < _LATEST_S and 0 <= length < _LATEST_S
    ]


def notes_of(annotation: jams.Annotation) -> Notes:
    """The notes of an annotation in one of the note or contour namespaces."""
    rows = [
        (start, end - start, *_pitch_and_voice(value)) for start, end, value in spans_of(annotation)
    ]
    table = np.array(rows, float).reshape(-1, 4)
    table = table[
        np.isfinite(table).all(axis=1) & (table[:, 2] > 0) & (table[:, 2] < _HIGHEST_VALUE)
    ]
    times, durations, pitches, voices = table.T
    if not annotation.namespace.endswith("midi"):
        pitches = hz_to_midi(pitches)
    if annotation.namespace in CONTOUR_NAMESPACES:
        order = np.lexsort((times, voices))
        return _from_contour(times[order], pitches[order])
    counts = np.maximum(np.minimum(durations, _HEARD_S) // PARTIAL_HOP_S, 1).astype(int)
    note = np.repeat(np.arange(len(times)), counts)
    step = np.arange(len(note)) - (np.cumsum(counts) - counts)[note]
    return Notes(times, pitches, times[note] + (step + 0.5) * PARTIAL_HOP_S, pitches[note], note)


def _number(value: Any) -> float:
    if type(value) is float:
        return value
    is_real = isinstance(value, Real)
    return float(value) if is_real and abs(value) < 2**63 else np.nan


def _pitch_and_voice(value: Any) -> tuple[float, float]:
    if not isinstance(value, dict):
        return _number(value), 0
    pitch = value.get("frequency") if value.get("voiced", True) else None
    return _number(pitch), _number(value.get("index", 0))


def _from_contour(times: np.ndarray, pitches: np.ndarray) -> Notes:
    note = np.empty(len(times), int)
    starts: list[int] = []
    previous_s, mean_pitch = -np.inf, 0.0
    for i, (time, pitch) in enumerate(zip(times.tolist(), pitches.tolist(), strict=True)):
        if not 0 <= time - previous_s <= _GAP_S or abs(pitch - mean_pitch) > _NEW_NOTE_SEMITONES:
            starts.append(i)
        mean_pitch += (pitch - mean_pitch) / (i - starts[-1] + 1)
        note[i], previous_s = len(starts) - 1, time
    onsets = times[starts]
    age_s = times - onsets[note]
    lasts = np.bincount(note, age_s >= _SHORTEST_CONTOUR_NOTE_S) > 0
    is_new_frame = np.diff(age_s // PARTIAL_HOP_S, prepend=-1) != 0
    means = np.bincount(note, pitches) / np.bincount(note)
    return Notes(onsets, means, times, pitches, note).only(lasts, is_new_frame & (age_s < _HEARD_S))
