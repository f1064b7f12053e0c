"""The record at ``jam.sandbox.muda``: how an output was made, and how to recognise it.

``format``   the version of this layout
``version``  the builds that rendered it
``sources``  each recording that was loaded, and at which ``step`` of the history
``history``  one entry for each deformer applied
``output``   how the audio was saved, with its hash and fingerprint

Fields whose names start with "_" stay in memory: ``_audio``, the ``_hash`` and ``_lengths`` that it
had when it was packed, and the ``_paths`` that were read.
"""

import platform
from functools import cache
from importlib import metadata
from typing import Any

import jams
import soundfile
from llvmlite.binding import get_host_cpu_name

from muda2 import __version__
from muda2.core.snapshot import file_name
from muda2.dsp import Samples
from muda2.dsp.identity import fingerprint, probe, sample_hash
from muda2.errors import InputError, ParameterError
from muda2.files.audio_info import AudioInfo
from muda2.files.audio_writer import Encoded

FORMAT = 1
MAX_STEPS = 10_000
Record = dict[str, Any]

_LIBRARIES = (
    "av",
    "jams",
    "lameenc",
    "librosa",
    "numba",
    "numpy",
    "scipy",
    "soundfile",
    "soxr",
)
_MUDA_PATH_KEYS = ("filename", "files", "ir_files")


@cache
def builds() -> dict[str, str]:
    """What decides the last bit of a sample."""
    return {
        "muda2": __version__,
        **{name: metadata.version(name) for name in _LIBRARIES},
        "libsndfile": soundfile.__libsndfile_version__,
        "python": platform.python_version(),
        "processor": f"{platform.system()} {get_host_cpu_name()}",
    }


def refuse_too_many_steps(n_steps: int) -> None:
    if n_steps > MAX_STEPS:
        raise ParameterError(f"a chain of {n_steps:,} steps is past the limit of {MAX_STEPS:,}")


def stored_record(jam: jams.JAMS) -> Record:
    """The fields of ``jam.sandbox.muda``, which jams reloads as a plain dict."""
    box = getattr(jam.sandbox, "muda", None)
    return vars(box) if isinstance(box, jams.JObject) else box if isinstance(box, dict) else {}


def adopted(stored: Record, name: str) -> Record:
    """A shallow copy of a stored record in today's format; an empty one starts a new history."""
    version, history = stored.get("format"), stored.get("history", [])
    if version not in (None, FORMAT):
        raise InputError(
            f"{name}: its history has format {version!r:.20}; upgrade muda2, which reads {FORMAT}"
        )
    if not isinstance(history, list) or not all(isinstance(entry, dict) for entry in history):
        raise InputError(f"{name}: sandbox.muda.history is not a list of steps")
    record = {"format": FORMAT, "version": builds(), "sources": [], "history": []} | stored
    if version is None:
        record.pop("state", None)
        record |= {"version": builds(), "history": [_by_muda(entry) for entry in history]}
    return record


def _by_muda(entry: dict[str, Any]) -> dict[str, Any]:
    """An entry that muda wrote, marked as such and with its paths cut to names."""

    def named(value: Any, is_path: bool = False) -> Any:
        if isinstance(value, dict):
            return {key: named(item, key in _MUDA_PATH_KEYS) for key, item in value.items()}
        if isinstance(value, list):
            return [named(item, is_path) for item in value]
        return file_name(value) if is_path and isinstance(value, str) else value

    return named(entry) | {"by": "muda"}


def source_record(y: Samples, sr: int, info: AudioInfo | None = None) -> Record:
    """Identify a source by its samples as decoded, before any conversion."""
    source = {"sr": sr, "n_samples": y.shape[-1], "hash": sample_hash(y)}
    if info is None:
        return source
    source["n_samples"] = info.n_samples
    return source | ({"subtype": info.subtype} if info.lossless else {"probe": probe(y)})


def with_source(record: Record, source: Record) -> Record:
    """The record with `source` as the audio that the next step starts from."""
    step, sources = len(record["history"]), record["sources"]
    source = {"step": step} | source
    if step and "output" in record:
        source["saved_as"] = record["output"] | {"version": record["version"]}
    elif sources and sources[-1]["step"] == step:
        sources = sources[:-1]
    kept = {key: value for key, value in record.items() if key not in ("output", "verified")}
    return kept | {"version": builds(), "sources": [*sources, source] if step else [source]}


def with_inherited(record: Record, kinds: list[str]) -> Record:
    """Add to the kinds of fault that a source came with."""
    return (
        record | {"inherited": sorted({*record.get("inherited", ()), *kinds})} if kinds else record
    )


def output_record(encoded: Encoded, format: str) -> Record:
    """Identify an output by the samples that its file holds."""
    return {
        "format": format,
        "subtype": encoded.subtype,
        "gain": encoded.gain,
        "n_samples": encoded.samples.shape[-1],
        "hash": sample_hash(encoded.samples),
        "fingerprint": fingerprint(encoded.samples),
    }
