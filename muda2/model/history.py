"""How a recording was made, and how to recognise it. A JAMS stores this at ``sandbox.muda``.

docs/replay.md describes the JSON, and `history_schema` checks it.
"""

import math
import platform
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache
from importlib import metadata
from pathlib import PureWindowsPath
from typing import Any

from muda2 import __version__
from muda2.arguments import is_number
from muda2.dsp import Samples
from muda2.dsp.identity import fingerprint, probe, sample_hash
from muda2.errors import InputError, ParameterError
from muda2.files.audio.formats import AudioInfo
from muda2.files.audio.writer import Encoded
from muda2.files.identity import same_samples
from muda2.labels.apply import check_on_unknown
from muda2.model.history_schema import FORMAT, MAX_STEPS, layout_faults

Json = dict[str, Any]

_LIBRARIES = ("av", "jams", "lameenc", "librosa", "numba", "numpy", "scipy", "soundfile", "soxr")
_OWN_KEYS = {"format", "version", "sources", "history", "output", "inherited", "verified"}
# These stay in memory, beside the history.
_OWN_KEYS |= {"_audio", "_hash", "_lengths", "_paths"}
_MUDA_PATH_KEYS = ("filename", "files", "ir_files")


@cache
def build_versions() -> dict[str, str]:
    """Name the libraries and the processor, which decide the last bit of a sample."""
    import soundfile
    from llvmlite.binding import get_host_cpu_name

    return {
        "muda2": __version__,
        **{name: metadata.version(name) for name in _LIBRARIES},
        "libsndfile": soundfile.__libsndfile_version__,
        "python": platform.python_version(),
        "processor": f"{platform.system()} {get_host_cpu_name()}",
    }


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
        check_on_unknown(self.on_unknown)

    @property
    def cuts(self) -> bool:
        return bool(self.offset or self.duration)

    def window(self, sr: int, n_samples: int, name: object) -> tuple[int, int]:
        """Compute the first sample to keep and the one after the last."""
        start = round(float(self.offset) * sr)
        if start >= n_samples:
            raise InputError(
                f"{name}: offset {self.offset} s is past its end at {n_samples / sr:.3f} s"
            )
        length = math.inf if self.duration is None else max(1, round(float(self.duration) * sr))
        return start, int(min(start + length, n_samples))

    def cut(self, y: Samples, sr: int, name: object) -> Samples:
        """Copy the window out of a whole recording."""
        start, stop = self.window(sr, y.shape[-1], name)
        return y[..., start:stop].copy()

    def in_effect(self, y: Samples, sr: int, n_samples: int) -> LoadOptions:
        """Keep only the options that make a difference to `y`, a window of `n_samples`."""
        cuts = y.shape[-1] < n_samples
        return LoadOptions(
            None if self.sr in (None, sr) else int(self.sr),
            bool(self.mono and y.ndim > 1),
            float(self.offset) if cuts else 0.0,
            float(self.duration) if cuts and self.duration else None,
            self.on_unknown if cuts else "error",
        )


AS_IT_IS: LoadOptions = LoadOptions()


@dataclass(frozen=True)
class OutputInfo:
    """How an output was saved. A JAMS that was saved without audio has the first two only."""

    format: str
    subtype: str
    gain: float | None = None
    n_samples: int | None = None
    hash: str | None = None
    fingerprint: str | None = None
    version: Mapping[str, str] | None = None  # set once the file has been loaded as a source

    @classmethod
    def from_encoded(cls, encoded: Encoded, format: str) -> OutputInfo:
        """Identify an output by the samples that its file holds."""
        y = encoded.samples
        return cls(
            format, encoded.subtype, encoded.gain, y.shape[-1], sample_hash(y), fingerprint(y)
        )


