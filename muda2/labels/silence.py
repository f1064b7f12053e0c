"""Fill masked or padded spans with the labels that are true of silence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from muda2.labels.kinds import LabelKind
from muda2.labels.placement import exact_durations, touching, within
from muda2.labels.table import Column, LabelTable, concatenate
from muda2.labels.time_map import SAME_TIME_S, Span, Times

# No f0 tracker steps this finely; closer points are separate voices, not a grid.
MIN_HOP_S = 1e-4


def fill_silence(table: LabelTable, kind: LabelKind, silence: Sequence[Span]) -> LabelTable:
    """Say that nothing sounds in the silence, in the kinds of label that can."""
    if kind.silent_value is not None:
        starts, ends = np.array(silence, float).T
        return _add_rows(table, starts, ends, np.full(len(starts), kind.silent_value, object))
    return _unvoice_points(table, silence) if kind.in_silence == "unvoice" else table


def _unvoice_points(table: LabelTable, silence: Sequence[Span]) -> LabelTable:
    """Unvoice the points in the silence, and continue their grid through spans that have none."""
    values, is_silent = table.values.copy(), within(table.times, silence)
    values[is_silent] = _unvoiced(values[is_silent])
    table, grid = replace(table, values=values), table.times
    hops = np.diff(grid)
    if not len(hops := hops[hops >= MIN_HOP_S]):
        return table
    hop = _typical_hop(hops)
    table.refuse_growth_to(sum(high - low for low, high in silence) / hop)
    starts, models = [], []
    for low, high in silence:
        points, nearest = _missing_points(grid, hop, low, high)
        voices = (grid == nearest).nonzero()[0]
        starts.append(np.tile(points, len(voices)))
        models.append(voices.repeat(len(points)))
    times, rows = np.concatenate(starts), np.concatenate(models)
    ends = times + np.minimum(table.durations[rows], hop)
    return _add_rows(table, times, ends, _unvoiced(values[rows]))


def _typical_hop(hops: Times) -> float:
    """Average the hops near the median, which undoes the rounding of times in a text file."""
    median = np.sort(hops)[(len(hops) - 1) // 2]
    near = hops[np.abs(hops - median) <= median / 4]
    return float(near.sum() / len(near))


def _missing_points(grid: Times, hop: float, low: float, high: float) -> tuple[Times, float]:
    """Find the grid's times from `low` to `high` that are not there yet, and the point before."""
    nearest = float(grid[max(int(grid.searchsorted(high - SAME_TIME_S)) - 1, 0)])
    points = nearest + hop * np.arange(np.floor((low - nearest) / hop), (high - nearest) / hop + 1)
    points = np.maximum(points[within(points, [(low, high)])], low)
    taken = grid.searchsorted(points + hop / 2) > grid.searchsorted(points - hop / 2)
    return points[~taken], nearest


def _unvoiced(values: Column) -> Column:
    if values.dtype == object:
        points = (
            v | {"frequency": 0.0, "voiced": False} if type(v) is dict else 0.0 for v in values
        )
        return np.fromiter(points, object, len(values))
    unvoiced = np.zeros_like(values)
    if values.dtype.names:
        unvoiced["index"] = values["index"]
    return unvoiced


def _add_rows(table: LabelTable, starts: Times, ends: Times, values: Column) -> LabelTable:
    if not len(starts):
        return table
    time, duration = table.covers
    if time is not None and (first := float(starts.min())) < time:
        time, duration = first, None if duration is None else duration + (time - first)
    if duration is not None:
        duration = max(duration, float(ends.max()) - (time or 0.0))
    starts, ends = np.append(table.times, starts), np.append(table.ends, ends)
    order = starts.argsort(kind="stable")
    times, durations = exact_durations(starts[order], touching(starts[order], ends[order]))
    return replace(
        table,
        times=times,
        durations=durations,
        values=concatenate(table.values, values)[order],
        confidences=concatenate(table.confidences, np.full(len(values), None))[order],
        no_attack=np.append(table.no_attack, np.zeros(len(values), bool))[order],
        no_release=np.append(table.no_release, np.zeros(len(values), bool))[order],
        covers=(time, duration),
    )
