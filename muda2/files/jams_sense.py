"""What the schemas let through: labels that are well formed and make no sense.

Fields that break the schema are passed over, as they are reported already.
"""

import re
from collections.abc import Callable, Iterator
from numbers import Integral, Real
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import jams
import numpy as np

from muda2.files.jams_faults import Fault, annotation_faults
from muda2.labels.bulk import columns

Severity = Literal["error", "warning", "note"]

_ROUNDING_S = 1e-9
_SMALL_OVERLAP_S = 0.002
_SAME_END_S = 0.001
_A_LITTLE_PAST_S = 1.0
_FAR_PAST_S = 10.0
_ONE_AT_A_TIME = ("chord", "key_mode", "segment_")
_HIGHEST_HZ = 20_000
_HIGHEST_MIDI = 135  # 20 kHz


class Oddity(NamedTuple):
    """Oddities of one ``kind`` in one annotation are repeats of each other."""

    observation: int | None
    severity: Severity
    kind: str
    message: str


def oddities(
    annotation: jams.Annotation, duration_s: float, faults: list[Fault]
) -> Iterator[Oddity]:
    """Every oddity of an annotation that has these faults. An unknown duration is infinite."""
    if not annotation.data:
        yield Oddity(None, "note", "empty", "has no observations")
    if isinstance(annotation.time, Real) and float(annotation.time) > duration_s:
        message = f"its own time, {annotation.time:g} s, is past the end of the file"
        yield Oddity(None, "note", "start", message)
    namespace = str(annotation.namespace)
    if check := _VALUE_CHECKS.get(namespace):
        for row, each in _sound_rows(annotation, faults, ("value",)).items():
            if complaint := check(each.value):
                severity, text = complaint
                yield Oddity(row, severity, text, f"value: {each.value!r:.80} {text}")
    rows = _sound_rows(annotation, faults, ("time", "duration"))
    starts_s = np.array([each.time for each in rows.values()], float)
    ends_s = starts_s + [each.duration for each in rows.values()]
    yield from _past_the_end(list(rows), ends_s - duration_s)
    if namespace.startswith(_ONE_AT_A_TIME):
        yield from _overlaps(list(rows)[1:], np.maximum.accumulate(ends_s)[:-1] - starts_s[1:])


def fault_kinds(annotation: jams.Annotation, duration_s: float) -> list[str]:
    """The kinds of fault to mark a source's annotation with, so that its outputs are not blamed."""
    faults = annotation_faults(annotation)
    kinds = {fault.kind for fault in faults}
    if faults or _may_be_senseless(annotation, duration_s):
        # Past the end, a warning too: a stretch can make an error of it.
        found = oddities(annotation, duration_s, faults)
        kinds |= {
            o.kind
            for o in found
            if o.severity == "error" or (o.kind, o.severity) == ("end", "warning")
        }
    return sorted(kinds)


def _may_be_senseless(annotation: jams.Annotation, duration_s: float) -> bool:
    """A look in bulk at an annotation that fits its schema, as every load makes it."""
    if not annotation.data:
        return False
    times, durations, values, _ = columns(annotation)
    if (
        annotation.namespace == "key_mode"
        or times[-1] + max(durations) > duration_s + _A_LITTLE_PAST_S
    ):
        return True
    types = {"index": int, "frequency": float, "voiced": bool}
    try:
        return annotation.namespace == "pitch_contour" and any(
            set(map(type, map(itemgetter(key), values))) != {kind} for key, kind in types.items()
        )
    except KeyError:
        return True


def _sound_rows(
    annotation: jams.Annotation, faults: list[Fault], fields: tuple[str, ...]
) -> dict[int, jams.Observation]:
    faulty = {fault.observation for fault in faults if fault.kind.startswith(fields)}
    return {row: each for row, each in enumerate(annotation.data) if row not in faulty}


def _past_the_end(rows: list[int], excess_s: np.ndarray) -> Iterator[Oddity]:
    for i in np.flatnonzero(excess_s > _SAME_END_S):
        severity: Severity = "warning" if excess_s[i] <= _FAR_PAST_S else "error"
        if excess_s[i] <= _A_LITTLE_PAST_S:
            severity = "note"
        yield Oddity(rows[i], severity, "end", f"ends {excess_s[i]:.3f} s past the end of the file")


def _overlaps(rows: list[int], overlaps_s: np.ndarray) -> Iterator[Oddity]:
    for i in np.flatnonzero(overlaps_s > _ROUNDING_S):
        severity: Severity = "note" if overlaps_s[i] < _SMALL_OVERLAP_S else "warning"
        message = f"starts {overlaps_s[i] * 1000:,.3f} ms before an earlier observation ends"
        yield Oddity(rows[i], severity, "overlap", message)


Complaint = tuple[Severity, str] | None


def _key(value: str) -> Complaint:
    # jams only searches for this pattern, and so takes any word that starts with N.
    if re.fullmatch(jams.schema.__NAMESPACE__["key_mode"]["value"]["pattern"], value):
        return None
    return "error", "is not a key; write it like 'Eb:major', or 'N' for none"


def _contour_point(value: dict[str, Any]) -> Complaint:
    index, frequency, voiced = value.get("index"), value.get("frequency"), value.get("voiced")
    if type(index) is not int and not isinstance(index, Integral):
        return "error", "has no whole number as its 'index'"
    if type(frequency) is not float and not isinstance(frequency, Real):
        return "error", "has no number as its 'frequency'"
    if type(voiced) is not bool and not isinstance(voiced, np.bool_):
        return "error", "has neither true nor false as its 'voiced'"
    if voiced and value["frequency"] <= 0:
        return "note", "is voiced but has no positive frequency"
    return _hertz(value["frequency"])


def _hertz(value: float) -> Complaint:
    return ("warning", "is above the range of hearing") if abs(value) > _HIGHEST_HZ else None


def _midi(value: float) -> Complaint:
    return None if abs(value) <= _HIGHEST_MIDI else ("warning", "is no MIDI number; is it in Hz?")


_VALUE_CHECKS: dict[str, Callable[[Any], Complaint]] = {
    "key_mode": _key,
    "pitch_contour": _contour_point,
    "note_hz": _hertz,
    "pitch_hz": _hertz,
    "note_midi": _midi,
    "pitch_midi": _midi,
}