@dataclass(frozen=True)
class SourceInfo:
    """Audio that was loaded at one `step` of a history, known by the hash of what was decoded."""

    step: int
    sr: int
    n_samples: int
    hash: str
    load: LoadOptions
    name: str | None = None
    subtype: str | None = None  # of a lossless file
    probe: list[int] | None = None  # of a lossy one, as builds of a decoder differ in the last bit
    saved_as: OutputInfo | None = None  # if it is an earlier output

    @classmethod
    def from_samples(
        cls, y: Samples, sr: int, file: AudioInfo | None = None, name: str | None = None
    ) -> SourceInfo:
        """Identify a source by `y`: all of its samples, or a window of a `file`."""
        if file is None:
            return cls(0, sr, y.shape[-1], sample_hash(y), AS_IT_IS)
        probed = None if file.lossless else probe(y)
        return cls(0, sr, file.n_samples, sample_hash(y), AS_IT_IS, name, file.subtype, probed)

    @classmethod
    def from_json(cls, stored: Json) -> SourceInfo:
        typed: Json = {key: int(stored[key]) for key in ("step", "sr", "n_samples")}
        typed["load"] = LoadOptions(**stored["load"])
        typed["saved_as"] = OutputInfo(**stored["saved_as"]) if "saved_as" in stored else None
        return cls(**stored | typed)

    @property
    def duration(self) -> float:
        return self.n_samples / self.sr

    def matches(self, other: SourceInfo) -> bool:
        """Tell whether both identify the same audio."""
        has_same_length = (self.sr, self.n_samples) == (other.sr, other.n_samples)
        return has_same_length and same_samples(self, other)


@dataclass(frozen=True)
class Entry:
    """One step of a history: the deformer, by its class's `name` and `params`, and its `state`."""

    name: str
    params: Json
    state: Json
    is_custom: bool = False
    semitones: float | None = None  # by which it moved the audio, if it changed the pitch
    steps: int = 0  # by which it moved chords and keys
    on_unknown: str | None = None
    fused: bool = False  # it ran in one pass with the pitch or time step before it
    by: str | None = None  # "muda", for an entry that muda wrote
    approximate: bool = False  # what muda did not record was drawn afresh

    @classmethod
    def from_json(cls, stored: Json) -> Entry:
        flags = dict(stored)
        deformer, pitch = flags.pop("transformer"), flags.pop("pitch", {})
        is_custom = "custom" in deformer
        return cls(deformer["__class__"], deformer["params"], is_custom=is_custom, **flags, **pitch)

    def to_json(self) -> Json:
        deformer = {"__class__": self.name, "params": self.params}
        stored: Json = {"transformer": deformer | ({"custom": True} if self.is_custom else {})}
        stored["state"] = self.state
        if self.semitones is not None:
            stored["pitch"] = {"semitones": self.semitones, "steps": self.steps}
        flags = ("on_unknown", "fused", "by", "approximate")
        return stored | {name: getattr(self, name) for name in flags if getattr(self, name)}


