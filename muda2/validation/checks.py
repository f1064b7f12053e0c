"""`validate`: check one JAMS against its schemas, against sense and against its audio."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import jams
import numpy as np

from muda2.arguments import AnyPath, Paths, is_number
from muda2.dsp import Samples
from muda2.errors import InputError, ParameterError
from muda2.jams_io.column_check import Fault
from muda2.jams_io.convert import marks_of
from muda2.jams_io.documents import Document, stored_history, to_document
from muda2.jams_io.faults import annotation_faults, file_faults
from muda2.jams_io.oddities import oddities
from muda2.jams_io.reader import read_document
from muda2.labels import LabelTable
from muda2.model import History

from . import provenance
from .audio_lookup import FoundAudio, audio_beside
from .audit import audit_findings
from .findings import Finding, Findings, file_finding
from .notes import as_floats
from .stem_labels import check_owners
from .stem_sum import check_sum

type GivenAudio = AnyPath | Mapping[str, Paths] | tuple[Samples | Mapping[str, Samples], int]

_NO_AUDIO = "no audio to check it against; put a recording of the same name beside the JAMS"


def validate(
    jam_or_path: jams.JAMS | AnyPath,
    against_audio: bool = False,
    *,
    audio: GivenAudio | None = None,
) -> Findings:
    """Check a JAMS against its schemas, against sense and, if asked, against its audio.

    Parameters
    ----------
    jam_or_path
        A `jams.JAMS`, or a .jams or .jamz file. A file that cannot be read gives an error finding.
    against_audio
        Also measure the time offset and the transposition of the labels; of a stem's own labels,
        against that stem.
    audio
        A file, a song's folder, a dict of files by stem, or ``(y, sr)``, where `y` may be a dict
        of stems. By default the audio packed in the JAMS, or else the recording of the same name
        beside the file, or else the song in its folder. Where there is audio, its duration and
        hashes are checked, and the sum of its stems.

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
    if not isinstance(audio, str | PathLike | Mapping | None) and not _is_samples_and_rate(audio):
        raise ParameterError(
            f"audio must be a path, a dict of paths or (y, sr), not this {type(audio).__name__}"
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
    given: GivenAudio | None,
) -> Iterator[Finding]:
    stored = stored_history(document)
    history, history_findings = provenance.check_history(stored)
    yield from _group(_schema_findings(file_faults(document), None), history.inherited)
    yield from history_findings

    stated = document["file_metadata"]["duration"]
    duration_s = stated if is_number(stated) and stated >= 0 else math.inf
    packed = stored.get("_audio") if given is None and path is None else None
    annotations = {i: each for i, each in enumerate(document["annotations"]) if each is not None}
    marks = {index: marks_of(annotation) for index, annotation in annotations.items()}
    named = {str(each["stem"]) for each in marks.values() if "stem" in each}
    try:
        audio = _load_audio(given, packed, path, history, named)
    except InputError as error:
        audio = None
        yield file_finding("error", str(error))
    else:
        if against_audio and audio is None:
            yield file_finding("error", _NO_AUDIO)
    if audio is not None:
        yield from provenance.check_duration(duration_s, audio.mixture.shape[-1] / audio.sr)
        duration_s = audio.mixture.shape[-1] / audio.sr
        yield from (file_finding("error", fault) for fault in audio.faults.values())
        if packed is None:
            yield from provenance.check_saved_hashes(history, audio)
        else:
            yield from provenance.check_loaded_hashes(history)
        yield from check_sum(history, audio, history.output if packed is None else None)

    yield from _group(check_owners(marks, audio, history), ())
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
        yield from audit_findings(tables, audio, history)


def _load_audio(
    given: GivenAudio | None, packed: Any, path: Path | None, history: History, named: set[str]
) -> FoundAudio | None:
    if packed is not None:
        return FoundAudio.from_packed(packed)
    found = audio_beside(path, history, named) if given is None and path else given
    return None if found is None else FoundAudio.from_argument(found, history)


def _is_samples_and_rate(audio: object) -> bool:
    if not isinstance(audio, tuple) or len(audio) != 2 or not isinstance(audio[1], Real):
        return False
    try:
        return isinstance(audio[0], Mapping) or np.ndim(audio[0]) > 0
    except ValueError:  # Its rows differ in length.
        return False


def _to_table(annotation: Document) -> LabelTable:
    """Build a table even of malformed rows; a time that is no number becomes NaN."""
    times, durations, values, _ = annotation["data"]
    namespace = str(annotation["namespace"])
    seconds, marks = (as_floats(times), as_floats(durations)), marks_of(annotation)
    return LabelTable.from_columns(namespace, seconds[0], seconds[1], values, marks=marks)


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
