"""Bring a recording and its labels together in a JAMS."""

import math
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import jams

from muda2.arguments import AnyPath, is_number
from muda2.dsp import Samples
from muda2.errors import InputError, ParameterError
from muda2.jams_io.convert import NO_AUDIO, check_packed, from_document, packing_marks, to_jams
from muda2.jams_io.documents import DEFAULTS, build_object, stored_history, to_document
from muda2.jams_io.faults import file_faults
from muda2.jams_io.oddities import fault_kinds
from muda2.jams_io.reader import read_document
from muda2.model import History, LoadOptions, Recording, SourceInfo
from muda2.model.audio_loading import load_audio
from muda2.model.matching import note_other_length, refuse_other_audio, refuse_other_length
from muda2.model.signal import refuse_nan


def load_jam_audio(
    jam_in: jams.JAMS | AnyPath | None,
    audio_file: AnyPath | None,
    validate: bool = True,
    strict: bool = True,
    fmt: str = "auto",
    *,
    sr: int | None = None,
    mono: bool = False,
    offset: float = 0.0,
    duration: float | None = None,
    on_unknown: str = "error",
) -> jams.JAMS:
    """Load a recording with its labels, ready to be deformed.

    Labels that break their schema are accepted, and marked as inherited faults.

    Parameters
    ----------
    jam_in
        A JAMS file, a `jams.JAMS` (which is copied), or None for no labels.
    audio_file
        The recording, or None to deform labels alone.
    validate, strict, fmt
        muda's. They change nothing: faults are always marked, and the content gives the format.
    sr, mono
        Resample, and mix the channels down. By default the file's own are kept.
    offset, duration
        Keep only this window of the audio and the labels, in seconds.
    on_unknown
        "drop" or "keep" the annotations that have no rule for a cut.

    Returns
    -------
    jams.JAMS
        With the audio packed in it; `get_audio` gives the samples.

    Examples
    --------
    >>> jam = load_jam_audio("song.jams", "song.wav", sr=16000, offset=2.4, duration=2)
    >>> jam.annotations["chord", 0].data[0].value, get_audio(jam)[0].shape
    ('A:min', (32000,))
    """
    options = LoadOptions(sr, mono, offset, duration, on_unknown)
    labels = load_labels(jam_in)
    if audio_file is None:
        if jam_in is None:
            raise ParameterError("give a JAMS, an audio file or both")
        if options.cuts:
            raise ParameterError("offset and duration need the audio; cut labels alone with Crop")
        return to_jams(labels)
    if not isinstance(audio_file, str | PathLike):
        raise ParameterError("audio_file must be a path; for samples in memory, use jam_pack")
    recording = load_audio(labels, Path(audio_file), options)
    source = recording.history.sources[-1]
    refuse_other_length(labels, source.duration, audio_file)
    jam = to_jams(replace(recording, owns_audio=True))
    known_hash = None if source.load.sr or source.load.mono else source.hash
    stored_history(jam).update(packing_marks(jam, *get_audio(jam), known_hash))
    return jam


def load_labels(jam_in: jams.JAMS | AnyPath | None) -> Recording:
    """Load the labels of a file or a JAMS, and mark the faults that they come with as inherited."""
    if isinstance(jam_in, str | PathLike):
        document, name, paths = read_document(jam_in), str(jam_in), [str(Path(jam_in).absolute())]
    elif isinstance(jam_in, jams.JAMS | None):
        document = DEFAULTS["jams"] | {"annotations": []} if jam_in is None else to_document(jam_in)
        name, paths = "the JAMS", []
    else:
        raise ParameterError(f"expected a JAMS, its path or None, not {type(jam_in).__name__}")
    recording = from_document(document, name)
    duration = recording.stated_duration if is_number(recording.stated_duration) else math.inf
    labels = [
        table.with_marks(inherited=fault_kinds(annotation, table, duration) or None)
        for annotation, table in zip(document["annotations"], recording.labels, strict=True)
    ]
    # We set the duration ourselves, so a missing one is no fault.
    timed = document | {"file_metadata": document["file_metadata"] | {"duration": 0.0}}
    history = recording.history.with_inherited([fault.kind for fault in file_faults(timed)])
    history = replace(history, paths=(*paths, *history.paths))
    return replace(recording, labels=labels, history=history)


def jam_pack(jam: jams.JAMS, **kwargs: Any) -> jams.JAMS:
    """Put audio, or anything else, into ``jam.sandbox.muda``, in place.

    Parameters
    ----------
    jam
        The labels.
    **kwargs
        ``_audio={"y": y, "sr": sr}`` gives the samples and their rate.

    Returns
    -------
    jams.JAMS
        `jam` itself, ready to be deformed.

    Examples
    --------
    >>> import numpy as np
    >>> jam = jam_pack(jams.JAMS(), _audio={"y": np.zeros(8000), "sr": 8000})
    >>> jam.file_metadata.duration
    1.0
    """
    if not isinstance(jam, jams.JAMS):
        raise ParameterError(f"jam_pack needs a jams.JAMS, not {type(jam).__name__}")
    stored = stored_history(jam)
    if kwargs.get("_audio") is None:
        history = History.from_json(stored, "the JAMS")
    else:
        history, kwargs = _pack_audio(jam, kwargs)
    in_memory = {key: stored[key] for key in ("_audio", "_hash", "_lengths") if key in stored}
    sandbox = build_object("sandbox", history.to_json())
    vars(sandbox).update(in_memory, **kwargs)
    History.from_json(vars(sandbox), "the JAMS")
    vars(jam.sandbox)["muda"] = sandbox
    return jam


def _pack_audio(jam: jams.JAMS, kwargs: dict[str, Any]) -> tuple[History, dict[str, Any]]:
    name = "the audio to pack"
    y, sr = check_packed(kwargs["_audio"], name)
    refuse_nan(y, name)
    labels, source = load_labels(jam), SourceInfo.from_samples(y, sr)
    held = stored_history(jam).get("_audio")
    if not held or SourceInfo.from_samples(*check_packed(held, name)).hash != source.hash:
        refuse_other_audio(labels, source, y, name)
    refuse_other_length(labels, source.duration, name)
    if jam.file_metadata.duration is None:
        jam.file_metadata.duration = source.duration
    for annotation, table in zip(jam.annotations, labels.labels, strict=True):
        if inherited := table.marks.get("inherited"):
            marks = getattr(annotation.sandbox, "muda", {}) | {"inherited": inherited}
            vars(annotation)["sandbox"] = jams.Sandbox(**vars(annotation.sandbox) | {"muda": marks})
    packed = {"_audio": {"y": y, "sr": sr}} | packing_marks(jam, y, sr, source.hash)
    return note_other_length(labels, source).with_source(source), kwargs | packed


def get_audio(jam: jams.JAMS) -> tuple[Samples, int]:
    """Get the audio of a loaded JAMS or an output.

    Parameters
    ----------
    jam
        From `load_jam_audio`, `jam_pack` or a deformer.

    Returns
    -------
    y, sr
        The float32 samples, shaped ``(n,)`` or ``(channels, n)``, and their rate.

    Examples
    --------
    >>> y, sr = get_audio(load_jam_audio(None, "song.wav"))
    >>> len(y) / sr
    9.6
    """
    audio = stored_history(jam).get("_audio") if isinstance(jam, jams.JAMS) else None
    if audio is None:
        raise InputError(NO_AUDIO)
    return audio["y"], audio["sr"]
