"""Find labels that pass their schema and still make no sense, such as overlapping chords.

Fields that break the schema are passed over, as they are reported already.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import jams
import numpy as np

from muda2.jams_io.column_check import Fault
from muda2.jams_io.documents import Document
from muda2.jams_io.faults import annotation_faults
from muda2.labels import LabelTable

Severity = Literal["error", "warning", "note"]

_SEVERITIES: tuple[Severity, ...] = ("note", "warning", "error")
_ROUNDING_S = 1e-9
_SMALL_OVERLAP_S = 0.002
_SAME_END_S = 0.001
_A_LITTLE_PAST_S = 1.0
_FAR_PAST_S = 10.0
_ONE_AT_A_TIME = ("chord", "key_mode", "segment_")
_HIGHEST_HZ = 20_000
_HIGHEST_MIDI = 135  # 20 kHz


class Oddity(NamedTuple):
    """One finding. Those of one `kind` in one annotation are reported together."""

    observation: int | None
    severity: Severity
    kind: str
    message: str


def oddities(annotation: Document, duration_s: float, faults: list[Fault]) -> Iterator[Oddity]:
    """Yield the oddities of an annotation with these faults. An unknown duration is infinite."""
    times, durations, values, _ = annotation["data"]
    namespace, start_s = str(annotation["namespace"]), annotation["time"]

    def valid_rows(*fields: str) -> list[int]:
        faulty = {fault.observation for fault in faults if fault.kind.startswith(fields)}
        return [row for row in range(len(times)) if row not in faulty]

    if not times:
        yield Oddity(None, "note", "empty", "has no observations")
    if isinstance(start_s, Real) and float(start_s) > duration_s:
        message = f"its own time, {start_s:g} s, is past the end of the file"
        yield Oddity(None, "note", "start", message)
    if check := _VALUE_CHECKS.get(namespace):
        for row in valid_rows("value"):
            if complaint := check(values[row]):
                severity, text = complaint
                yield Oddity(row, severity, text, f"value: {values[row]!r:.80} {text}")
    rows = valid_rows("time", "duration")
    starts_s = np.array([times[row] for row in rows], float)
    ends_s = starts_s + [durations[row] for row in rows]
    excess_s = ends_s - duration_s
    for i in np.flatnonzero(excess_s > _SAME_END_S):
        severity = _SEVERITIES[bisect_left((_A_LITTLE_PAST_S, _FAR_PAST_S), excess_s[i])]
        yield Oddity(rows[i], severity, "end", f"ends {excess_s[i]:.3f} s past the end of the file")
    if namespace.startswith(_ONE_AT_A_TIME):
        overlaps_s = np.maximum.accumulate(ends_s)[:-1] - starts_s[1:]
        for i in np.flatnonzero(overlaps_s > _ROUNDING_S):
            severity = "note" if overlaps_s[i] < _SMALL_OVERLAP_S else "warning"
            message = f"starts {overlaps_s[i] * 1000:,.3f} ms before an earlier observation ends"
            yield Oddity(rows[i + 1], severity, "overlap", message)


def fault_kinds(annotation: Document, table: LabelTable, duration_s: float) -> list[str]:
    """List the kinds of fault of a source's annotation, so that its outputs are not blamed."""
    faults = annotation_faults(annotation)
    kinds = {fault.kind for fault in faults}
    # Every load comes here, so the rows are only gone through where one may be in error.
    is_odd_contour = table.namespace == "pitch_contour" and table.values.dtype == object
    runs_over = len(table) and table.ends.max() > duration_s + _A_LITTLE_PAST_S
    if faults or is_odd_contour or runs_over or table.namespace == "key_mode":
        # Past the end, a warning counts too: a stretch can make an error of it.
        for _, severity, kind, _ in oddities(annotation, duration_s, faults):
            if severity == "error" or (kind, severity) == ("end", "warning"):
                kinds.add(kind)
    return sorted(kinds)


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
