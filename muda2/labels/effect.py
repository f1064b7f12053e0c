"""What a deformer declares about its change to the audio: all that a label rule may know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from muda2.labels.time_map import SAME_TIME_S, Span, TimeMap, Times


@dataclass(frozen=True)
class PitchCurve:
    """A pitch interval that varies.

    Parameters
    ----------
    times, semitones
        Increasing times in the source, and the interval at each. It is linear between them.

    Examples
    --------
    >>> Effect(semitones=PitchCurve(np.array([0, 4]), np.array([0, 2]))).mean_semitones(4)
    1.0
    """

    times: Times
    semitones: Times

    def mean(self, starts: Times, ends: Times) -> Times:
        """Average the interval over each span; for an instant, give its own."""
        means = np.interp(starts, self.times, self.semitones)
        lasts = ends - starts > 1e3 * SAME_TIME_S
        starts, ends = starts[lasts], ends[lasts]
        if len(starts):
            means[lasts] = (self._area(ends) - self._area(starts)) / (ends - starts)
        return means

    def _area(self, until: Times) -> Times:
        times, semitones = np.asarray(self.times), np.asarray(self.semitones)
        areas = np.append(0, np.cumsum(np.diff(times) * (semitones[1:] + semitones[:-1]) / 2))
        knot = np.maximum(np.searchsorted(times, until, "right") - 1, 0)
        height = (semitones[knot] + np.interp(until, times, semitones)) / 2
        return areas[knot] + (until - times[knot]) * height


class MixShare(NamedTuple):
    """Whose labels these are in a mix, and that recording's share of the level."""

    source: str
    weight: float


@dataclass(frozen=True)
class Effect:
    """How a deformation moves what is heard. The default moves nothing.

    Parameters
    ----------
    time_map
        Where each moment of the source lands.
    semitones
        The pitch interval: a number, or a `PitchCurve`.
    silenced
        ``(start, end)`` spans of the output, in seconds, that are masked.
    added
        `jams.Annotation` objects for what was mixed in, timed as the output is.
    share
        In a mix of recordings, what to mark the input's own annotations with.

    Examples
    --------
    >>> Effect(TimeMap.stretch(2), semitones=12).shifts_pitch  # a tape at twice its speed
    True
    """

    time_map: TimeMap | None = None
    semitones: float | PitchCurve = 0.0
    silenced: Sequence[Span] = ()
    added: Sequence[Any] = ()
    share: MixShare | None = None

    @property
    def shifts_pitch(self) -> bool:
        return isinstance(self.semitones, PitchCurve) or self.semitones != 0

    @property
    def moves_labels(self) -> bool:
        moves = self.time_map or self.shifts_pitch or len(self.silenced)
        return bool(moves or len(self.added) or self.share)

    def mean_semitones(self, duration: float) -> float:
        """Average the interval over a source of this length."""
        if isinstance(self.semitones, PitchCurve):
            return float(self.semitones.mean(np.zeros(1), np.array([duration]))[0])
        return float(self.semitones)