@dataclass(frozen=True)
class History:
    entries: tuple[Entry, ...] = ()
    sources: tuple[SourceInfo, ...] = ()
    output: OutputInfo | None = None
    version: Mapping[str, str] | None = None  # of the builds that rendered it; None for these
    inherited: tuple[str, ...] = ()  # the faults that the source had outside its annotations
    paths: tuple[str, ...] = ()  # of the sources and assets that were read; never saved
    extras: Mapping[str, Any] = field(default_factory=dict)  # whatever else a user has packed

    @classmethod
    def from_json(cls, stored: Json, name: object) -> History:
        """Read the fields of ``sandbox.muda``, ours or muda's. `name` is for errors."""
        stored = in_current_format(stored, name)
        if (stored["history"], stored["sources"], "output" in stored) != ([], [], False) and (
            faults := layout_faults(stored)
        ):
            raise InputError(f"{name}: its history is malformed: {faults[0]}")
        return cls(
            tuple(map(Entry.from_json, stored["history"])),
            tuple(map(SourceInfo.from_json, stored["sources"])),
            OutputInfo(**stored["output"]) if "output" in stored else None,
            stored["version"],
            tuple(stored.get("inherited", ())),
            tuple(stored.get("_paths", ())),
            {key: value for key, value in stored.items() if key not in _OWN_KEYS},
        )

    def to_json(self) -> Json:
        """Give the fields of ``sandbox.muda``. They share their dicts and lists with this."""
        stored = {
            "format": FORMAT,
            "version": self.version or build_versions(),
            "sources": list(map(changed_fields, self.sources)),
            "history": [entry.to_json() for entry in self.entries],
        }
        optional = {
            "output": self.output and changed_fields(self.output),
            "inherited": list(self.inherited),
            "_paths": list(self.paths),
        }
        return stored | {key: value for key, value in optional.items() if value} | {**self.extras}

    @property
    def source(self) -> SourceInfo | None:
        """The audio that was loaded last."""
        return self.sources[-1] if self.sources else None

    @property
    def total_shift(self) -> tuple[float, int]:
        """The semitones by which the audio has been shifted, and the whole ones of its symbols."""
        shifts = [(e.semitones, e.steps) for e in self.entries if e.semitones is not None]
        return sum(semitones for semitones, _ in shifts), sum(steps for _, steps in shifts)

    def with_entry(self, entry: Entry, paths: list[str]) -> History:
        """Append a step that has read these files."""
        refuse_too_many_steps(len(self.entries) + 1)
        entries = (*self.entries, entry)
        read = tuple(dict.fromkeys([*self.paths, *paths])) if paths else self.paths
        return History(entries, self.sources, None, self.version, self.inherited, read, self.extras)

    def with_source(self, source: SourceInfo) -> History:
        """Make `source` the audio that the next step starts from."""
        step, earlier, saved_as = len(self.entries), self.sources if self.entries else (), None
        if step and self.output:
            saved_as = replace(self.output, version=self.version or build_versions())
        elif earlier and earlier[-1].step == step:
            earlier = earlier[:-1]
        source = replace(source, step=step, saved_as=saved_as or source.saved_as)
        return replace(self, sources=(*earlier, source), output=None, version=None)

    def with_inherited(self, faults: list[str]) -> History:
        return (
            replace(self, inherited=tuple(sorted({*self.inherited, *faults}))) if faults else self
        )


def refuse_too_many_steps(n_steps: int) -> None:
    if n_steps > MAX_STEPS:
        raise ParameterError(f"a chain of {n_steps:,} steps is past the limit of {MAX_STEPS:,}")


def in_current_format(stored: Json, name: object) -> Json:
    """Give a stored history all its fields, and mark the entries of one that muda wrote."""
    format, entries = stored.get("format"), stored.get("history", [])
    if format not in (None, FORMAT):
        raise InputError(
            f"{name}: its history has format {format!r:.20}; upgrade muda2, which reads {FORMAT}"
        )
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"{name}: sandbox.muda.history is not a list of steps")
    whole = {"format": FORMAT, "version": build_versions(), "sources": [], "history": []} | stored
    if format is None:
        whole.pop("state", None)
        marked = [_paths_as_names(entry) | {"by": "muda"} for entry in entries]
        whole |= {"format": FORMAT, "version": build_versions(), "history": marked}
    return whole


def _paths_as_names(value: Any, is_path: bool = False) -> Any:
    if isinstance(value, dict):
        return {key: _paths_as_names(item, key in _MUDA_PATH_KEYS) for key, item in value.items()}
    if isinstance(value, list):
        return [_paths_as_names(item, is_path) for item in value]
    return PureWindowsPath(value).name if is_path and isinstance(value, str) else value


def changed_fields(info: Any) -> Json:
    """Give the fields of a dataclass that differ from their defaults, as JSON."""
    given = ((f.name, value) for f in fields(info) if (value := vars(info)[f.name]) != f.default)
    return {key: changed_fields(value) if is_dataclass(value) else value for key, value in given}
