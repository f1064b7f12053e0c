"""Measure annotations against their audio: time offsets and transpositions.

Annotations of one file tend to go wrong together. So a displacement that is proved of one, or of
several taken together, is then looked for in the others, where less evidence will do.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import jams
import numpy as np

from .pitched import CONTOUR_NAMESPACES, NOTE_NAMESPACES, Notes, notes_of, spans_of
from .spectra import Spectra
from .timing import SLIP_S, beat_evidence, note_onset_evidence, onset_evidence, slips_only
from .transposition import chord_evidence, note_pitch_evidence, places
from .verdict import CANNOT_TELL, Evidence, Measurement, witnesses

_EVENTS = {"beat": beat_evidence, "beat_position": beat_evidence, "onset": onset_evidence}
_CHORD_NAMESPACES = frozenset({"chord", "chord_harte"})
# A note whose first two harmonics are both under the recording's band cannot be judged.
_HEARD_FROM_SEMITONES = 13
_SOME_ATTACK = 0.25
_AS_WELL = 0.85


@dataclass(frozen=True)
class Audit:
    """What was measured of one annotation. None means that its namespace has no such measure."""

    offset_s: Measurement | None
    semitones: Measurement | None


def audit(
    annotations: Sequence[jams.Annotation], spectra: Spectra, *, timed: bool = True
) -> list[Audit]:
    """Measure each annotation against a recording.

    Parameters
    ----------
    annotations : sequence of jams.Annotation
        All the annotations of the recording. Malformed rows are passed over.
    spectra : Spectra
        ``Spectra(y, sr)`` of the recording.
    timed : bool
        False for reversed audio, whose notes have no attacks to be timed by.

    Returns
    -------
    list of Audit
        One per annotation. Values are positive where the labels are late or high.
    """
    names = [str(annotation.namespace) for annotation in annotations]
    timing: dict[int, Evidence] = {}
    pitch: dict[int, Evidence] = {}
    notes: dict[int, Notes] = {}
    company: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for i, (name, annotation) in enumerate(zip(names, annotations, strict=True)):
        if name in _EVENTS:
            times_s = np.array([start_s for start_s, _, _ in spans_of(annotation)])
            timing[i] = _EVENTS[name](spectra, times_s)
        elif name in _CHORD_NAMESPACES:
            chords = [span for span in spans_of(annotation) if isinstance(span[2], str)]
            pitch[i] = chord_evidence(spectra, chords)
        elif name in NOTE_NAMESPACES | CONTOUR_NAMESPACES:
            own = notes_of(annotation)
            company[name] |= places(own)
            own = own.only(own.pitches > spectra.lowest_pitch - _HEARD_FROM_SEMITONES)
            notes[i] = own.only(witnesses(len(own.pitches)))
    for i, own in notes.items():
        timing[i] = _note_timing(spectra, own)
        pitch[i] = note_pitch_evidence(spectra, own, company[names[i]])
    shifts = _measured_together(pitch, names)
    if not timed:
        return [
            Audit(CANNOT_TELL if i in timing else None, shifts.get(i)) for i in range(len(names))
        ]
    offsets = _measured_together(timing, names)
    for i, own in notes.items():
        offsets[i], shifts[i] = _disentangled(spectra, own, offsets[i], shifts[i])
    return [Audit(offsets.get(i), shifts.get(i)) for i in range(len(annotations))]


def _note_timing(spectra: Spectra, notes: Notes) -> Evidence:
    """Soft attacks are outdone by others nearby, so a far offset must suit the pitches too."""
    evidence = note_onset_evidence(spectra, notes)
    seconds = _displacement(evidence.measure())
    if not seconds or abs(seconds) < SLIP_S:
        return evidence
    if evidence.best_support(SLIP_S) > _SOME_ATTACK * evidence.best_support():
        here, there = (
            note_pitch_evidence(spectra, placed, set()).best_support(0.5)
            for placed in (notes, notes.moved(seconds=-seconds))
        )
        if here > _AS_WELL * there:
            return slips_only(evidence)
    return evidence


def _measured_together(evidence: dict[int, Evidence], names: list[str]) -> dict[int, Measurement]:
    alone = {i: each.measure() for i, each in evidence.items()}
    # Repeated beat or chord tracks hear the same sounds, and would only count them twice.
    voices = defaultdict(list)
    for i, each in evidence.items():
        if names[i] in NOTE_NAMESPACES | CONTOUR_NAMESPACES:
            voices[names[i]].append(each)
    pooled = [
        Evidence(np.concatenate([each.table for each in group]), group[0].scale).measure()
        for group in voices.values()
        if len(group) > 1
    ]
    suspected = [value for found in (*pooled, *alone.values()) if (value := _displacement(found))]
    return {i: each.measure(suspected) for i, each in evidence.items()} if suspected else alone


def _disentangled(
    spectra: Spectra, notes: Notes, offset: Measurement, shift: Measurement
) -> tuple[Measurement, Measurement]:
    """Measure the pitch of late notes where they really are, and the time of high ones likewise."""
    if seconds := _displacement(offset):
        in_time = notes.moved(seconds=-seconds)
        shift_in_time = note_pitch_evidence(spectra, in_time, places(in_time)).measure()
        if shift_in_time.verdict == "agrees" or not _displacement(shift):
            return offset, shift_in_time
    if semitones := _displacement(shift):
        return _note_timing(spectra, notes.moved(semitones=-semitones)).measure(), shift
    return offset, shift


def _displacement(found: Measurement) -> float | None:
    return found.value if found.verdict == "displaced" else None
