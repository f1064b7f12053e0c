"""Files that a deformer draws on: noise, impulse responses, other recordings.

A state names an asset by its file's name and a hash of its content, never by a path.
Audio is decoded in blocks, so that a long file costs only what is read of it.
"""

import gzip
import json
import math
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cachetools
import numpy as np
import xxhash

from muda2.dsp import Samples
from muda2.dsp.channels import to_mono
from muda2.dsp.identity import probe, sample_hash
from muda2.dsp.resample import resample
from muda2.errors import InputError
from muda2.files.audio.formats import AudioInfo
from muda2.files.audio.reader import audio_info, read_audio
from muda2.files.identity import FileVersion, hash_file, same_samples
from muda2.files.json_reader import JAMS_SUFFIXES, read_json
from muda2.files.opening import open_input

BLOCK_S = 5
CACHE_BYTES = 256 * 2**20
# Read this far past a block, so that resampled blocks join without a seam.
_MARGIN_SAMPLES = 2048


# The assets that this process has used last. `replay` looks there when it is given no folders.
RECENT_ASSETS: cachetools.LRUCache[str, None] = cachetools.LRUCache(4096)
_recent_lock = threading.Lock()


def remember_assets(paths: list[str]) -> None:
    for path in paths:
        with _recent_lock:
            RECENT_ASSETS[path] = None


def recent_assets() -> list[Path]:
    with _recent_lock:
        return list(map(Path, RECENT_ASSETS))


class Asset(dict[str, Any]):
    """A file as a state holds it: JSON that identifies it, and beside that its `path`."""

    def __init__(self, path: Path, stored: dict[str, Any]) -> None:
        super().__init__(stored)
        self.path = path
        self.name: str = stored["asset"]
        self.hash: str = stored.get("hash", "")  # muda and custom deformers record none
        self.sr: int = stored.get("sr", 0)  # 0 for a JAMS
        self.n_samples: int = stored.get("n_samples", 0)
        self.probe: list[int] | None = stored.get("probe")

    def __reduce__(self) -> tuple[type, tuple[Path, dict[str, Any]]]:
        return Asset, (self.path, dict(self))

    def is_held_by(self, path: Path) -> bool:
        """Tell whether a file has the content that this identifies."""
        try:
            if not self.sr:
                return self.hash in _label_hashes(path)
            info = _info(FileVersion.of(path))
            has_same_length = (info.sr, info.n_samples) == (self.sr, self.n_samples)
            return has_same_length and same_samples(self, Asset.of(path, *self.get("hashed_s", ())))
        except InputError:
            return False

    @classmethod
    def of_label_file(cls, path: Path) -> Asset:
        """Identify a text or MIDI file by its bytes."""
        return cls(path, {"asset": path.name, "hash": _bytes_hash(FileVersion.of(path))})

    @classmethod
    def of(cls, path: Path, start_s: float = 0.0, end_s: float = math.inf) -> Asset:
        """Identify a JAMS by its JSON values, or audio by its samples in the given span."""
        record: dict[str, Any] = {"asset": path.name}
        version = FileVersion.of(path)
        if path.suffix.lower() in JAMS_SUFFIXES:
            return cls(path, record | {"hash": _json_hash(version)})
        info = _info(version)
        end_s = min(end_s, info.n_samples / info.sr)
        first = int(min(start_s, (info.n_samples - 1) / info.sr) // BLOCK_S)
        last = max(first + 1, math.ceil(end_s / BLOCK_S))
        blocks = [_summary(version, index) for index in range(first, last)]
        record["hash"] = xxhash.xxh3_128_hexdigest("".join(block.hash for block in blocks).encode())
        record |= {"sr": info.sr, "n_samples": info.n_samples}
        record["hashed_s"] = [first * BLOCK_S, last * BLOCK_S]
        if not info.lossless:
            record["probe"] = blocks[0].probe
        return cls(path, record)


def info_of(path: Path) -> AudioInfo:
    """Read a file's `audio_info`, once for as long as it is unchanged."""
    return _info(FileVersion.of(path))


def rate_of(path: Path) -> int:
    return info_of(path).sr


def duration_of(path: Path) -> float:
    info = info_of(path)
    return info.n_samples / info.sr


def read_asset(
    path: Path, sr: int, start: int = 0, n: int | None = None, *, channels: int | None = None
) -> Samples:
    """Read `n` samples at the rate `sr`, from sample `start` of that rate; by default the rest.

    A file that ends too soon starts again. With `channels`, a file with another number of them is
    mixed to mono. The result may be read-only.
    """
    version = FileVersion.of(path)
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
    """List the impulse responses that come with muda2, by name."""
    package = Path(__file__).parents[1]
    # A wheel holds them inside the package; a checkout or an editable install, in data/.
    folder = package / "ir" if (package / "ir").is_dir() else package.parent / "data" / "ir"
    return {path.stem: path for path in sorted(folder.glob("*.flac"))}


def refuse_silence(path: Path) -> None:
    """Refuse a file that is damaged or all zeros, reading no further than its first sound."""
    version = FileVersion.of(path)
    n_blocks = math.ceil(duration_of(path) / BLOCK_S)
    if not any(_summary(version, index).has_sound for index in range(n_blocks)):
        raise InputError(f"{path}: it holds only silence; use a file that is not silent")


@lru_cache(maxsize=2**16)
def _json_hash(version: FileVersion) -> str:
    """Hash a file's JSON values, whatever its spacing, order of keys or spelling of numbers."""
    document = json.loads(json.dumps(read_json(version.path)), parse_int=float)
    return xxhash.xxh3_128_hexdigest(json.dumps(document, sort_keys=True).encode())


@lru_cache(maxsize=2**16)
def _bytes_hash(version: FileVersion) -> str:
    return hash_file(version.path)


def _label_hashes(path: Path) -> Iterator[str]:
    """Yield each hash by which a history may know this JAMS or label file."""
    with suppress(InputError):
        yield _json_hash(FileVersion.of(path))
    # Bytes (as 0.1.0 hashed a JAMS) may since have been gzipped or got other line ends.
    with open_input(path) as file:
        content = file.read()
    yield hash_file(path)
    text = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    for line_end in (b"\n", b"\r\n"):
        yield xxhash.xxh3_128_hexdigest(text.replace(b"\r\n", b"\n").replace(b"\n", line_end))


@lru_cache(maxsize=2**16)
def _info(version: FileVersion) -> AudioInfo:
    return audio_info(version.path)


class _BlockSummary(NamedTuple):
    hash: str
    probe: list[int]
    has_sound: bool


@lru_cache(maxsize=2**16)
def _summary(version: FileVersion, index: int) -> _BlockSummary:
    samples = _block(version, index, _info(version).sr, False)
    return _BlockSummary(sample_hash(samples), probe(samples), bool(samples.any()))


@cachetools.cached(
    cachetools.LRUCache(CACHE_BYTES, getsizeof=lambda block: block.nbytes), lock=threading.Lock()
)
def _block(version: FileVersion, index: int, sr: int, mono: bool) -> Samples:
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
