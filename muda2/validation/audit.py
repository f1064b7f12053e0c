"""Measure annotations against their audio: time offsets and transpositions.

Annotations of one file tend to go wrong together. So a displacement that is proved of one, or of
several taken together, is then looked for in the others, where less evidence will do.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from muda2.labels import LabelTable
from muda2.labels.stems import is_pitched, owner_of
from muda2.model import Entry, History

from .audio_lookup import FoundAudio
from .drum_hits import check_hits
from .evidence import CANNOT_TELL, Evidence, Measurement, sample_labels
from .findings import Check, Finding, Severity
from .notes import PITCHED_NAMESPACES, Notes, to_notes
from .offset_evidence import (
    NEAR_S,
    beat_evidence,
    note_onset_evidence,
    onset_evidence,
    without_far_offsets,
)
from .pitch_evidence import chord_evidence, note_pitch_evidence, piano_roll
from .spectra import Spectra
from .stem_labels import steps_heard_in

_EVENTS = {"beat": beat_evidence, "beat_position": beat_evidence, "onset": onset_evidence}
_CHORD_NAMESPACES = frozenset({"chord", "chord_harte"})
# A note whose first two harmonics are both under the recording's band cannot be judged.
_HEARD_FROM_SEMITONES = 13
_SOME_ATTACK = 0.25
_AS_WELL = 0.85
_LATEST_S = 1e7
# A hit that nothing masks shows in the spectrum as soon as it enters the window, this much early.
_BARE_HIT_LEAD_S = 0.01


@dataclass(frozen=True)
class Audit:
    """What was measured of one annotation. None means that its namespace has no such measure."""

    offset_s: Measurement | None
    semitones: Measurement | None


def audit_findings(
    tables: Mapping[int, LabelTable], audio: FoundAudio, history: History
) -> Iterator[Finding]:
    """Audit annotations, given by position: a stem's own against it, the rest against the mixture.

    Displaced labels are errors, and the other measurements are notes.
    """
    by_stem = defaultdict[str | None, dict[int, LabelTable]](dict)
    for index, table in tables.items():
        if not owner_of(table, audio.faults):
            by_stem[owner_of(table, audio.stems)][index] = table
    found: list[Finding] = []
    for stem, own in by_stem.items():
        delay_s = _BARE_HIT_LEAD_S if stem and not is_pitched(stem) else 0.0
        spectra = Spectra(audio.stems[stem] if stem else audio.mixture, audio.sr, delay_s)
        found += _findings(own, spectra, stem, steps_heard_in(stem, history))
    return iter(sorted(found, key=lambda finding: finding.annotation or 0))


def _findings(
    tables: Mapping[int, LabelTable], spectra: Spectra, stem: str | None, steps: Sequence[Entry]
) -> Iterator[Finding]:
    # In a mix of two recordings, the labels of one may fit the other better.
    if_displaced: Severity = "warning" if any(e.name == "Mix" for e in steps) else "error"
    timed = not _is_reversed(steps, stem)
    audits = audit(list(tables.values()), spectra, timed=timed)
    checks: tuple[Check, ...] = "offset", "transposition"
    heard = f"the stem {stem!r}" if stem else "the audio"
    for (index, table), both in zip(tables.items(), audits, strict=True):
        for check, found in zip(checks, (both.offset_s, both.semitones), strict=True):
            if found:
                severity: Severity = if_displaced if found.verdict == "displaced" else "note"
                message = f"{table.namespace}: {_describe(check, found, heard)}"
                measured = found.value, found.confidence
                yield Finding(None, index, None, severity, message, 1, check, *measured)
    is_displaced = any(each.offset_s and _displacement(each.offset_s) for each in audits)
    if stem and not is_pitched(stem) and timed and not is_displaced:
        yield from check_hits(tables, spectra, stem, steps)


def _is_reversed(steps: Sequence[Entry], stem: str | None) -> bool:
    """Tell whether anything plays backwards. In a mixture, some stems may and others not."""
    reversals = [entry for entry in steps if entry.name == "Reverse"]
    is_uneven = not stem and any(entry.stem or entry.name == "Remix" for entry in steps)
    return len(reversals) % 2 == 1 or bool(reversals and is_uneven)


def audit(tables: Sequence[LabelTable], spectra: Spectra, *, timed: bool = True) -> list[Audit]:
    """Measure all the annotations of a recording against it, skipping malformed rows.

    Results are positive where the labels are late or high. `timed` is False for reversed audio,
    whose notes have no attacks to be timed by.
    """
    names = [table.namespace for table in tables]
    timing: dict[int, Evidence] = {}
    pitch: dict[int, Evidence] = {}
    notes: dict[int, Notes] = {}
    rolls: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for i, (name, table) in enumerate(zip(names, tables, strict=True)):
        has_length = (table.durations >= 0) & (table.durations < _LATEST_S)
        table = table.take(has_length & (np.abs(table.times) < _LATEST_S))
        if name in _EVENTS:
            timing[i] = _EVENTS[name](spectra, table.times)
        elif name in _CHORD_NAMESPACES:
            pitch[i] = chord_evidence(spectra, table)
        elif name in PITCHED_NAMESPACES:
            own = to_notes(table)
            rolls[name] |= piano_roll(own)
            own = own.select(own.pitches > spectra.lowest_pitch - _HEARD_FROM_SEMITONES)
            notes[i] = own.select(sample_labels(len(own.pitches)))
    for i, own in notes.items():
        timing[i] = _note_timing(spectra, own)
        pitch[i] = note_pitch_evidence(spectra, own, rolls[names[i]])
    shifts = _measure_together(pitch, names)
    offsets = dict.fromkeys(timing, CANNOT_TELL)
    if timed:
        offsets = _measure_together(timing, names)
        for i, own in notes.items():
            offsets[i], shifts[i] = _separate_time_and_pitch(spectra, own, offsets[i], shifts[i])
    return [Audit(offsets.get(i), shifts.get(i)) for i in range(len(names))]


def _note_timing(spectra: Spectra, notes: Notes) -> Evidence:
    """Score notes' offsets. A far one must suit the pitches too, as loud attacks mask soft ones."""
    evidence = note_onset_evidence(spectra, notes)
    seconds = _displacement(evidence.measure())
    if not seconds or abs(seconds) < NEAR_S:
        return evidence
    if evidence.best_support(NEAR_S) > _SOME_ATTACK * evidence.best_support():
        here, there = (
            note_pitch_evidence(spectra, placed, set()).best_support(0.5)
            for placed in (notes, notes.shift(seconds=-seconds))
        )
        if here > _AS_WELL * there:
            return without_far_offsets(evidence)
    return evidence


