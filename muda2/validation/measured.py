"""Put the audit's measurements into words."""

from collections.abc import Iterator

import jams

from .audit import Audit
from .findings import Check, Finding, Severity
from .verdict import Measurement


def measured_findings(
    annotations: dict[int, jams.Annotation], audits: list[Audit], *, is_mix: bool
) -> Iterator[Finding]:
    """A finding per measurement: an error where labels are displaced, and otherwise a note.

    In a mix of two recordings the labels of one may fit the other better, so there it only warns.
    """
    if_displaced: Severity = "warning" if is_mix else "error"
    for (index, annotation), found in zip(annotations.items(), audits, strict=True):
        if found.offset_s:
            yield _finding(index, annotation.namespace, "offset", found.offset_s, if_displaced)
        if found.semitones:
            yield _finding(
                index, annotation.namespace, "transposition", found.semitones, if_displaced
            )


def _finding(
    index: int, namespace: str, check: Check, found: Measurement, if_displaced: Severity
) -> Finding:
    severity: Severity = if_displaced if found.verdict == "displaced" else "note"
    message = f"{namespace}: {_words(check, found)}"
    return Finding(None, index, None, severity, message, 1, check, found.value, found.confidence)


def _words(check: Check, found: Measurement) -> str:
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
        return f"in {quality} with the audio ({size} {direction}, {confidence})"
    return f"the labels are {size} too {direction} for the audio ({confidence})"
