"""A window of a recording, with its labels in the few forms that we draw and sonify.

Times are seconds from the recording's start, and pitches are MIDI numbers. Notes, f0 and onsets
come from every annotation; chords, keys, segments and beats from the first of their kind, since
two opinions cannot share one lane, and the whole song's come before a stem's. Malformed values are
left out.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from muda2.arguments import is_number
from muda2.dsp import Samples
from muda2.errors import ParameterError
from muda2.labels import LabelTable
from muda2.labels.namespaces import SEGMENTS, TAGS
from muda2.labels.values import beat_positions, field_of, meant_ends, read_text
from muda2.model import Recording, Signal
from muda2.validation.audio_lookup import FoundAudio
from muda2.validation.notes import as_floats, midi_pitches

LANES = {
    "tags": TAGS,
    "segments": [*SEGMENTS, "multi_segment"],
    "key": ["key_mode"],
    "chords": ["chord", "chord_harte", "chord_roman"],
}
# An f0 line is broken where two points lie further apart than this.
_F0_GAP_S = 0.06
_HIGHEST_PITCH = 140


class TimedLabel(NamedTuple):
    start: float
    end: float
    value: Any


@dataclass(frozen=True)
class Excerpt:
    labels: list[LabelTable]  # of the whole recording, without empty tables
    start: float
    end: float
    whole_s: float
    audio: tuple[Samples, int] | None  # of the window alone
    stems: Mapping[str, Samples] = field(default_factory=dict)  # likewise

    @classmethod
    def cut(
        cls, recording: Recording, start: float = 0.0, duration: float | None = None
    ) -> Excerpt:
        """Cut a window out of a recording, which need not have audio."""
        whole_s, sr, audio = max(recording.shape.duration, 1e-3), recording.shape.sr, None
        if not (is_number(start) and 0 <= start < whole_s):
            raise ParameterError(f"start must be from 0 to below {whole_s:.3f} s, not {start!r}")
        if duration is not None and not (is_number(duration) and duration > 0):
            raise ParameterError(f"duration must be more than 0 seconds, not {duration!r}")
        end = min(start + (duration or math.inf), whole_s)
        first = min(math.floor(start * sr), recording.shape.n_samples - 1)
        window = np.s_[..., first : math.ceil(end * sr)]
        if recording.mixture.has_samples:
            audio = recording.mixture.y[window].copy(), sr
        stems = {name: signal.y[window].copy() for name, signal in recording.stems.items()}
        labels = sorted(filter(len, recording.labels), key=lambda table: bool(stem_of(table)))
        return cls(labels, start, end, whole_s, audio, stems)

    def of_stem(self, stem: str) -> Excerpt:
        """Give one stem's audio and its own labels; for "", the labels of the whole song."""
        labels = [table for table in self.labels if stem_of(table).casefold() == stem.casefold()]
        audio = (self.stems[stem], self.audio[1]) if self.audio and stem in self.stems else None
        return replace(self, labels=labels, audio=audio, stems={})

    @property
    def duration(self) -> float:
        return self.end - self.start

    def lane(self, name: str) -> list[TimedLabel]:
        """List the labels of one of the `LANES`. Tags of the same interval are joined."""
        tables = [table for table in self.labels if table.namespace in LANES[name]]
        joined = defaultdict(list)
        for table in tables if name == "tags" else tables[:1]:
            owner = f" ({stem})" if (stem := stem_of(table)) else ""
            for start, end, text in filter(self._is_inside, text_labels(table, self.whole_s)):
                joined[start, end].append(text + owner)
        return [TimedLabel(*interval, ", ".join(texts)) for interval, texts in joined.items()]

    @property
    def notes(self) -> list[TimedLabel]:
        return sorted(n for table in self.labels for n in note_labels(table) if self._is_inside(n))

    @property
    def f0_lines(self) -> list[np.ndarray]:
        """Each voiced stretch, as rows of time and pitch."""
        lines = []
        for table in self._rows_inside("pitch_contour", "pitch_hz", "pitch_midi"):
            voices = np.nan_to_num(as_floats(field_of(table, "index", 0)))
            rows = voices.argsort(kind="stable")
            rows = rows.repeat(1 + (table.durations[rows] > _F0_GAP_S))  # A held pitch has an end.
            is_end = np.diff(rows, prepend=-1) == 0
            times = np.where(is_end, table.ends[rows].clip(max=self.end), table.times[rows])
            pitches = _drawable_pitches(table)[rows]
            is_break = (np.diff(times) > _F0_GAP_S) & ~is_end[1:]
            is_break |= np.isnan(np.diff(pitches)) | (np.diff(voices[rows]) != 0)
            lines += np.split(np.c_[times, pitches], np.flatnonzero(is_break) + 1)
        return [line for line in lines if len(line) > 1 and not np.isnan(line[0, 1])]

    @property
    def beats(self) -> list[tuple[float, bool]]:
        """Each beat's time, and whether it starts a bar."""
        return [
            (time, position == 1)
            for table in self._rows_inside("beat", "beat_position")[:1]
            for time, position in zip(table.times, beat_positions(table, strict=False), strict=True)
            if time >= self.start
        ]

    @property
    def onsets(self) -> list[float]:
        return [t for table in self._rows_inside("onset") for t in table.times if t >= self.start]

    def _rows_inside(self, *namespaces: str) -> list[LabelTable]:
        tables = (table for table in self.labels if table.namespace in namespaces)
        return [
            table.take((table.times < self.end) & (table.ends >= self.start)) for table in tables
        ]

    def _is_inside(self, label: TimedLabel) -> bool:
        return label.start < self.end and label.end > self.start


def with_samples(labels: Recording, audio: FoundAudio) -> Recording:
    """Give labels audio to be shown with, whether or not it is the audio that they describe."""
    stems = {name: Signal.from_samples(y, audio.sr) for name, y in audio.stems.items()}
    return replace(labels, mixture=Signal.from_samples(audio.mixture, audio.sr), stems=stems)


def stem_of(table: LabelTable) -> str:
    """Name the stem that a table says it belongs to, or give "" for the whole song."""
    return stem if isinstance(stem := table.marks.get("stem"), str) else ""


def text_labels(table: LabelTable, whole_s: float) -> list[TimedLabel]:
    """List the rows of a table with their values as text; of a hierarchy, only the top level."""
    table = table.take(field_of(table, "level", 0) == 0)
    values = field_of(table, "chord") if table.namespace == "chord_roman" else table.values
    ends = meant_ends(table, whole_s).tolist()
    return list(map(TimedLabel, table.times.tolist(), ends, map(read_text, values), strict=True))


def note_labels(table: LabelTable) -> list[TimedLabel]:
    """List the notes of a table; there are none unless it is of notes."""
    if table.namespace not in ("note_midi", "note_hz"):
        return []
    rows = np.c_[table.times, table.ends, _drawable_pitches(table)].tolist()
    return [TimedLabel(*row) for row in rows if not math.isnan(row[2])]


def _drawable_pitches(table: LabelTable) -> np.ndarray:
    pitches = midi_pitches(table)
    return np.where((pitches > 0) & (pitches < _HIGHEST_PITCH), pitches, np.nan)
