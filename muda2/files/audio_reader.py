"""Find and read local audio files.

Audio comes back as float32, ``(n,)`` or ``(channels, n)``, with the encoder's delay removed. The
suffix picks the decoder: FFmpeg for MP3 and M4A, libsndfile for the rest. A file that is
truncated, empty or not finite is refused.
"""

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import cachetools
import numpy as np

from muda2.dsp import Samples
from muda2.errors import InputError, ParameterError
from muda2.files import sndfile_decoder
from muda2.files.audio_info import AudioInfo
from muda2.files.folders import files_under
from muda2.files.opening import open_input

if TYPE_CHECKING:
    from muda2.files.packet_index import PacketIndex

__all__ = [
    "AUDIO_SUFFIXES",
    "AudioInfo",
    "audio_files",
    "audio_info",
    "decode_audio",
    "is_audio_file",
    "read_audio",
]

AUDIO_SUFFIXES = frozenset(
    {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aiff", ".aif", ".aifc", ".m4a"}
)
_FFMPEG_FORMATS = ("mp3", "m4a")
# An hour of MP3 at 44.1 kHz takes about 0.5 MB.
INDEX_CACHE_BYTES = 128 * 2**20
_INDEX_OVERHEAD_BYTES = 1024


def is_audio_file(path: str | Path) -> bool:
    """Whether the name is that of an audio file, in any letter case, and not hidden."""
    path = Path(path)
    return path.suffix.lower() in AUDIO_SUFFIXES and not path.name.startswith(".")


def audio_files(folder: str | Path) -> list[Path]:
    """The audio files under a folder, sorted. Links are followed; hidden folders are not."""
    return list(filter(is_audio_file, files_under(folder)))


def audio_info(path: str | Path) -> AudioInfo:
    """A file's rate, channels, exact length and depth.

    MP3 and M4A headers give no exact length, so those files are decoded, once per process.
    """
    with open_input(path) as file:
        if _format(path) in _FFMPEG_FORMATS:
            info = _index(file, path).info
        else:
            info = sndfile_decoder.inspect(file, str(path))
    _refuse_empty(info, str(path))
    return info


def read_audio(
    path: str | Path, start: int = 0, n_samples: int | None = None
) -> tuple[Samples, AudioInfo]:
    """Read an audio file, or a window of it.

    Parameters
    ----------
    path
        A local WAV, FLAC, OGG, MP3, AIFF or M4A file.
    start, n_samples
        The window in frames, clipped to the end of the file.

    Returns
    -------
    y, info
        The samples that a whole read has in the window, and the info of the whole file.
    """
    if start < 0 or (n_samples is not None and n_samples < 0):
        raise ParameterError(f"{path}: the start and length of a window must not be negative")
    stop = None if n_samples is None else start + n_samples
    format = _format(path)
    with open_input(path) as file:
        index = _index(file, path) if stop is not None and format in _FFMPEG_FORMATS else None
        return decode_audio(file, str(path), format, start, stop, index)


def decode_audio(
    file: BinaryIO,
    name: str,
    format: str,
    start: int = 0,
    stop: int | None = None,
    index: "PacketIndex | None" = None,
) -> tuple[Samples, AudioInfo]:
    """`read_audio` on an open file. An `index` spares decoding all of an MP3 or M4A."""
    if format in _FFMPEG_FORMATS:
        from muda2.files import ffmpeg_decoder

        y, info = ffmpeg_decoder.decode(file, name, start, stop, format, index)
    else:
        y, info = sndfile_decoder.decode(file, name, start, stop)
    _refuse_empty(info, name)
    is_integer = (info.subtype or "").startswith("PCM")
    if not is_integer and not np.isfinite([y.min(initial=0), y.max(initial=0)]).all():
        raise InputError(f"{name}: the audio holds NaN or infinite samples; export it again")
    return (y[0] if info.channels == 1 else y), info


def _version(file: BinaryIO, path: str | Path) -> tuple[object, ...]:
    """A cache key that changes when the file does."""
    status = os.fstat(file.fileno())
    return Path(path), status.st_ino, status.st_size, status.st_mtime_ns


def _index_bytes(index: "PacketIndex") -> int:
    return _INDEX_OVERHEAD_BYTES + index.runs.nbytes + index.packet_sizes.nbytes


@cachetools.cached(cachetools.LRUCache(INDEX_CACHE_BYTES, _index_bytes), _version, threading.Lock())
def _index(file: BinaryIO, path: str | Path) -> "PacketIndex":
    from muda2.files import ffmpeg_decoder

    return ffmpeg_decoder.measure(file, str(path), _format(path))


def _format(path: str | Path) -> str:
    return Path(path).suffix.lower().removeprefix(".")


def _refuse_empty(info: AudioInfo, name: str) -> None:
    if not info.n_samples:
        raise InputError(f"{name}: the audio has no samples; remove the file or export it again")
