"""Weigh evidence to reach a verdict: the labels agree, are displaced, or we cannot tell.

Evidence is a matrix with a row per witness (a note, a beat, a second of a chord) and a column per
candidate displacement. Rows are standardized to mean 0 and variance about 1, so a loud witness
counts no more than a soft one, and a column's mean can be read against chance.

Music repeats itself and doubles its notes, so a right label often has a rival that fits as well or
a little better. Labels are therefore called displaced only if the rival stands clear of chance,
leads witness by witness, and leaves the labels' own place with a small share of its support.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr

Verdict = Literal["agrees", "displaced", "cannot tell"]

_FEWEST_WITNESSES = 4
_MOST_WITNESSES = 2000
_SURE = 0.995
_SURE_OF_A_SUSPICION = 0.9
_AGREEING_SHARE = 0.75
_BEGUN_SHARE = 0.3


@dataclass(frozen=True)
class Measurement:
    """The labels' position minus the audio's, which is None if we cannot tell.

    ``confidence``, from 0 to 1, is one minus the estimated chance of such evidence by accident.
    """

    verdict: Verdict
    value: float | None
    confidence: float


CANNOT_TELL = Measurement("cannot tell", None, 0.0)


@dataclass(frozen=True)
class CandidateGrid:
    """Evenly spaced displacements, and the support (mean score) that one needs to beat zero."""

    candidates: np.ndarray
    tolerance: float
    shares: np.ndarray  # the most support that zero may keep, relative to each candidate's
    n_independent: int  # about how many separate chances noise has to make a peak
    least_supports: np.ndarray | float = 0  # that each candidate must have itself
    # Where the labelled sounds may swell, a peak that is weak or rises gradually counts for zero.
    may_swell: np.ndarray | bool = False


@dataclass(frozen=True)
class Evidence:
    """The score of each witness (row) for each candidate displacement (column)."""

    scores: np.ndarray
    grid: CandidateGrid

    def measure(self, suspected: Iterable[float] = ()) -> Measurement:
        """Judge the evidence. A displacement that is ``suspected`` already needs less of it."""
        if len(self.scores) < _FEWEST_WITNESSES:
            return CANNOT_TELL
        grid, support = self.grid, self.scores.mean(axis=0)
        is_peak, places = _peaks(support, grid.candidates)
        is_near = np.abs(places) <= grid.tolerance
        is_core = np.abs(places) <= grid.tolerance / 3
        zero = _best(support, is_core | (is_near & is_peak))
        is_rival = is_peak & ~is_near
        is_weak = support <= grid.least_supports
        is_swell = is_rival & grid.may_swell & (is_weak | _is_gradual(support, grid))
        kept = support[is_swell].max(initial=support[zero])
        outweighs = is_rival & (kept <= grid.shares * support) & ~is_weak

        trials = [(outweighs, grid.n_independent, _SURE)]
        for value in suspected:
            is_there = is_rival & (np.abs(places - value) <= grid.tolerance)
            trials.append((is_there, 1, _SURE_OF_A_SUSPICION))
        for allowed, n_chances, needed in trials:
            if allowed.any():
                rival = _best(support, allowed)
                lead = self.scores[:, rival] - self.scores[:, zero]
                confidence = min(self._clarity(rival, n_chances), _certainty(lead, 0.5))
                if confidence >= needed:
                    return Measurement("displaced", float(places[rival]), confidence)

        confidence = self._clarity(zero, 3)
        strongest_rival = support[is_rival].max(initial=0)
        if support[zero] < _AGREEING_SHARE * strongest_rival:
            confidence *= max(float(support[zero] / strongest_rival), 0) if strongest_rival else 0
        if confidence >= _SURE:
            return Measurement("agrees", float(places[zero]), confidence)
        return Measurement("cannot tell", None, confidence)

    def best_support(self, reach: float = np.inf) -> float:
        """Find the best mean score among the candidates within `reach` of zero."""
        near = self.scores[:, np.abs(self.grid.candidates) <= reach]
        return float(near.mean(axis=0).max()) if len(near) else 0.0

    def _clarity(self, column: int, n_chances: int) -> float:
        return _certainty(self.scores[:, column], 1.0) ** n_chances


def sample_labels(n_labels: int) -> np.ndarray:
    """Choose the labels to measure, as a mask: enough for any verdict, and in no rhythm."""
    return np.random.default_rng(0).permutation(n_labels) < _MOST_WITNESSES


def standardize(scores: np.ndarray, heard: np.ndarray | None = None) -> np.ndarray:
    """Scale rows to mean 0 and variance near 1. Faint rows stay faint, and unheard cells are 0."""
    if not len(scores):
        return scores
    heard = np.ones(scores.shape, bool) if heard is None else heard
    count = np.maximum(heard.sum(axis=1, keepdims=True), 1).astype(np.float32)
    scores = (scores - (scores * heard).sum(axis=1, keepdims=True) / count) * heard
    spread = np.sqrt((scores**2).sum(axis=1, keepdims=True) / count)
    return scores / (spread + 0.1 * spread.mean() + 1e-9)


def _certainty(values: np.ndarray, least_spread: float) -> float:
    """Estimate the probability that the mean is above 0.

    The floor under the spread keeps a few similar witnesses from proving anything.
    """
    spread = max(values.std(ddof=1), least_spread)
    return float(ndtr(float(values.mean() / spread) * np.sqrt(len(values))))


def _peaks(support: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mark the local peaks, and give the candidates with those at peaks refined by a parabola."""
    left, right = np.roll(support, 1), np.roll(support, -1)
    is_peak = (support > left) & (support >= right)
    bend = np.where(is_peak, (left - support) + (right - support), -np.inf)
    return is_peak, candidates + (candidates[1] - candidates[0]) * (left - right) / (2 * bend)


def _is_gradual(support: np.ndarray, grid: CandidateGrid) -> np.ndarray:
    """Tell for each time after the label whether the rise to it began a tolerance earlier."""
    tolerances = grid.candidates / grid.tolerance
    quiet = support[(tolerances > 0) & (tolerances < 2.5)].min()
    # Never look at the label itself, where even a swell has not begun.
    ahead = np.interp(np.minimum(tolerances + 1, -0.4), tolerances, support)
    return ahead - quiet > _BEGUN_SHARE * (support - quiet)


def _best(support: np.ndarray, allowed: np.ndarray) -> int:
    return int(np.where(allowed, support, -np.inf).argmax())
