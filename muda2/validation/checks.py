"""`validate`: check one JAMS against its schemas, against sense and against its audio."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import jams
import numpy as np

from muda2.arguments import AnyPath, is_number
from muda2.dsp import Samples
from muda2.errors import InputError, ParameterError
from muda2.files.audio.reader import read_audio
from muda2.files.pairing import audio_for
from muda2.files.songs import MIXTURE
from muda2.jams_io.column_check import Fault
from muda2.jams_io.convert import check_packed, marks_of
from muda2.jams_io.documents import Document, stored_history, to_document
from muda2.jams_io.faults import annotation_faults, file_faults
from muda2.jams_io.oddities import oddities
from muda2.jams_io.reader import read_document
from muda2.labels import LabelTable
from muda2.model.signal import check_audio

from . import provenance
from .audit import audit_findings
from .findings import Finding, Findings, file_finding
from .notes import as_floats
from .spectra import Spectra

type SamplesAndRate = tuple[Samples, int]

_NO_AUDIO = "no audio to check it against; put a recording of the same name beside the JAMS"


def validate(
    jam_or_path: jams.JAMS | AnyPath,
    against_audio: bool = False,
    *,
    audio: AnyPath | SamplesAndRate | None = None,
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
    >>> validate("song.jams", against_audio=True).ok
    True
    >>> jam = jams.load("song.jams")
    >>> jam.file_metadata.duration = 12.0
    >>> print(validate(jam, audio="song.wav"))
    error: its duration is 12.000 s, but the audio lasts 9.600 s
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
        return Findings(_check_document(to_document(jam_or_path), None, against_audio, audio))
    if not isinstance(jam_or_path, str | PathLike):
        raise ParameterError(f"validate needs a JAMS or its path, not {type(jam_or_path).__name__}")
    path = Path(jam_or_path)
    try:
        document = read_document(path)
    except InputError as error:
        message = str(error).removeprefix(str(path)).lstrip(":, ")
        return Findings([Finding(str(path), None, None, "error", message, check="schema")])
    found = _check_document(document, path, against_audio, audio)
    return Findings(replace(finding, file=str(path)) for finding in found)


def _check_document(
    document: Document,
    path: Path | None,
    against_audio: bool,
    given: AnyPath | SamplesAndRate | None,
) -> Iterator[Finding]:
    stored = stored_history(document)
    history, history_findings = provenance.check_history(stored)
    yield from _group(_schema_findings(file_faults(document), None), history.inherited)
    yield from history_findings

    stated = document["file_metadata"]["duration"]
    duration_s = stated if is_number(stated) and stated >= 0 else math.inf
    packed = stored.get("_audio") if given is None and path is None else None
    try:
        audio = _load_audio(given, packed, path)
    except InputError as error:
        audio = None
        yield file_finding("error", str(error))
    else:
        if against_audio and audio is None:
            yield file_finding("error", _NO_AUDIO)
    if audio is not None:
        y, sr = audio
        yield from provenance.check_duration(duration_s, y.shape[-1] / sr)
        duration_s = y.shape[-1] / sr
        if packed is None:
            yield from provenance.check_saved_hash(history, y)
        else:
            yield from provenance.check_loaded_hash(history)

    annotations = {i: each for i, each in enumerate(document["annotations"]) if each is not None}
    late_starts: list[tuple[str, Finding]] = []  # These are grouped across annotations.
    for index, annotation in annotations.items():
        faults = annotation_faults(annotation)
        found = _schema_findings(faults, index)
        for row, severity, kind, message in oddities(annotation, duration_s, faults):
            finding = Finding(None, index, row, severity, message)
            (late_starts if kind == "start" else found).append((kind, finding))
        inherited = marks_of(annotation).get("inherited")
        yield from _group(found, inherited if isinstance(inherited, list) else ())
    yield from _group(late_starts, ())
    if against_audio and audio is not None:
        tables = {index: _to_table(annotation) for index, annotation in annotations.items()}
        yield from audit_findings(tables, Spectra(*audio), history)


def _load_audio(
    given: AnyPath | SamplesAndRate | None, packed: Any, path: Path | None
) -> SamplesAndRate | None:
    if packed is not None:
        parts, sr = check_packed(packed, "the packed audio")
        return parts[MIXTURE], sr
    if given is None and path is not None:
        given = audio_for(path)
    if isinstance(given, str | PathLike):
        y, info = read_audio(Path(given))
        return y, info.sr
    return given and check_audio(*given, "the audio")


def _is_samples_and_rate(audio: object) -> bool:
    if not isinstance(audio, tuple) or len(audio) != 2 or not isinstance(audio[1], Real):
        return False
    try:
        return np.ndim(audio[0]) > 0
    except ValueError:  # Its rows differ in length.
        return False


def _to_table(annotation: Document) -> LabelTable:
    """Build a table even of malformed rows; a time that is no number becomes NaN."""
    times, durations, values, _ = annotation["data"]
    namespace = str(annotation["namespace"])
    return LabelTable.from_columns(namespace, as_floats(times), as_floats(durations), values)


def _schema_findings(faults: list[Fault], index: int | None) -> list[tuple[str, Finding]]:
    return [
        (fault.kind, Finding(None, index, fault.observation, "error", fault.message, 1, "schema"))
        for fault in faults
    ]


def _group(found: Iterable[tuple[str, Finding]], inherited: Collection[str]) -> Iterator[Finding]:
    """Keep the first finding of each kind and severity, and count them all.

    An error of an `inherited` kind, which the source had already, becomes a warning.
    """
    groups = defaultdict(list)
    for kind, finding in found:
        if finding.severity == "error" and kind in inherited:
            finding = finding.as_inherited()
        groups[kind, finding.severity].append(finding)
    return (replace(group[0], count=len(group)) for group in groups.values())
