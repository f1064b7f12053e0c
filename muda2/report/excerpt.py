"""A window of a recording, with its labels in the few shapes that we draw and sound.

Times are seconds from the recording's start, and pitches are MIDI numbers. Notes, f0 and onsets
come from every annotation; chords, keys, segments and beats from the first of their kind, since
two opinions cannot share one lane. A value of the wrong type is left out.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import jams
import numpy as np

from muda2.core.distributions import is_number
from muda2.core.record import stored_record
from muda2.core.recording import Recording
from muda2.core.signal import checked_audio
from muda2.dsp import Samples
from muda2.errors import InputError, ParameterError
from muda2.labels.namespaces import SEGMENTS, TAGS

LANES = {
    "tags": TAGS,
    "segments": [*SEGMENTS, "multi_segment"],
    "key": ["key_mode"],
    "chords": ["chord", "chord_harte", "chord_roman"],
}
# An f0 line is broken where two points lie further apart than this.
_F0_GAP_S = 0.06


class Span(NamedTuple):
    start: float
    end: float
    value: Any


@dataclass(frozen=True)
class Excerpt:
    jam: jams.JAMS
    start: float
    end: float
    whole_s: float
    audio: tuple[Samples, int] | None  # of the window alone

    @classmethod
    def of(cls, jam: jams.JAMS, start: float = 0.0, duration: float | None = None) -> "Excerpt":
        """A window of a JAMS and of the audio packed in it, if there is any."""
        if not isinstance(jam, jams.JAMS):
            raise InputError(f"expected a jams.JAMS, not {type(jam).__name__}; use load_jam_audio")
        packed = stored_record(jam).get("_audio")
        audio = None if packed is None else checked_audio(packed, "the packed audio")
        whole_s = audio[0].shape[-1] / audio[1] if audio else labelled_s(jam)
        if not (is_number(start) and 0 <= start < whole_s):
            raise ParameterError(f"start must be from 0 to below {whole_s:.3f} s, not {start!r}")
        if duration is not None and not (is_number(duration) and duration > 0):
            raise ParameterError(f"duration must be more than 0 seconds, not {duration!r}")
        end = min(start + (duration or math.inf), whole_s)
        if audio:
            y, sr = audio
            audio = y[..., math.floor(start * sr) : math.ceil(end * sr)].copy(), sr
        return cls(jam, start, end, whole_s, audio)

    @property
    def duration(self) -> float:
        return self.end - self.start

    def lane(self, name: str) -> list[Span]:
        """The named spans of one of `LANES`. Tags of the same span are joined."""
        found = self._annotations(*LANES[name])
        spans = [
            s for a in found[: None if name == "tags" else 1] for s in named_spans(a, self.whole_s)
        ]
        joined = defaultdict(list)
        for start, end, value in filter(self._is_inside, spans):
            joined[start, end].append(value)
        return [Span(*span, ", ".join(values)) for span, values in joined.items()]

    @property
    def notes(self) -> list[Span]:
        return sorted(s for a in self.jam.annotations for s in notes_of(a) if self._is_inside(s))

    @property
    def f0_lines(self) -> list[np.ndarray]:
        """Each voiced stretch, as rows of time and pitch."""
        lines = []
        for annotation in self._annotations("pitch_contour", "pitch_hz", "pitch_midi"):
            contours = defaultdict(list)
            for row in self._rows(annotation):
                index, pitch = _f0_point(annotation.namespace, row.value)
                contours[index].append((row.time, pitch))
                if row.duration > _F0_GAP_S:  # a held pitch
                    held = np.arange(
                        max(row.time, self.start),
                        min(row.time + row.duration, self.end),
                        _F0_GAP_S / 2,
                    )
                    contours[index] += [(time, pitch) for time in held if time > row.time]
            for points in map(np.array, contours.values()):
                is_break = (np.diff(points[:, 0]) > _F0_GAP_S) | np.isnan(np.diff(points[:, 1]))
                lines += np.split(points, np.flatnonzero(is_break) + 1)
        return [line for line in lines if len(line) > 1]

    @property
    def beats(self) -> list[tuple[float, bool]]:
        """Each beat's time, and whether it starts a bar."""
        return [
            (row.time, _field(row.value, "position", row.value) == 1)
            for annotation in self._annotations("beat", "beat_position")[:1]
            for row in self._rows(annotation)
            if row.time >= self.start
        ]

    @property
    def onsets(self) -> list[float]:
        rows = (row for annotation in self._annotations("onset") for row in self._rows(annotation))
        return [row.time for row in rows if row.time >= self.start]

    def _annotations(self, *namespaces: str) -> list[jams.Annotation]:
        return [a for a in self.jam.annotations if a.namespace in namespaces and len(a.data)]

    def _rows(self, annotation: jams.Annotation) -> Iterator[jams.Observation]:
        return (
            r for r in annotation.data if r.time < self.end and r.time + r.duration >= self.start
        )

    def _is_inside(self, span: Span) -> bool:
        return span.start < self.end and span.end > self.start


def named_spans(annotation: jams.Annotation, whole_s: float) -> list[Span]:
    """Rows as spans with a name. Where none has a duration, each holds until the next."""
    rows = [row for row in annotation.data if _field(row.value, "level", 0) == 0]
    starts = np.array([row.time for row in rows])
    ends = starts + [row.duration for row in rows]
    if annotation.namespace in TAGS:
        ends[ends == 0] = whole_s
    elif (starts == ends).all():
        ends = np.append(starts, whole_s)[np.searchsorted(starts, starts, "right")]
    key = "chord" if annotation.namespace == "chord_roman" else "label"
    names = [str(_field(row.value, key, row.value)) for row in rows]
    return list(map(Span, starts.tolist(), ends.tolist(), names))


def notes_of(annotation: jams.Annotation) -> list[Span]:
    """The notes of an annotation; none unless it is of notes."""
    if annotation.namespace not in ("note_midi", "note_hz"):
        return []
    is_hz = annotation.namespace == "note_hz"
    notes = (Span(r.time, r.time + r.duration, _pitch(r.value, is_hz)) for r in annotation.data)
    return [note for note in notes if not math.isnan(note.value)]


def labelled_s(jam: jams.JAMS) -> float:
    return max(Recording.of_labels(jam).extent.duration, 1e-3)


def _field(value: Any, name: str, otherwise: Any) -> Any:
    return value.get(name, otherwise) if isinstance(value, dict) else otherwise


def _f0_point(namespace: str, value: Any) -> tuple[str, float]:
    """The contour that a point belongs to, and its pitch."""
    is_voiced = _field(value, "voiced", True)
    pitch = _pitch(_field(value, "frequency", value), is_hz=namespace != "pitch_midi")
    return str(_field(value, "index", 0)), pitch if is_voiced else math.nan


def _pitch(value: Any, is_hz: bool) -> float:
    """A MIDI number; NaN for what is unvoiced, or no pitch at all."""
    if not isinstance(value, Real) or not float(value) > 0:
        return math.nan
    pitch = 69 + 12 * math.log2(float(value) / 440) if is_hz else float(value)
    return pitch if 0 < pitch < 140 else math.nan
