"""Where the rows of a table land under a time map and around silence.

Windows are half-open in the direction of the output, so an instant on a cut belongs to one side.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from muda2.labels.time_map import SAME_TIME_S, Passage, Span, TimeMap, Times


class Placement(NamedTuple):
    """For each row of the output: the source's row that it comes from, and where it now lies."""

    rows: NDArray[np.intp]
    starts: Times
    ends: Times
    skipped: Times  # output seconds lost from the row's beginning
    is_cut_short: NDArray[np.bool_]

    @classmethod
    def unmoved(cls, starts: Times, ends: Times) -> Placement:
        n = len(starts)
        return cls(np.arange(n), starts, ends, np.zeros(n), np.zeros(n, bool))

    def take(self, chosen: NDArray) -> Placement:
        return Placement(*[column[chosen] for column in self])

    def through(self, passage: Passage) -> Placement:
        """Map the rows through a passage that plays them forwards."""
        starts = passage(self.starts)
        ends = starts if self.ends is self.starts else passage(self.ends)
        if np.count_nonzero(skipped := self.skipped):
            skipped = starts - passage(self.starts - skipped)
        return Placement(self.rows, starts, ends, skipped, self.is_cut_short)


def join(parts: Sequence[Placement]) -> Placement:
    parts = [part for part in parts if len(part.rows)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    return Placement(*map(np.concatenate, zip(*parts, strict=True)))


def clip(placed: Placement, window: Span, instant_below_s: float = 0.0) -> Placement:
    """Keep the parts of the rows that lie inside the window."""
    low, high = window
    if (low == -np.inf and high == np.inf) or not len(placed.rows):
        return placed
    starts, ends = placed.starts, placed.ends
    inside = starts < high - SAME_TIME_S
    if low > -np.inf:
        is_late_enough = starts >= low - SAME_TIME_S
        if instant_below_s < np.inf:
            is_late_enough |= (ends > low + SAME_TIME_S) & (ends - starts >= instant_below_s)
        inside &= is_late_enough
    kept = placed.take(inside.nonzero()[0])
    if not len(kept.rows):
        return kept
    starts = np.maximum(kept.starts, low)
    ends = np.minimum(np.maximum(kept.ends, starts), high)
    is_cut_short = kept.is_cut_short | (kept.ends > high + SAME_TIME_S)
    return Placement(kept.rows, starts, ends, kept.skipped + starts - kept.starts, is_cut_short)


def through_cuts(
    placed: Placement, time_map: TimeMap, source_duration: float, instant_below_s: float
) -> Placement:
    """Place the part of each row that each passage of the map plays."""
    parts = []
    for passage, window in zip(time_map.passages, time_map.windows(source_duration), strict=True):
        if not passage.is_reversed:
            parts.append(clip(placed, window, instant_below_s).through(passage))
            continue
        # Negated, time runs as it will be heard, which closes the window at its other end.
        heard = placed._replace(starts=-placed.ends, ends=-placed.starts)
        heard = clip(heard, (-window[1], -window[0]), instant_below_s)
        starts, ends = (np.maximum(passage(-times), 0) for times in (heard.starts, heard.ends))
        parts.append(heard._replace(starts=starts, ends=ends))
    return join(parts)


def merge_spans(spans: Sequence[Span]) -> list[Span]:
    """Merge spans into sorted ones that do not touch."""
    union: list[Span] = []
    for start, end in sorted(spans):
        if union and start <= union[-1][1] + SAME_TIME_S:
            union[-1] = (union[-1][0], max(end, union[-1][1]))
        elif end > start:
            union.append((start, end))
    return union


def within(times: Times, spans: Sequence[Span]) -> NDArray[np.bool_]:
    """Tell which times lie in one of the sorted, disjoint spans."""
    return np.array(spans).ravel().searchsorted(times + SAME_TIME_S, "right") % 2 == 1


def outside_silence(
    placed: Placement, silence: Sequence[Span], instant_below_s: float
) -> Placement:
    """Keep the parts of the rows that lie outside the silence."""
    edges = [-np.inf, *chain.from_iterable(silence), np.inf]
    windows = zip(edges[::2], edges[1::2], strict=True)
    return join([clip(placed, window, instant_below_s) for window in windows])


def touching(starts: Times, ends: Times) -> Times:
    """Move each end that meets one of the sorted starts, within rounding, onto that start."""
    nearest = starts[starts[:-1].searchsorted(ends - SAME_TIME_S)]
    return np.where((np.abs(nearest - ends) <= SAME_TIME_S) & (nearest > starts), nearest, ends)


def exact_durations(starts: Times, ends: Times) -> tuple[Times, Times]:
    """Find starts and durations whose sums are exactly the ends, so that rows still touch.

    ``start + (end - start)`` can miss `end` by one bit, and mir_eval rejects such an overlap. It
    only misses an end whose last bit is set, so there we clear that bit in every time.
    """
    durations = ends - starts
    if ends is starts or not np.count_nonzero(starts + durations != ends):
        return starts, durations
    starts, ends = ((times.view(np.int64) & ~1).view(np.float64) for times in (starts, ends))
    return starts, ends - starts
