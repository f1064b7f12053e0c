"""Files that a deformer draws on: noise, impulse responses, other recordings.

A state names an asset by its file's name and a hash of its content, never by a path.
Audio is decoded in blocks, so that a long file costs only what is read of it.
"""

import gzip
import json
import math
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cachetools
import numpy as np
import xxhash

from muda2.dsp import Samples
from muda2.dsp.channels import to_mono
from muda2.dsp.identity import probe, probes_match, sample_hash
from muda2.dsp.resample import resample
from muda2.errors import InputError
from muda2.files.audio_info import AudioInfo
from muda2.files.audio_reader import audio_info, read_audio
from muda2.files.jams_reader import JAMS_SUFFIXES
from muda2.files.json_reader import read_json
from muda2.files.old_reading import is_old_reading, old_reading
from muda2.files.opening import open_input

BLOCK_S = 5
CACHE_BYTES = 256 * 2**20
# Read this far past a block, so that resampled blocks join without a seam.
_MARGIN_SAMPLES = 2048


class _Version(NamedTuple):
    """A cache key that changes when a file does."""

    name: str
    is_old_reading: bool
    size: int
    mtime_ns: int

    @property
    def path(self) -> Path:
        return old_reading(self.name) if self.is_old_reading else Path(self.name)


class _PathsInUse(dict[Path, None]):
    """A set of paths, in the order of their first use, that also knows a file by any other path."""

    def __init__(self) -> None:
        super().__init__()
        self._by_place: dict[object, dict[Path, None]] = {}

    def __setitem__(self, path: Path, _: None) -> None:
        path = Path(path)
        super().__setitem__(path, None)
        with suppress(OSError, ValueError):
            self._by_place.setdefault(self._place(path), {})[path.absolute()] = None

    def at_place_of(self, path: Path) -> list[Path]:
        """List the paths that led, when they were added, to where `path` leads."""
        return list(self._by_place.get(self._place(path), ()))

    @staticmethod
    def _place(path: Path) -> object:
        # The folder's identity outlasts an edit that replaces the file; the file's own does not.
        real = Path(os.path.realpath(path))
        folder = real.parent.stat()
        return folder.st_dev, folder.st_ino, real.name.casefold()


# Where this process has found assets: `replay` looks there, and `save` will not write there.
PATHS_IN_USE = _PathsInUse()


