"""How the tempo varies inside a label that gives only its mean.

A warp leaves one tempo over the whole track as one number. A later cut must give the mean over what
is left, so the warp's curve stays with the annotation, as the mark ``tempo_curve``.
"""

from typing import Any, NamedTuple

import numpy as np

from muda2.labels.time_map import SAME_TIME_S, TimeMap, Times

# A finer curve, such as a flutter, is averaged over steps of this length.
_FINEST_STEP_S = 0.125
_FEW_STEPS = 256


class TempoCurve(NamedTuple):
    """The tempo between increasing `edges`, as `ratios` to the first source's; 0 in padding."""

    edges: Times
    ratios: Times

    @classmethod
    def from_mark(cls, mark: Any, duration: float) -> TempoCurve:
        """Read a stored curve; without one, the tempo is steady."""
        if isinstance(mark, dict):
            return cls(np.array(mark["edges"], float), np.array(mark["ratios"], float))
        return cls(np.array([0.0, duration]), np.ones(1))

    def to_mark(self) -> Any:
        """Give the curve as JSON, or None where it is steady."""
        heard = self.ratios[self.ratios > 0]
        if not len(heard) or np.ptp(heard) <= 1e-9 * heard.max():
            return None
        edges, ratios = self
        if len(ratios) > _FEW_STEPS + edges[-1] / _FINEST_STEP_S:
            edges = np.linspace(0, edges[-1], int(edges[-1] / _FINEST_STEP_S) + 2)
            ratios = self.mean(edges[:-1], edges[1:])
        return {"edges": edges.tolist(), "ratios": ratios.tolist()}

    def at(self, times: Times) -> Times:
        return self.ratios[np.searchsorted(self.edges[1:-1], times + SAME_TIME_S, "right")]

    def mean(self, starts: Times, ends: Times) -> Times:
        """Average the ratio over what is heard of each span; for an instant, give its own."""
        steps = np.diff(self.edges)

        def integral(heights: np.ndarray) -> Times:
            totals = np.append(0, np.cumsum(steps * heights))
            return np.interp(ends, self.edges, totals) - np.interp(starts, self.edges, totals)

        heard = integral(self.ratios > 0)
        means = self.at(starts)
        np.divide(integral(self.ratios), heard, out=means, where=heard > 1e3 * SAME_TIME_S)
        return np.where(means > 0, means, self.ratios.max())

    def mapped(self, time_map: TimeMap, duration: float) -> TempoCurve:
        """Give the curve of the output of a time map, which lasts `duration`."""
        knots = [np.array([0.0, duration]), time_map.pieces[:, 2:].ravel()]
        windows = time_map.windows(self.edges[-1])
        for passage, (low, high) in zip(time_map.passages, windows, strict=True):
            knots.append(passage(self.edges[(self.edges > low) & (self.edges < high)]))
        edges = np.unique(np.clip(np.concatenate(knots), 0, duration))
        edges = edges[np.diff(edges, prepend=-1.0) > SAME_TIME_S]
        middles = (edges[:-1] + edges[1:]) / 2
        ratios = np.zeros(len(middles))
        for passage in time_map.passages:
            here = middles > passage.output.min()
            source = passage.inverse(middles[here])
            ratios[here] = self.at(source) / passage.stretch(source)
        for start, end in time_map.padding:
            ratios[(middles > start) & (middles < end)] = 0
        return TempoCurve(edges, ratios)
