"""Where each moment of a source lands in an output. Times are seconds."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from muda2.errors import ParameterError

Times = NDArray[np.float64]
Span = tuple[float, float]

# Two times this close differ by rounding alone.
SAME_TIME_S = 1e-9


@dataclass(frozen=True)
class Passage:
    """Pieces that follow each other with no jump: a monotone piecewise-linear map."""

    source: Times  # increasing
    output: Times  # decreasing where the passage is played backwards

    @property
    def is_reversed(self) -> bool:
        return bool(self.output[0] > self.output[-1])

    @property
    def inverse(self) -> Passage:
        order = slice(None, None, -1 if self.is_reversed else 1)
        return Passage(self.output[order], self.source[order])

    def __call__(self, times: Any) -> Any:
        """Map a time or an array of times, extending the end pieces."""
        if len(self.source) == 2:
            source, source_end, output, output_end = self._line
        else:
            piece = np.searchsorted(self.source[1:-1], times, "right")
            source, source_end = self.source[piece], self.source[piece + 1]
            output, output_end = self.output[piece], self.output[piece + 1]
        return output + (times - source) * (output_end - output) / (source_end - source)

    @cached_property
    def _line(self) -> list[Any]:
        return [*self.source.tolist(), *self.output.tolist()]

    def stretch(self, times: Times) -> Times:
        """Compute the output seconds per source second at these source times."""
        slopes = np.abs(np.diff(self.output) / np.diff(self.source))
        return slopes[np.searchsorted(self.source[1:-1], times, "right")]


class TimeMap:
    """A list of pieces, each taking a span of the source to a span of the output.

    Source that no piece takes is cut, and output that no piece fills is silence.

    Parameters
    ----------
    pieces
        ``(source_start, source_end, output_start, output_end)`` in the order of the output. A
        piece whose source runs backwards is reversed.
    duration
        The output's length; by default it ends with the last piece.
    extend
        The last piece runs on to the end of the source, however long that is.

    Examples
    --------
    >>> TimeMap([(0, 2, 0, 2), (0, 2, 2, 4)]).duration  # two seconds, played twice
    4.0
    """

    def __init__(
        self, pieces: ArrayLike, duration: float | None = None, *, extend: bool = False
    ) -> None:
        self.pieces = np.array(pieces, dtype=float)
        if self.pieces.ndim != 2 or self.pieces.shape[1] != 4 or not np.isfinite(self.pieces).all():
            raise ParameterError(
                "a TimeMap needs pieces of four finite numbers: "
                "(source_start, source_end, output_start, output_end)"
            )
        source_start, source_end, start, end = self.pieces.T
        self.duration = float(end[-1] if duration is None else duration)
        self.extend = extend
        gaps = np.concatenate([start, [self.duration]]) - np.concatenate([[0.0], end])
        is_empty = (source_start == source_end) | (end <= start)
        if np.count_nonzero(is_empty) or np.count_nonzero(gaps < -SAME_TIME_S):
            raise ParameterError(
                "a TimeMap's pieces must have a length and lie in order within the output"
            )
        self.padding: list[Span] = [
            (float(end[i - 1]) if i else 0.0, float(start[i]) if i < len(start) else self.duration)
            for i in (gaps > SAME_TIME_S).nonzero()[0]
        ]
        forward = source_end > source_start
        jumps = np.abs(source_start[1:] - source_end[:-1]) + gaps[1:-1] > SAME_TIME_S
        breaks = (jumps | (forward[1:] != forward[:-1])).nonzero()[0] + 1
        self.passages = [_passage(self.pieces[a:b]) for a, b in pairwise([0, *breaks, len(start)])]

    @classmethod
    def stretch(cls, rate: float) -> TimeMap:
        """Play everything `rate` times as fast."""
        return cls([(0, rate, 0, 1)], extend=True)

    @classmethod
    def warp(cls, source_times: ArrayLike, output_times: ArrayLike) -> TimeMap:
        """Take each source time to its output time, in straight lines."""
        source, output = np.asarray(source_times), np.asarray(output_times)
        return cls(np.stack([source[:-1], source[1:], output[:-1], output[1:]], 1), extend=True)

    @classmethod
    def window(cls, start: float, end: float) -> TimeMap:
        """Keep only the source from `start` to `end`."""
        return cls([(start, end, 0, end - start)])

    def output_length(self, source_length: float, sr: float = 1) -> float:
        """Compute the output's length from the source's, both in units of ``1 / sr``."""
        if not self.extend:
            return self.duration * sr
        source_start, source_end, start, end = self.pieces[-1].tolist()
        rest = source_length - source_start * sr
        return start * sr + rest * (end - start) / (source_end - source_start)

    def windows(self, source_duration: float) -> list[Span]:
        """List the span of the source that each passage keeps; an end with no cut is infinite."""
        windows = [
            (
                -np.inf if passage.source[0] <= 0 else float(passage.source[0]),
                float(passage.source[-1]),
            )
            for passage in self.passages
        ]
        start, end = windows[-1]
        takes_everything = start < 0 and end >= source_duration - SAME_TIME_S
        if (self.extend or takes_everything) and not self.passages[-1].is_reversed:
            windows[-1] = (start, np.inf)
        return windows

    def image(self, start: float, end: float, source_duration: float) -> Span | None:
        """Find the first and last moment at which a span of the source is heard, if it is."""
        times = [
            max(0.0, float(passage(time)))
            for passage, (low, high) in zip(
                self.passages, self.windows(source_duration), strict=True
            )
            if start < high - SAME_TIME_S and (end > low + SAME_TIME_S or start >= low)
            for time in (max(start, low), min(end, high))
        ]
        return (min(times), max(times)) if times else None

    def __repr__(self) -> str:
        return f"TimeMap({self.pieces.tolist()}, {self.duration}, extend={self.extend})"


def _passage(pieces: Times) -> Passage:
    source, output = np.concatenate([pieces[:, ::2], pieces[-1:, 1::2]]).T.copy()
    return (
        Passage(source, output) if source[0] < source[-1] else Passage(source[::-1], output[::-1])
    )
