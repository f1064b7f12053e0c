"""Convert notes and f0 contours to one form: notes, each a series of points in time and pitch.

Pitches are MIDI numbers. A contour is cut into notes where voicing starts and where it has moved
to another pitch. Rows without a usable pitch are skipped; the schema and sense checks report them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from muda2.arguments import is_number
from muda2.labels import LabelTable, kind_of
from muda2.labels.table import Column, as_column
from muda2.labels.values import field_of, hz_to_midi, pitches_in_hz

from .spectra import PARTIAL_HOP_S

PITCHED_NAMESPACES = ("note_hz", "note_midi", "pitch_contour", "pitch_hz", "pitch_midi")

_HEARD_S = 0.5  # only the start of a long note is measured, as its end may have died away
_GAP_S = 0.05
_NEW_NOTE_SEMITONES = 0.8
_SHORTEST_CONTOUR_NOTE_S = 0.06


@dataclass(frozen=True)
class Notes:
    """The onset and pitch of each note, and the time, pitch and note of each of their points."""

    onsets_s: np.ndarray
    pitches: np.ndarray
    point_times_s: np.ndarray
    point_pitches: np.ndarray
    point_notes: np.ndarray

    def shift(self, seconds: float = 0, semitones: float = 0) -> Notes:
        """Move every note later and higher."""
        return replace(
            self,
            onsets_s=self.onsets_s + seconds,
            pitches=self.pitches + semitones,
            point_times_s=self.point_times_s + seconds,
            point_pitches=self.point_pitches + semitones,
        )

    def select(self, kept: np.ndarray, kept_points: np.ndarray | bool = True) -> Notes:
        """Keep the notes of one mask and, of their points, those of another."""
        points = kept[self.point_notes] & kept_points
        renumbered = (np.cumsum(kept) - 1)[self.point_notes[points]]
        return Notes(
            self.onsets_s[kept],
            self.pitches[kept],
            self.point_times_s[points],
            self.point_pitches[points],
            renumbered,
        )


def to_notes(table: LabelTable) -> Notes:
    """Read the notes of a table in one of the `PITCHED_NAMESPACES`."""
    pitches, voices = midi_pitches(table), as_floats(field_of(table, "index", 0))
    rows = np.flatnonzero(np.isfinite(pitches + voices))
    if kind_of(table.namespace).name == "f0":
        rows = rows[voices[rows].argsort(kind="stable")]
        return _from_contour(table.times[rows], pitches[rows])
    times, pitches = table.times[rows], pitches[rows]
    heard_s = np.minimum(table.ends[rows] - times, _HEARD_S)
    counts = np.maximum(heard_s // PARTIAL_HOP_S, 1).astype(int)
    note = np.repeat(np.arange(len(times)), counts)
    step = np.arange(len(note)) - (np.cumsum(counts) - counts)[note]
    return Notes(times, pitches, times[note] + (step + 0.5) * PARTIAL_HOP_S, pitches[note], note)


def midi_pitches(table: LabelTable) -> np.ndarray:
    """Read each row's pitch as a MIDI number; NaN where it is unvoiced or malformed."""
    hz = pitches_in_hz(table, strict=False)
    # Rounding gives back a MIDI number such as 60.5 exactly, after its trip through Hz.
    return hz_to_midi(np.where(hz > 0, hz, np.nan)).round(10)


def as_floats(cells: Sequence[Any] | Column) -> np.ndarray:
    """Convert cells to floats, with NaN for each that is not a number."""
    if (column := as_column(cells)).dtype == object:
        return np.array([cell if is_number(cell) else np.nan for cell in column], float)
    return column.astype(float)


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
    is_heard = is_new_frame & (age_s < _HEARD_S)
    return Notes(onsets, means, times, pitches, note).select(lasts, is_heard)
