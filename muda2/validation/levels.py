"""Run the three levels of validation on one JAMS, and gather what they find."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import jams
import numpy as np

from muda2.core.loading import AnyPath
from muda2.core.record import stored_record
from muda2.core.signal import checked_audio
from muda2.dsp import Samples
from muda2.errors import InputError, ParameterError
from muda2.files.audio_reader import read_audio
from muda2.files.jams_faults import Fault, annotation_faults, file_faults
from muda2.files.jams_reader import read_jams
from muda2.files.jams_sense import oddities
from muda2.files.pairing import audio_for
from muda2.labels.track import marks

from .audit import audit
from .findings import Finding, Findings
from .measured import measured_findings
from .provenance import (
    count_steps,
    duration_findings,
    history_findings,
    packed_hash_findings,
    saved_hash_findings,
)
from .spectra import Spectra

Audio = tuple[Samples, int]

_NO_AUDIO = "no audio to check it against; put a recording of the same name beside the JAMS"


def validate(
    jam_or_path: jams.JAMS | AnyPath,
    against_audio: bool = False,
    *,
    audio: AnyPath | Audio | None = None,
) -> Findings:
    """Check a JAMS against its schemas, against sense and, if asked, against its audio.

    Parameters
    ----------
    jam_or_path
        A `jams.JAMS`, or a .jams or .jamz file. A file that cannot be read gives an error finding.
    against_audio
        Also measure the time offset and the transposition of the labels.
    audio
        A file or ``(y, sr)``. By default the audio packed in the JAMS, or else the recording of
        the same name beside the file. Where there is audio, its duration and hash are checked.

    Returns
    -------
    Findings
        A list, with ``ok``, ``errors`` and ``to_dataframe()``.

    Examples
    --------
    >>> jam = jams.JAMS(file_metadata={"duration": 1.0})
    >>> jam.annotations.append(jams.Annotation("key_mode"))
    >>> jam.annotations[0].append(time=0, duration=1, value="Nonsense")
    >>> validate(jam).ok
    False
    """
    if not isinstance(against_audio, int | np.bool_):
        raise ParameterError(
            f"against_audio must be True or False, not {type(against_audio).__name__}; "
            "give a recording as audio="
        )
    if not isinstance(audio, str | PathLike | None) and not _is_samples_and_rate(audio):
        raise ParameterError(
            f"audio must be a path or (y, sr) with an array y, not this {type(audio).__name__}"
        )
    if isinstance(jam_or_path, jams.JAMS):
        return Findings(_findings(jam_or_path, None, against_audio, audio))
    if not isinstance(jam_or_path, str | PathLike):
        raise ParameterError(f"validate needs a JAMS or its path, not {type(jam_or_path).__name__}")
    path = Path(jam_or_path)
    try:
        jam = read_jams(path)
    except InputError as error:
        message = str(error).removeprefix(str(path)).lstrip(":, ")
        return Findings([Finding(str(path), None, None, "error", message, check="schema")])
    found = _findings(jam, path, against_audio, audio)
    return Findings(replace(finding, file=str(path)) for finding in found)


def _findings(
    jam: jams.JAMS, path: Path | None, against_audio: bool, given: AnyPath | Audio | None
) -> Iterator[Finding]:
    record = stored_record(jam)
    yield from _grouped(_schema_findings(file_faults(jam), None, record))
    malformed = list(history_findings(record))
    yield from malformed
    if malformed:
        record = {"_audio": record.get("_audio")}

    stated = jam.file_metadata.duration
    stated_s = float(stated) if isinstance(stated, Real) and float(stated) >= 0 else math.inf
    annotations = {i: a for i, a in enumerate(jam.annotations) if isinstance(a, jams.Annotation)}
    try:
        audio = _audio(given, record.get("_audio") if path is None else None, path)
    except InputError as error:
        audio = None
        yield Finding(None, None, None, "error", str(error))
    else:
        if against_audio and audio is None:
            yield Finding(None, None, None, "error", _NO_AUDIO)
    duration_s = stated_s if audio is None else audio[0].shape[-1] / audio[1]
    if audio is not None:
        yield from duration_findings(stated_s, duration_s)
        is_packed = given is None and path is None
        yield from (
            packed_hash_findings(record) if is_packed else saved_hash_findings(record, audio[0])
        )

    of_headers: list[tuple[str, Finding]] = []  # These repeat from one annotation to the next.
    for index, annotation in annotations.items():
        found = list(_annotation_findings(index, annotation, duration_s))
        of_headers += [each for each in found if each[0] == "start"]
        yield from _grouped(each for each in found if each[0] != "start")
    yield from _grouped(of_headers)
    if against_audio and audio is not None:
        is_reversed = count_steps(record, "Reverse") % 2 == 1
        audits = audit(list(annotations.values()), Spectra(*audio), timed=not is_reversed)
        yield from measured_findings(annotations, audits, is_mix=count_steps(record, "Mix") > 0)


def _audio(given: AnyPath | Audio | None, packed: Any, path: Path | None) -> Audio | None:
    if given is None and packed is not None:
        return checked_audio(packed, "the packed audio")
    if given is None and path is not None:
        given = audio_for(path)
    if given is None:
        return None
    if isinstance(given, str | PathLike):
        y, info = read_audio(Path(given))
        return y, info.sr
    return checked_audio({"y": given[0], "sr": given[1]}, "the audio")


def _is_samples_and_rate(audio: object) -> bool:
    if not isinstance(audio, tuple) or len(audio) != 2 or not isinstance(audio[1], Real):
        return False
    try:
        return np.ndim(audio[0]) > 0
    except ValueError:  # Its rows differ in length.
        return False


def _annotation_findings(
    index: int, annotation: jams.Annotation, duration_s: float
) -> Iterator[tuple[str, Finding]]:
    faults = annotation_faults(annotation)
    yield from _schema_findings(faults, index, marks(annotation))
    for oddity in oddities(annotation, duration_s, faults):
        finding = Finding(None, index, oddity.observation, oddity.severity, oddity.message)
        yield _excused(oddity.kind, finding, marks(annotation))


def _schema_findings(
    faults: list[Fault], index: int | None, noted: dict[str, Any]
) -> Iterator[tuple[str, Finding]]:
    for fault in faults:
        finding = Finding(None, index, fault.observation, "error", fault.message, check="schema")
        yield _excused(fault.kind, finding, noted)


def _excused(kind: str, finding: Finding, noted: dict[str, Any]) -> tuple[str, Finding]:
    """An error of a kind that the source already had is a warning."""
    inherited = noted.get("inherited")
    if finding.severity == "error" and isinstance(inherited, list) and kind in inherited:
        message = f"{finding.message} (inherited from the source)"
        finding = replace(finding, severity="warning", message=message)
    return kind, finding


def _grouped(found: Iterable[tuple[str, Finding]]) -> Iterator[Finding]:
    """The first finding of each kind and severity, with the count of them all."""
    firsts: dict[tuple[str, str], Finding] = {}
    counts: Counter[tuple[str, str]] = Counter()
    for kind, finding in found:
        firsts.setdefault((kind, finding.severity), finding)
        counts[kind, finding.severity] += 1
    return (replace(finding, count=counts[key]) for key, finding in firsts.items())
