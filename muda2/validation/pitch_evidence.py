"""Gather evidence of how far notes, f0 and chords lie from the pitches in the audio.

A transposition is in semitones, and positive when the labels are too high.
"""

from functools import lru_cache

import mir_eval
import numpy as np

from muda2.labels import LabelTable

from .evidence import CandidateGrid, Evidence, standardize
from .notes import Notes
from .spectra import BINS_PER_SEMITONE, LOWEST_PITCH, PARTIAL_HOP_S, SEMITONES, Spectra

# Symbols and MIDI numbers are whole steps, so right ones can be half a semitone from the audio.
_TOLERANCE_SEMITONES = 0.7
_OCTAVE = 12 * BINS_PER_SEMITONE

_NOTE_STEPS = np.arange(-25 * BINS_PER_SEMITONE, 25 * BINS_PER_SEMITONE + 1)
_NOTE_SHIFTS = _NOTE_STEPS / BINS_PER_SEMITONE
# The pitches of which a label is the 2nd, 3rd or 4th harmonic lend it much of their own support.
_UNDERTONES = {below: np.abs(_NOTE_SHIFTS - below) <= 1 for below in (12, 19, 24)}
_OCTAVES = np.abs(np.abs(_NOTE_SHIFTS) - 12) <= 1
_NOTES = CandidateGrid(
    _NOTE_SHIFTS,
    _TOLERANCE_SEMITONES,
    np.where(_OCTAVES, 0.75, 0.5),
    n_independent=50,
    least_supports=1.5,
)
# Weights by multiple of the fundamental. What lies between the harmonics speaks for a lower pitch.
_COMB = {1: 1.3, 2: 0.7, 3: 0.6, 4: 0.3, 5: 0.3, 7: 0.2}
_GAPS = {1 / 2: -0.3, 3 / 2: -0.5, 5 / 2: -0.3, 2 / 3: -0.2, 4 / 3: -0.2, 5 / 3: -0.2}
_TEETH = {round(_OCTAVE * np.log2(ratio)): weight for ratio, weight in (_COMB | _GAPS).items()}
_AROUND = np.arange(min(_TEETH) - _NOTE_STEPS[-1], max(_TEETH) - _NOTE_STEPS[0] + 1)
_BEFORE_S = 0.08
_HELD_OVER = 0.7  # this much of what sounded before a note is taken to belong to other notes

_CHORD_STEPS = np.arange(-_OCTAVE // 2, _OCTAVE // 2)
_CHORDS = CandidateGrid(
    _CHORD_STEPS / BINS_PER_SEMITONE,
    _TOLERANCE_SEMITONES,
    np.full(_OCTAVE, 0.7),
    n_independent=12,
    least_supports=1.5,
)
_CHORD_WITNESS_S = 1.0
_WITNESSES_PER_CHORD = 4  # seconds of one chord repeat each other, and a wrong chord is no shift
_BIN_PITCHES = LOWEST_PITCH + np.arange(SEMITONES * BINS_PER_SEMITONE) / BINS_PER_SEMITONE
_BIN_CLASSES = np.rint(_BIN_PITCHES * BINS_PER_SEMITONE).astype(int) % _OCTAVE
_CHORD_REGISTER = np.exp(-0.5 * ((_BIN_PITCHES - 60) / 14) ** 2)


def note_pitch_evidence(spectra: Spectra, notes: Notes, labelled: set[tuple[int, int]]) -> Evidence:
    """Score how well a harmonic comb fits the partials that start with each note, at every shift.

    `labelled` is the `piano_roll` of all labelled notes: a lower note that is labelled too is no
    sign that this one is too high.
    """
    frames = np.rint(notes.point_times_s / PARTIAL_HOP_S).astype(int)
    heard = (frames >= 0) & (frames < len(spectra.partials))
    frames, pitches = frames[heard], notes.point_pitches[heard]
    edges = np.searchsorted(notes.point_notes[heard], np.arange(len(notes.onsets_s) + 1))
    sounding = np.flatnonzero(np.diff(edges))
    spans = [slice(edges[note], edges[note + 1]) for note in sounding]
    profiles = np.zeros((len(spans), len(_AROUND)), np.float32)
    for profile, span, onset_s in zip(profiles, spans, notes.onsets_s[sounding], strict=True):
        profile[:] = _new_partials(spectra.partials, onset_s, frames[span], pitches[span])
    fits = np.zeros((len(spans), len(_NOTE_STEPS)), np.float32)
    for tooth, weight in _TEETH.items():
        fits += weight * profiles[:, tooth - _NOTE_STEPS - _AROUND[0]]
    for fit, span in zip(fits, spans, strict=True):
        middle = (span.start + span.stop) // 2
        for below, columns in _UNDERTONES.items():
            if (frames[middle], round(pitches[middle]) - below) in labelled:
                fit[columns] = np.minimum(fit[columns], fit[len(fit) // 2])
    return Evidence(standardize(fits), _NOTES)


def piano_roll(notes: Notes) -> set[tuple[int, int]]:
    """List the (frame, semitone) pairs at which notes sound."""
    frames = np.rint(notes.point_times_s / PARTIAL_HOP_S).astype(int)
    return set(zip(frames.tolist(), np.rint(notes.point_pitches).astype(int).tolist(), strict=True))


def chord_evidence(spectra: Spectra, chords: LabelTable) -> Evidence:
    """Score how much of the chroma falls on the tones of each chord, at every shift."""
    fits = []
    for start_s, end_s, label in zip(chords.times, chords.ends, chords.values, strict=True):
        tones = chord_tones(label) if isinstance(label, str) else ()
        first, last = (max(round(time_s / PARTIAL_HOP_S), 0) for time_s in (start_s, end_s))
        partials = spectra.partials[first:last]
        if not tones or not len(partials):
            continue
        n_witnesses = round(len(partials) * PARTIAL_HOP_S / _CHORD_WITNESS_S)
        classes = (np.array(tones)[:, None] * BINS_PER_SEMITONE - _CHORD_STEPS) % _OCTAVE
        for part in np.array_split(partials, min(max(n_witnesses, 1), _WITNESSES_PER_CHORD)):
            chroma = np.bincount(_BIN_CLASSES, part.mean(axis=0) * _CHORD_REGISTER)
            fits.append(chroma[classes].sum(axis=0))
    return Evidence(standardize(np.reshape(fits, (-1, _OCTAVE))), _CHORDS)


def _new_partials(
    partials: np.ndarray, onset_s: float, frames: np.ndarray, pitches: np.ndarray
) -> np.ndarray:
    """Compute the mean spectrum around a note's pitch, less what was sounding before it."""
    bins = np.rint((pitches - LOWEST_PITCH) * BINS_PER_SEMITONE).astype(int)
    columns = bins[:, None] + _AROUND
    inside = (columns >= 0) & (columns < partials.shape[1])
    columns *= inside
    new = partials[frames[:, None], columns]
    before = round((onset_s - _BEFORE_S) / PARTIAL_HOP_S)
    if before >= 0:
        new -= _HELD_OVER * partials[before, columns]
    # The root favours a pitch with many harmonics over one that has a single loud one.
    return np.sqrt(np.maximum((new * inside).mean(axis=0), 0))


@lru_cache(maxsize=4096)
def chord_tones(label: str) -> tuple[int, ...]:
    """List the pitch classes of a chord. N, X and malformed labels have none."""
    try:
        root, degrees, _ = mir_eval.chord.encode(label)
    except mir_eval.chord.InvalidChordException:
        return ()
    return tuple((root + np.flatnonzero(degrees > 0)).tolist())
