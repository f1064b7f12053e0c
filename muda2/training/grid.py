"""Frames in time. Frame i lies at i / rate, and a span covers the frames in [start, end).

Times within `SAME_TIME_S` of a frame are on it, so that 0.07 s is frame 7 at 100 Hz although
0.07 * 100 is a little over 7.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from muda2.labels.time_map import SAME_TIME_S, Times

Indices = NDArray[np.intp]


class Cells(NamedTuple):
    """Pairs of a row of an annotation and a frame that it marks."""

    rows: Indices
    frames: Indices


class Grid(NamedTuple):
    rate: float
    n_frames: int
    duration: float  # of the recording, which may end between two frames

    def covered(self, starts: Times, ends: Times) -> Cells:
        """Find the frames inside each span."""
        first = self._at_or_after(starts)
        counts = np.maximum(self._at_or_after(ends) - first, 0)
        rows = np.repeat(np.arange(len(starts)), counts)
        return Cells(rows, np.arange(len(rows)) + (first - np.cumsum(counts) + counts)[rows])

    def nearest(self, times: Times) -> Cells:
        """Find the frame nearest to each instant of the recording; of two as near, the later."""
        end = min(self.duration, self.n_frames / self.rate)
        rows = np.flatnonzero((times > -SAME_TIME_S) & (times < end - SAME_TIME_S))
        frames = np.floor((times[rows] + SAME_TIME_S) * self.rate + 0.5).astype(np.intp)
        return Cells(rows, np.minimum(frames, self.n_frames - 1))

    def _at_or_after(self, times: Times) -> Indices:
        # fmin puts a time that is NaN past the last frame.
        return np.fmin(frames_before(times, self.rate), self.n_frames).astype(np.intp)


def frames_before(times: Times, rate: float) -> Times:
    """Count the frames that lie before each time."""
    return np.maximum(np.ceil((times - SAME_TIME_S) * rate), 0)
