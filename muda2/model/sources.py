"""How a history identifies the audio that was loaded, and the audio that was saved."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import xxhash

from muda2.arguments import is_number
from muda2.dsp import Samples
from muda2.dsp.identity import fingerprint, probe, sample_hash
from muda2.errors import InputError, ParameterError
from muda2.files.audio.formats import AudioInfo
from muda2.files.audio.writer import Encoded, depth_of
from muda2.files.identity import same_samples
from muda2.files.songs import MIXTURE
from muda2.labels.apply import check_on_unknown

Json = dict[str, Any]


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


def sample_marks(y: Samples) -> Json:
    """Compute the two marks by which a replay is checked."""
    return {"hash": sample_hash(y), "fingerprint": fingerprint(y)}


@dataclass(frozen=True)
class OutputInfo:
    """How an output was saved. A JAMS that was saved without audio has the first two only."""

    format: str
    subtype: str
    gain: float | None = None
    n_samples: int | None = None
    hash: str | None = None
    fingerprint: str | None = None
    stems: Mapping[str, Json] | None = None  # the ``hash`` and ``fingerprint`` of each
    version: Mapping[str, str] | None = None  # set once the file has been loaded as a source

    @classmethod
    def from_encoded(cls, encoded: Mapping[str, Encoded], format: str) -> OutputInfo:
        """Identify an output by the samples that the files of its mixture and stems hold."""
        marks = {name: sample_marks(each.samples) for name, each in encoded.items()}
        mixture, own = encoded[MIXTURE], marks.pop(MIXTURE)
        saved = format, mixture.subtype, mixture.gain, mixture.samples.shape[-1]
        return cls(*saved, own["hash"], own["fingerprint"], marks or None)


@dataclass(frozen=True)
class StemInfo:
    """One file or array of a source's `stem`, known as a `SourceInfo` is."""

    stem: str
    n_samples: int
    hash: str
    name: str | None = None
    probe: list[int] | None = None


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
    # With stems, `hash` is that of the mixture or, if none was given, of all the stems' hashes.
    stems: tuple[StemInfo, ...] = ()
    residual_db: float | None = None  # of a given mixture less the stems' sum, relative to it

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
    def from_stems(
        cls, files: Sequence[tuple[str, SourceInfo]], residual_db: float | None
    ) -> SourceInfo:
        """Identify a song by each of its files or arrays, after the name of its stem."""
        stems = tuple(StemInfo(stem, f.n_samples, f.hash, f.name, f.probe) for stem, f in files)
        hashes = [info.hash for info in stems if info.stem == MIXTURE]
        if len(hashes) != 1:
            listed = sorted((info.stem, info.hash) for info in stems)
            hashes = [xxhash.xxh3_128_hexdigest(ascii(listed).encode())]
        subtype = max((f.subtype for _, f in files if f.subtype), key=depth_of, default=None)
        length = files[0][1].sr, max(info.n_samples for info in stems)
        return cls(0, *length, hashes[0], AS_IT_IS, None, subtype, None, None, stems, residual_db)

    @classmethod
    def from_json(cls, stored: Json) -> SourceInfo:
        typed: Json = {key: int(stored[key]) for key in ("step", "sr", "n_samples")}
        typed["load"] = LoadOptions(**stored["load"])
        typed["saved_as"] = OutputInfo(**stored["saved_as"]) if "saved_as" in stored else None
        typed["stems"] = tuple(StemInfo(**info) for info in stored.get("stems", ()))
        return cls(**stored | typed)

    @property
    def duration(self) -> float:
        return self.n_samples / self.sr

    @property
    def stem_names(self) -> set[str]:
        return {info.stem for info in self.stems} - {MIXTURE}

    def matches(self, other: SourceInfo) -> bool:
        """Tell whether both identify the same audio."""
        has_same_length = (self.sr, self.n_samples) == (other.sr, other.n_samples)
        if not (self.stems or other.stems):
            return has_same_length and same_samples(self, other)
        ours, theirs = (sorted(each.stems, key=lambda info: info.stem) for each in (self, other))
        has_same_stems = [info.stem for info in ours] == [info.stem for info in theirs]
        return (
            has_same_length and has_same_stems and all(map(same_samples, ours, theirs, strict=True))
        )
