"""Gather evidence of how far onsets, beats and notes lie from the attacks in the audio.

An offset is in seconds, and positive when the labels are late.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from .evidence import CandidateGrid, Evidence, sample_labels, standardize
from .notes import Notes
from .spectra import ATTACK_HOP_S, LOWEST_PITCH, SEMITONES, Spectra

_REACH_S = 2.1
_TOLERANCE_S = 0.04
NEAR_S = 0.11  # nearer than this, a rival is the labelled attack itself and not its neighbour
_SWELL_S = 0.25
_RIPPLES_S = 1.0
_JITTER_S = 0.005
_DENSE_GAP_S = 0.35
_CLICK_LIKE_SUPPORT = 3.5
_STEPS = np.arange(-round(_REACH_S / ATTACK_HOP_S), round(_REACH_S / ATTACK_HOP_S) + 1)
_HARMONIC_SEMITONES = np.rint(12 * np.log2(np.arange(1, 7))).astype(int)


_OFFSETS_S = _STEPS * ATTACK_HOP_S
_IS_NEAR = np.abs(_OFFSETS_S) < NEAR_S
# No sound comes before its cause, so a faint attack can prove labels a little late. But a bowed,
# blown or sung note swells, more so in a room, and its ripples pass for attacks after the label.
_IS_JUST_LATE = _IS_NEAR & (_OFFSETS_S > 0)


def _is_early_within(reach_s: float) -> np.ndarray:
    return (_OFFSETS_S < 0) & (-reach_s < _OFFSETS_S)


def _offset_grid(
    share_of_a_neighbour: float, least_support: np.ndarray | float, swell_s: float
) -> CandidateGrid:
    shares = np.where(_IS_NEAR, 0.45, share_of_a_neighbour)
    least_supports = np.where(_IS_JUST_LATE, 0, least_support)
    return CandidateGrid(
        _OFFSETS_S, _TOLERANCE_S, shares, 100, least_supports, _is_early_within(swell_s)
    )


# Beats, and the onsets of one drum, may rightly be much weaker than what is played between them.
_SPARSE_EVENTS = _offset_grid(0.3, 1.15, NEAR_S)
_DENSE_EVENTS = _offset_grid(0.85, 1.15, NEAR_S)
_NOTES = _offset_grid(0.5, np.where(_is_early_within(_RIPPLES_S), 2.5, 1.3), _SWELL_S)


def beat_evidence(spectra: Spectra, times_s: np.ndarray) -> Evidence:
    """Score each beat by the onset strength at every offset."""
    # A part may play nothing but off-beats. The sign of a fault is a sharp attack on nearly all of
    # them, and nothing at all on the beats.
    phases = _OFFSETS_S / _gap_s(times_s, 0.5) % 1
    is_off_beat = np.abs(phases - 0.5) < 0.2
    grid = replace(
        _SPARSE_EVENTS,
        shares=np.where(is_off_beat, 0, _SPARSE_EVENTS.shares),
        least_supports=np.where(is_off_beat, _CLICK_LIKE_SUPPORT, _SPARSE_EVENTS.least_supports),
    )
    return _event_evidence(spectra, times_s, grid)


def onset_evidence(spectra: Spectra, times_s: np.ndarray) -> Evidence:
    """Score each onset by the onset strength at every offset."""
    is_dense = _gap_s(times_s, 0.75) < _DENSE_GAP_S
    return _event_evidence(spectra, times_s, _DENSE_EVENTS if is_dense else _SPARSE_EVENTS)


def note_onset_evidence(spectra: Spectra, notes: Notes) -> Evidence:
    """Score each note by the rise of its own harmonics at every offset."""
    frames, heard = _frames(spectra, notes.onsets_s)
    rises = np.zeros(frames.shape, np.float32)
    fundamentals = np.rint(notes.pitches).astype(int) - LOWEST_PITCH
    for fundamental in np.unique(fundamentals):
        bands = fundamental + _HARMONIC_SEMITONES
        rise = spectra.attacks[:, bands[(bands >= 0) & (bands < SEMITONES)]].sum(axis=1)
        rows = fundamentals == fundamental
        rises[rows] = rise[frames[rows]]
    return _smooth_evidence(rises, heard, _NOTES)


def without_far_offsets(evidence: Evidence) -> Evidence:
    """Discard the evidence for offsets that are large enough to reach other attacks."""
    return replace(evidence, scores=evidence.scores * _IS_NEAR)


def _gap_s(times_s: np.ndarray, quantile: float) -> float:
    """Compute a quantile of the gaps between events that are not simultaneous."""
    gaps_s = np.diff(np.sort(times_s))
    gaps_s = gaps_s[gaps_s > _TOLERANCE_S]
    return float(np.quantile(gaps_s, quantile)) if len(gaps_s) else np.inf


def _event_evidence(spectra: Spectra, times_s: np.ndarray, grid: CandidateGrid) -> Evidence:
    frames, heard = _frames(spectra, times_s[sample_labels(len(times_s))])
    return _smooth_evidence(spectra.onset_strength[frames], heard, grid)


def _frames(spectra: Spectra, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the frame of each time at each offset, and whether it is in the audio."""
    last = spectra.n_attack_frames - 1
    frames = np.rint(times_s / ATTACK_HOP_S).astype(int)[:, None] - _STEPS
    return frames.clip(0, last), (frames >= 0) & (frames <= last)


def _smooth_evidence(strength: np.ndarray, heard: np.ndarray, grid: CandidateGrid) -> Evidence:
    smooth = gaussian_filter1d(strength * heard, _JITTER_S / ATTACK_HOP_S, axis=1)
    return Evidence(standardize(smooth, heard)[heard.any(axis=1)], grid)
