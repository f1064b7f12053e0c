"""Bring a recording and its labels together."""

import math
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import jams
import numpy as np

from muda2.core.distributions import is_number
from muda2.core.matching import refuse_other_audio, refuse_other_length, with_length_noted
from muda2.core.record import (
    Record,
    adopted,
    source_record,
    stored_record,
    with_inherited,
    with_source,
)
from muda2.core.recording import NO_AUDIO, Recording, packed
from muda2.core.schemas import refuse_malformed
from muda2.core.signal import Extent, checked_audio, refuse_nan
from muda2.dsp import Samples
from muda2.dsp.channels import downmix
from muda2.dsp.resample import resample
from muda2.errors import InputError, ParameterError, naming
from muda2.files.audio_reader import audio_info, read_audio
from muda2.files.jams_faults import file_faults
from muda2.files.jams_reader import read_jams
from muda2.files.jams_sense import fault_kinds
from muda2.labels import Effect, TimeMap
from muda2.labels.apply import ON_UNKNOWN, apply_effect
from muda2.labels.bulk import replaced
from muda2.labels.track import marked

AnyPath = str | PathLike[str]


@dataclass(frozen=True)
class LoadOptions:
    """How a source is converted and cut as it is loaded; see `load_jam_audio`."""

    sr: int | None = None
    mono: bool = False
    offset: float = 0.0
    duration: float | None = None
    on_unknown: str = "error"

    def __post_init__(self) -> None:
        if self.sr is not None and not (is_number(self.sr) and 1 <= self.sr == int(self.sr) <= 1e6):
            raise ParameterError(f"sr must be a whole number of Hz, not {self.sr!r}")
        if not is_number(self.offset) or self.offset < 0:
            raise ParameterError(f"offset must be 0 or more seconds, not {self.offset!r}")
        if self.duration is not None and not (is_number(self.duration) and self.duration > 0):
            raise ParameterError(f"duration must be more than 0 seconds, not {self.duration!r}")
        if self.on_unknown not in ON_UNKNOWN:
            raise ParameterError(f"on_unknown must be one of {', '.join(ON_UNKNOWN)}")

    def window(self, sr: int, n_samples: int, name: object) -> tuple[int, int]:
        """The first sample to keep and the one after the last."""
        start = round(float(self.offset) * sr)
        if start >= n_samples:
            raise InputError(
                f"{name}: offset {self.offset} s is past its end at {n_samples / sr:.3f} s"
            )
        length = math.inf if self.duration is None else max(1, round(float(self.duration) * sr))
        return start, int(min(start + length, n_samples))

    def cut(self, y: Samples, sr: int, name: object) -> Samples:
        """A copy of the window of a whole recording."""
        start, stop = self.window(sr, y.shape[-1], name)
        return y[..., start:stop].copy()

    def in_effect(self, y: Samples, sr: int, n_samples: int) -> Record:
        """The options that made a difference to `y`, a window of `n_samples`, for the record."""
        cuts = y.shape[-1] < n_samples
        used = LoadOptions(
            None if self.sr in (None, sr) else int(self.sr),
            bool(self.mono and y.ndim > 1),
            float(self.offset) if cuts else 0.0,
            float(self.duration) if cuts and self.duration else None,
            self.on_unknown if cuts else "error",
        )
        return {
            f.name: getattr(used, f.name)
            for f in fields(used)
            if getattr(used, f.name) != f.default
        }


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
        muda's. They change nothing: faults are always marked, and the suffix gives the format.
    sr, mono
        Resample, and mix the channels down. By default the file's own are kept.
    offset, duration
        Keep only this window of the audio and the labels, in seconds.
    on_unknown
        "drop" or "keep" the annotations that have no rule for a cut.
    """
    options = LoadOptions(sr, mono, offset, duration, on_unknown)
    labels = read_labels(jam_in)
    if audio_file is None:
        if jam_in is None:
            raise ParameterError("give a JAMS, an audio file or both")
        return _without_audio(labels, options).to_jams()
    if not isinstance(audio_file, str | PathLike):
        raise ParameterError("audio_file must be a path; for samples in memory, use jam_pack")
    recording = with_audio_file(labels, Path(audio_file), options)
    source = recording.record["sources"][-1]
    refuse_other_length(labels, source, audio_file)
    jam = replace(recording, owns_signal=True).to_jams()
    is_as_decoded = not {"sr", "mono"} & source["load"].keys()
    jam.sandbox.muda.update(
        **packed(jam, *get_audio(jam), source["hash"] if is_as_decoded else None)
    )
    return jam


def read_labels(jam_in: jams.JAMS | AnyPath | None) -> Recording:
    """The labels of a file or a JAMS, with the faults that they came with marked."""
    if not isinstance(jam_in, jams.JAMS | str | PathLike | None):
        raise ParameterError(f"expected a JAMS, its path or None, not {type(jam_in).__name__}")
    name, paths = "the JAMS", []
    if jam_in is None or isinstance(jam_in, jams.JAMS):
        jam = jams.JAMS() if jam_in is None else jam_in
    else:
        jam, name, paths = read_jams(Path(jam_in)), str(jam_in), [str(Path(jam_in).absolute())]
    refuse_malformed(adopted(stored_record(jam), name), name)
    recording = Recording.of_labels(replaced(jam, annotations=_with_faults_marked(jam)), name)
    paths += recording.record.get("_paths", [])
    record = with_inherited(recording.record, _file_faults(jam))
    return replace(recording, record=record | {"_paths": paths})


def with_audio_file(labels: Recording, path: Path, options: LoadOptions) -> Recording:
    """The labels with their recording, of which only the window asked for is decoded."""
    if options.offset or options.duration:
        info = audio_info(path)
        start, stop = options.window(info.sr, info.n_samples, path)
        y, info = read_audio(path, start, stop - start)
    else:
        y, info = read_audio(path)
    checked_audio({"y": y, "sr": info.sr}, str(path))
    source = {"name": path.name} | source_record(y, info.sr, info)
    refuse_other_audio(labels, source, y if y.shape[-1] == info.n_samples else None, path)
    record = with_length_noted(labels, source)
    paths = [*record.get("_paths", []), str(path.absolute())]
    return with_decoded(replace(labels, record=record | {"_paths": paths}), y, source, options)


def with_decoded(labels: Recording, y: Samples, source: Record, options: LoadOptions) -> Recording:
    """The labels with `y`: the window that `options` asks for, as decoded from `source`."""
    sr, n_samples = source["sr"], source["n_samples"]
    if y.shape[-1] < n_samples:
        labels = _cut(labels, Extent(sr, (n_samples,)), options, source.get("name"))
    source = source | {"load": options.in_effect(y, sr, n_samples)}
    if options.mono:
        with naming(source.get("name", "the audio")):
            y = downmix(y)
    if options.sr not in (None, sr):
        y, sr = resample(y, sr, options.sr), int(options.sr)
    return labels.with_audio(y, sr, source)


def jam_pack(jam: jams.JAMS, **kwargs: Any) -> jams.JAMS:
    """Put audio, or anything else, into ``jam.sandbox.muda``, in place.

    Examples
    --------
    >>> import numpy as np
    >>> jam = jam_pack(jams.JAMS(), _audio={"y": np.zeros(8000), "sr": 8000})
    >>> jam.file_metadata.duration
    1.0
    """
    if not isinstance(jam, jams.JAMS):
        raise ParameterError(f"jam_pack needs a jams.JAMS, not {type(jam).__name__}")
    record = adopted(stored_record(jam), "the JAMS") | kwargs
    refuse_malformed(record, "the JAMS")
    if kwargs.get("_audio") is not None:
        y, sr = checked_audio(kwargs["_audio"], "the audio to pack")
        refuse_nan(y, "the audio to pack")
        source: Record = source_record(y, sr) | {"load": {}}
        labels, held = Recording.of_labels(jam), stored_record(jam).get("_audio")
        if record["sources"] and not (held and np.array_equal(held["y"], y)):
            refuse_other_audio(labels, source, y, "the audio to pack")
        refuse_other_length(labels, source, "the audio to pack")
        if jam.file_metadata.duration is None:
            jam.file_metadata.duration = y.shape[-1] / sr
        for annotation, noted in zip(jam.annotations, _with_faults_marked(jam), strict=True):
            vars(annotation)["sandbox"] = noted.sandbox
        record = with_length_noted(replace(labels, record=record), source)
        record = with_inherited(with_source(record, source), _file_faults(jam))
        record |= {"_audio": {"y": y, "sr": sr}} | packed(jam, y, sr, source["hash"])
    vars(jam.sandbox)["muda"] = replaced(jams.Sandbox(), **record)
    return jam


def get_audio(jam: jams.JAMS) -> tuple[Samples, int]:
    """The samples and the rate of a loaded JAMS or an output."""
    audio = stored_record(jam).get("_audio") if isinstance(jam, jams.JAMS) else None
    if audio is None:
        raise InputError(NO_AUDIO)
    return audio["y"], audio["sr"]


def _with_faults_marked(jam: jams.JAMS) -> list[jams.Annotation]:
    stated = jam.file_metadata.duration
    duration = stated if is_number(stated) else math.inf
    return [marked(each, inherited=fault_kinds(each, duration)) for each in jam.annotations]


def _file_faults(jam: jams.JAMS) -> list[str]:
    """The faults outside the annotations, but for the duration, which we set ourselves."""
    timed = replaced(jam, file_metadata=replaced(jam.file_metadata, duration=0.0))
    return [fault.kind for fault in file_faults(timed)]


def _cut(labels: Recording, extent: Extent, options: LoadOptions, name: object) -> Recording:
    start, stop = (n / extent.sr for n in options.window(extent.sr, extent.n_samples, name))
    effect = Effect(TimeMap.window(start, stop))
    with naming(name):
        tracks = apply_effect(
            labels.tracks, effect, extent.duration, stop - start, on_unknown=options.on_unknown
        )
    return replace(labels, tracks=tracks)


def _without_audio(labels: Recording, options: LoadOptions) -> Recording:
    if options.offset or options.duration:
        raise ParameterError("offset and duration need the audio; cut labels alone with Crop")
    duration = labels.shell.file_metadata.duration or labels.extent.duration
    metadata = replaced(labels.shell.file_metadata, duration=duration)
    return replace(labels, shell=replaced(labels.shell, file_metadata=metadata))
