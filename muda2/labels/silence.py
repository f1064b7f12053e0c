"""Fill masked or padded spans with the labels that are true of silence."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from muda2.labels.bulk import replaced
from muda2.labels.placement import exact_durations, touching, within
from muda2.labels.time_map import SAME_TIME_S, Span, Times
from muda2.labels.track import Track, refuse_too_many

# No f0 tracker steps this finely; closer points are separate voices, not a grid.
MIN_HOP_S = 1e-4


def with_spans(track: Track, silence: Sequence[Span], value: Any) -> Track:
    """Add one row of `value` over each silent span."""
    starts, ends = np.array(silence, float).T
    return _with_rows(track, starts, ends, [value] * len(silence))


def with_unvoiced_points(track: Track, silence: Sequence[Span]) -> Track:
    """Unvoice the points in the silence, and continue their grid through spans that have none."""
    is_silent = within(track.times, silence).tolist()
    values = [
        _unvoiced(v) if silent else v for v, silent in zip(track.values, is_silent, strict=True)
    ]
    track = replace(track, values=values)
    grid = track.times
    hops = grid[1:] - grid[:-1]
    hops = hops[hops >= MIN_HOP_S]
    if not len(hops):
        return track
    hop = _typical_hop(hops)
    refuse_too_many(sum(high - low for low, high in silence) / hop, track)
    starts: list[float] = []
    rows: list[int] = []
    for low, high in silence:
        points, nearest = _missing_points(grid, hop, low, high)
        for row in (grid == nearest).nonzero()[0].tolist():  # one row for each voice
            starts += points.tolist()
            rows += [row] * len(points)
    times = np.array(starts, float)
    lengths = np.minimum(track.durations[rows], hop)
    return _with_rows(track, times, times + lengths, [_unvoiced(values[row]) for row in rows])


def _typical_hop(hops: Times) -> float:
    """The mean of the hops near the median, which undoes the rounding of times in a text file."""
    median = np.sort(hops)[(len(hops) - 1) // 2]
    near = hops[np.abs(hops - median) <= median / 4]
    return float(near.sum() / len(near))


def _missing_points(grid: Times, hop: float, low: float, high: float) -> tuple[Times, float]:
    """Grid times from `low` to `high` that are not there yet, and the point they continue from."""
    nearest = float(grid[max(int(grid.searchsorted(high - SAME_TIME_S)) - 1, 0)])
    points = nearest + hop * np.arange(np.floor((low - nearest) / hop), (high - nearest) / hop + 1)
    points = np.maximum(points[within(points, [(low, high)])], low)
    taken = grid.searchsorted(points + hop / 2) > grid.searchsorted(points - hop / 2)
    return points[~taken], nearest


def _unvoiced(value: Any) -> Any:
    return value | {"frequency": 0.0, "voiced": False} if isinstance(value, dict) else 0.0


def _with_rows(track: Track, starts: Times, ends: Times, values: list[Any]) -> Track:
    if not values:
        return track
    header = track.header
    if header.time is not None and starts.min() < header.time:
        gained = header.time - float(starts.min())
        duration = None if header.duration is None else header.duration + gained
        header = replaced(header, time=float(starts.min()), duration=duration)
    if header.duration is not None:
        needed = float(ends.max()) - (header.time or 0.0)
        header = replaced(header, duration=max(header.duration, needed))
    starts, ends = np.append(track.times, starts), np.append(track.ends, ends)
    order = np.argsort(starts, kind="stable")
    all_values, confidences = [*track.values, *values], [*track.confidences, *[None] * len(values)]
    return Track(
        header,
        *exact_durations(starts[order], touching(starts[order], ends[order])),
        [all_values[row] for row in order.tolist()],
        [confidences[row] for row in order.tolist()],
        np.append(track.no_attack, np.zeros(len(values), bool))[order],
    )