def _measure_together(evidence: dict[int, Evidence], names: list[str]) -> dict[int, Measurement]:
    """Measure each annotation, with any displacement that the others prove as a suspicion."""
    alone = {i: each.measure() for i, each in evidence.items()}
    # Repeated beat or chord tracks hear the same sounds, and would only count them twice.
    voices = defaultdict(list)
    for i, each in evidence.items():
        if names[i] in PITCHED_NAMESPACES:
            voices[names[i]].append(each)
    pooled = [
        Evidence(np.concatenate([each.scores for each in group]), group[0].grid).measure()
        for group in voices.values()
        if len(group) > 1
    ]
    suspected = [value for found in (*pooled, *alone.values()) if (value := _displacement(found))]
    return {i: each.measure(suspected) for i, each in evidence.items()} if suspected else alone


def _separate_time_and_pitch(
    spectra: Spectra, notes: Notes, offset: Measurement, shift: Measurement
) -> tuple[Measurement, Measurement]:
    """Measure the pitch of late notes where they really are, and the time of high ones likewise."""
    if seconds := _displacement(offset):
        in_time = notes.shift(seconds=-seconds)
        shift_in_time = note_pitch_evidence(spectra, in_time, piano_roll(in_time)).measure()
        if shift_in_time.verdict == "agrees" or not _displacement(shift):
            return offset, shift_in_time
    if semitones := _displacement(shift):
        return _note_timing(spectra, notes.shift(semitones=-semitones)).measure(), shift
    return offset, shift


def _displacement(found: Measurement) -> float | None:
    return found.value if found.verdict == "displaced" else None


def _describe(check: Check, found: Measurement, heard: str) -> str:
    if found.value is None:
        return f"cannot tell the {check}: the evidence is too weak"
    if check == "offset":
        quality, size = "time", f"{abs(found.value) * 1000:.0f} ms"
        direction = "late" if found.value > 0 else "early"
    else:
        quality, size = "tune", f"{abs(found.value):.1f} semitones"
        direction = "high" if found.value > 0 else "low"
    confidence = f"confidence {found.confidence:.3f}"
    if found.verdict == "agrees":
        return f"in {quality} with {heard} ({size} {direction}, {confidence})"
    return f"the labels are {size} too {direction} for {heard} ({confidence})"
