"""Lay one song's beats on another's: beat on beat and, where both know them, bar on bar."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from muda2.labels.table import LabelTable
from muda2.labels.time_map import Times
from muda2.labels.values import beat_positions

# A beat this many times longer or shorter than its neighbours is a pause or a cut.
_IRREGULAR = 1.8
_NEIGHBOURS = 4
# A jump comes this share of a beat early, so that a hit ahead of the beat is not cut in two.
_LEAD = 1 / 8
_SHORTEST_S = 1e-3


@dataclass(frozen=True)
class BeatGrid:
    """Each beat's start, length, and place in its bar from 0. Without bars, all places are 0."""

    starts: Times
    lengths: Times  # its neighbours', where it is not followed by a regular beat
    is_regular: NDArray[np.bool_]
    places: NDArray[np.int64]

    @classmethod
    def of(cls, table: LabelTable) -> BeatGrid | None:
        """Read a table of beats, if it has two or more."""
        is_distinct = np.diff(table.times, prepend=-np.inf) > _SHORTEST_S
        starts = table.times[is_distinct]
        if len(starts) < 2:
            return None
        gaps = np.diff(starts)
        around = np.pad(gaps, (_NEIGHBOURS, _NEIGHBOURS + 1), "symmetric")
        usual = np.median(np.lib.stride_tricks.sliding_window_view(around, 2 * _NEIGHBOURS + 1), 1)
        is_regular = np.append(np.abs(np.log(gaps / usual[:-1])) < np.log(_IRREGULAR), False)
        lengths = np.where(is_regular, np.append(gaps, 0), usual)
        places = _places(beat_positions(table, strict=False)[is_distinct])
        return cls(starts, lengths, is_regular, places)

    @property
    def period(self) -> float:
        return float(np.median(self.lengths))

    @property
    def metre(self) -> int:
        """The usual number of beats in a bar."""
        bars = np.diff(np.flatnonzero(self.places == 0))
        return int(np.bincount(bars).argmax()) if len(bars) else int(self.places.max()) + 1

    def halved(self) -> BeatGrid:
        """Split each beat in two, and so each bar."""
        starts = np.stack([self.starts, self.starts + self.lengths / 2], 1).ravel()
        is_regular = np.stack([np.ones_like(self.is_regular), self.is_regular], 1).ravel()
        places = np.stack([2 * self.places, 2 * self.places + 1], 1).ravel() % self.metre
        is_heard = starts < np.append(starts[1:], np.inf)  # A cut may come before the half.
        lengths = np.repeat(self.lengths / 2, 2)
        return BeatGrid(starts[is_heard], lengths[is_heard], is_regular[is_heard], places[is_heard])

    def from_the_start(self) -> BeatGrid:
        """Add the beat before the first, if the recording starts within it, as an excerpt does."""
        if not 0 < self.starts[0] < self.lengths[0]:
            return self
        return BeatGrid(
            np.append(self.starts[0] - self.lengths[0], self.starts),
            np.append(self.lengths[0], self.lengths),
            np.append(True, self.is_regular),
            np.append((self.places[0] or self.metre) - 1, self.places),
        )

    def without_bars(self) -> BeatGrid:
        return BeatGrid(self.starts, self.lengths, self.is_regular, np.zeros_like(self.places))

    def whole_bars(self) -> list[range]:
        """List the beats of each bar that runs regularly from its downbeat to the next."""
        bars = pairwise(np.flatnonzero(self.places == 0).tolist())
        return [range(start, end) for start, end in bars if self.is_regular[start:end].all()]


def match_beats(
    ours: BeatGrid, theirs: BeatGrid, duration: float, start: float
) -> list[list[float]]:
    """Compute the pieces of a `TimeMap` from their song to ours, which lasts `duration`.

    Theirs plays at the half, same or double tempo that is nearest. It starts at the downbeat that
    lies the share `start` of the way through it, and loops. Where ours has no beats, it is silent.
    """
    if not (ours.places.any() and theirs.places.any() and theirs.whole_bars()):
        ours, theirs = ours.without_bars(), theirs.without_bars()
    downbeats, octaves = theirs.starts[theirs.places == 0], np.log2(ours.period / theirs.period)
    if octaves > 0.5:
        ours = ours.halved()
    elif octaves < -0.5:
        theirs = theirs.halved()
    if not (bars := theirs.whole_bars()):
        return []
    ours = ours.from_the_start()
    places = ours.places
    numbers = np.cumsum(places == 0) - 1  # of our bars; a pickup is -1
    entries = [i for i, bar in enumerate(bars) if theirs.starts[bar[0]] in downbeats] or [0]
    unlooped = [i for i in entries if i + numbers[-1] < len(bars)] or entries
    first = unlooped[int(start * len(unlooped))]
    chosen = (bars[(first + number) % len(bars)] for number in numbers)
    # A shorter bar repeats its last beat, and a longer one is cut.
    beats = np.array(
        [bar[min(place, len(bar) - 1)] for bar, place in zip(chosen, places, strict=True)]
    )
    return _pieces(ours, theirs, beats, duration)


def _pieces(
    ours: BeatGrid, theirs: BeatGrid, beats: NDArray[np.int64], duration: float
) -> list[list[float]]:
    """Stretch their beat ``beats[i]`` over our beat i, as one piece of a `TimeMap` each."""
    rates, sources = theirs.lengths[beats] / ours.lengths, theirs.starts[beats]
    # After a jump a piece begins early, and it ends where the next begins.
    follows = np.append(False, (np.diff(beats) == 1) & ours.is_regular[:-1])
    leads = np.where(follows, 0, np.minimum(_LEAD * ours.lengths, sources / rates))
    begins = np.maximum(ours.starts - leads, 0)
    next_begins = np.minimum.accumulate(np.append(begins[1:], duration)[::-1])[::-1]
    ends = np.minimum(ours.starts + ours.lengths, next_begins)
    in_source = [sources + (times - ours.starts) * rates for times in (begins, ends)]
    pieces = np.stack([*in_source, begins, ends], 1)
    return np.maximum(pieces[ends - begins > _SHORTEST_S], 0).tolist()


def _places(positions: Times) -> NDArray[np.int64]:
    """Count each beat's place from its downbeat, also where only the downbeats are numbered."""
    index, downbeats = np.arange(len(positions)), np.flatnonzero(positions == 1)
    if len(downbeats):
        metre = (
            int(np.median(np.diff(downbeats))) if len(downbeats) > 1 else max(4, downbeats[0] + 1)
        )
        last = np.searchsorted(downbeats, index, "right") - 1
        counted = np.where(last < 0, (index - downbeats[0]) % metre, index - downbeats[last])
    else:
        counted = np.zeros(len(positions))
    return np.where(np.isnan(positions), counted, positions - 1).astype(np.int64)