class Asset(dict[str, Any]):
    """The JSON record of a file, as a state holds it. Its `path` is no part of the record."""

    def __init__(self, path: Path, record: dict[str, Any]) -> None:
        super().__init__(record)
        self.path = path
        PATHS_IN_USE[path] = None

    def __reduce__(self) -> tuple[type, tuple[Path, dict[str, Any]]]:
        return Asset, (self.path, dict(self))

    @classmethod
    def of(cls, path: Path, start_s: float = 0.0, end_s: float = math.inf) -> "Asset":
        """Identify a JAMS by its JSON values, or audio by its samples in the given span."""
        record: dict[str, Any] = {"asset": path.name}
        version = _version(path)
        if path.suffix.lower() in JAMS_SUFFIXES:
            return cls(path, record | {"hash": _json_hash(version)})
        info = _info(version)
        end_s = min(end_s, info.n_samples / info.sr)
        first = int(min(start_s, (info.n_samples - 1) / info.sr) // BLOCK_S)
        last = max(first + 1, math.ceil(end_s / BLOCK_S))
        blocks = [_identity(version, index) for index in range(first, last)]
        record["hash"] = xxhash.xxh3_128_hexdigest("".join(block.hash for block in blocks).encode())
        record |= {"sr": info.sr, "n_samples": info.n_samples}
        record["hashed_s"] = [first * BLOCK_S, last * BLOCK_S]
        if not info.lossless:
            record["probe"] = blocks[0].probe
        return cls(path, record)


def holds(path: Path, record: dict[str, Any]) -> bool:
    """Whether this file is the one that the record identifies."""
    try:
        if "sr" not in record:
            return record["hash"] in _jams_hashes(path)
        info = _info(_version(path))
        if (info.sr, info.n_samples) != (record["sr"], record.get("n_samples")):
            return False
        return same_samples(record, Asset.of(path, *record.get("hashed_s", ())))
    except InputError:
        return False


def same_samples(recorded: dict[str, Any], found: dict[str, Any]) -> bool:
    """Whether two records agree by hash or, for lossy files, by probe."""
    same_hash = recorded.get("hash") == found.get("hash")
    return same_hash or probes_match(recorded.get("probe", []), found.get("probe", []))


def rate_of(path: Path) -> int:
    return _info(_version(path)).sr


def duration_of(path: Path) -> float:
    info = _info(_version(path))
    return info.n_samples / info.sr


def read_asset(
    path: Path, sr: int, start: int = 0, n: int | None = None, *, channels: int | None = None
) -> Samples:
    """`n` samples at the rate `sr`, from sample `start` of that rate; by default all of the rest.

    A file that ends too soon starts again. With `channels`, a file with another number of them is
    mixed to mono. The result may be read-only.
    """
    version = _version(path)
    info = _info(version)
    mono = channels not in (None, info.channels)
    length = max(1, round(info.n_samples * sr / info.sr))
    start %= length
    n = length - start if n is None else n
    pieces, needed = [], min(n, length)
    while needed > 0:
        index, offset = divmod(start, BLOCK_S * sr)
        pieces.append(_block(version, index, sr, mono)[..., offset : offset + needed])
        needed -= pieces[-1].shape[-1]
        start = (start + pieces[-1].shape[-1]) % length
    samples = pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=-1)
    return samples if n <= length else np.tile(samples, -(-n // length))[..., :n]


def bundled_responses() -> dict[str, Path]:
    """The impulse responses that come with muda2, by name."""
    package = Path(__file__).parents[1]
    # A wheel holds them inside the package; a checkout or an editable install, in data/.
    folder = package / "ir" if (package / "ir").is_dir() else package.parent / "data" / "ir"
    return {path.stem: path for path in sorted(folder.glob("*.flac"))}


def is_in_use(path: Path, others: Iterable[str | Path] = ()) -> bool:
    """Whether `path` is an existing file that is one of `others`, or an asset."""
    if not path.exists():
        return False
    suspects = [*others, *PATHS_IN_USE.at_place_of(path)]
    return any(Path(other).exists() and path.samefile(other) for other in suspects)


def _version(path: Path) -> _Version:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    return _Version(str(path), is_old_reading(path), status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=2**16)
def _json_hash(version: _Version) -> str:
    """Hash a file's JSON values, whatever its spacing, order of keys or spelling of numbers."""
    document = json.loads(json.dumps(read_json(version.path)), parse_int=float)
    return xxhash.xxh3_128_hexdigest(json.dumps(document, sort_keys=True).encode())


def _jams_hashes(path: Path) -> Iterator[str]:
    """Yield each hash by which a history may know this JAMS."""
    yield _json_hash(_version(path))
    # 0.1.0 hashed the bytes, which may since have been gzipped or got other line ends.
    with open_input(path) as file:
        content = file.read()
    yield xxhash.xxh3_128_hexdigest(content)
    text = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    for line_end in (b"\n", b"\r\n"):
        yield xxhash.xxh3_128_hexdigest(text.replace(b"\r\n", b"\n").replace(b"\n", line_end))


@lru_cache(maxsize=2**16)
def _info(version: _Version) -> AudioInfo:
    return audio_info(version.path)


class _Identity(NamedTuple):
    hash: str
    probe: list[int]


@lru_cache(maxsize=2**16)
def _identity(version: _Version, index: int) -> _Identity:
    samples = _block(version, index, _info(version).sr, False)
    return _Identity(sample_hash(samples), probe(samples))


@cachetools.cached(
    cachetools.LRUCache(CACHE_BYTES, getsizeof=lambda block: block.nbytes), lock=threading.Lock()
)
def _block(version: _Version, index: int, sr: int, mono: bool) -> Samples:
    info = _info(version)
    first = index * BLOCK_S * info.sr
    if sr == info.sr and mono:
        block = to_mono(_block(version, index, sr, False))
    elif sr == info.sr:
        block, _ = read_audio(version.path, first, BLOCK_S * sr)
    else:
        # Both rates have a sample at each multiple of this many source samples.
        period = info.sr // math.gcd(info.sr, sr)
        margin = period * math.ceil(_MARGIN_SAMPLES / period)
        start, stop = (
            max(0, first - margin),
            min(first + BLOCK_S * info.sr + margin, info.n_samples),
        )
        source, _ = read_audio(version.path, start, stop - start)
        skipped = (first - start) * sr // info.sr
        kept = min(
            BLOCK_S * sr, max(1, round(info.n_samples * sr / info.sr)) - index * BLOCK_S * sr
        )
        resampled = resample(to_mono(source) if mono else source, info.sr, sr, skipped + kept)
        block = np.ascontiguousarray(resampled[..., skipped:])
    block.flags.writeable = False
    return block
