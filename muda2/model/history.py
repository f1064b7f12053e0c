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
from muda2.errors import InputError, ParameterError
from muda2.files.songs import MIXTURE
from muda2.labels.transposition import count_steps
from muda2.model.history_schema import FORMAT, MAX_STEPS, layout_faults
from muda2.model.sources import Json, OutputInfo, SourceInfo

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
    stem: str | None = None  # the one stem that it changed, or "mixture" for the mixture alone
    stem_gain: float | None = None  # what the stems took of a step on the mixture alone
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
        flags = ("on_unknown", "fused", "stem", "by", "approximate")
        stored |= {name: getattr(self, name) for name in flags if getattr(self, name)}
        return stored if self.stem_gain is None else stored | {"stem_gain": self.stem_gain}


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
    def residual_db(self) -> float | None:
        """How far the mixture lay from the sum of the stems when that was last known.

        It is -inf where the mixture is their sum, and None after a step on the mixture alone.
        """
        if self.source is None or any(entry.stem == MIXTURE for entry in self.entries):
            return None
        was_summed = any(entry.name == "SumStems" for entry in self.entries[self.source.step :])
        return (
            -math.inf if was_summed or self.source.residual_db is None else self.source.residual_db
        )

    @property
    def mixture_is_sum(self) -> bool:
        return self.residual_db == -math.inf

    def total_shift(self, *stems: str | None) -> tuple[float, int]:
        """Add up the semitones by which the steps on these stems moved audio, and symbols.

        None stands for the steps on all of the recording.
        """
        shifts = [e for e in self.entries if e.semitones is not None and e.stem in stems]
        return sum(e.semitones or 0 for e in shifts), sum(e.steps for e in shifts)

    @property
    def tuning(self) -> float | None:
        """The source's offset from A440, if a shift has had to estimate it."""
        shifts = (entry.state for entry in self.entries if entry.semitones is not None)
        return next((state["tuning"] for state in shifts if "tuning" in state), None)

    def symbol_steps(self, stem: str | None, semitones: float, tuning: float) -> int:
        """Count the whole steps by which one more shift moves a stem's symbols, or the song's."""
        total, (song_total, taken) = self.total_shift(None, stem)[0], self.total_shift(None)
        if total != song_total:  # A stem that was also shifted alone rounds by its own total.
            taken = count_steps(total, self.tuning or 0.0)
        return count_steps(total + semitones, tuning) - taken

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
    return {key: _to_json(value) for key, value in given}


def _to_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_to_json, value))
    return changed_fields(value) if is_dataclass(value) else value
