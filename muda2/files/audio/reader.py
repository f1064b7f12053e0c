"""Find and read local audio files.

Audio comes back as float32, ``(n,)`` or ``(channels, n)``, timed as FFmpeg and libsndfile time it
and with its channels in WAV's order. A suffix only marks a file as audio: the content picks the
decoder. A file that is truncated, empty or not finite is refused.
"""

import os
from pathlib import Path
from typing import BinaryIO

import numpy as np

from muda2.dsp import Samples
from muda2.errors import InputError, ParameterError
from muda2.files.audio import sndfile_decoder
from muda2.files.audio.containers import check_whole, container_of, no_samples_error
from muda2.files.audio.formats import AUDIO_SUFFIXES, CONTAINERS, AudioInfo
from muda2.files.audio.old_reading import is_old_reading
from muda2.files.folders import files_under
from muda2.files.opening import open_input
from muda2.files.songs import STEMS_SUFFIX
from muda2.files.stem_streams import file_of, stream_of
lazy from muda2.files.audio.ffmpeg_decoder import FFmpegDecoder


def is_audio_file(path: str | Path) -> bool:
    """Tell whether a name is that of an audio file, in any letter case, and not hidden."""
    path = file_of(path)
    return path.suffix.lower() in AUDIO_SUFFIXES and not path.name.startswith(".")


def audio_files(folder: str | Path) -> list[Path]:
    """List the recordings under a folder, sorted.

    Links are followed. Hidden folders are not, nor is ``take.stems/``, a part of ``take.wav``.
    """
    root = Path(folder)
    return [
        file
        for file in filter(is_audio_file, files_under(folder))
        if not file.parent.name.endswith(STEMS_SUFFIX) or file.parent == root
    ]


def audio_info(path: str | Path) -> AudioInfo:
    """Read a file's sample rate, channels, exact length and bit depth.

    A file that needs FFmpeg has no exact length in its header, so it is decoded, once per process.
    """
    return read_audio(path, 0, 0)[1]


def read_audio(
    path: str | Path, start: int = 0, n_samples: int | None = None
) -> tuple[Samples, AudioInfo]:
    """Read an audio file, or a window of it.

    Parameters
    ----------
    path
        A local file, in any format of `AUDIO_SUFFIXES`.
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
    with open_input(path) as file:
        return decode_audio(file, path, start, stop)


def decode_audio(
    file: BinaryIO, path: str | Path, start: int = 0, stop: int | None = None
) -> tuple[Samples, AudioInfo]:
    """Do `read_audio` on an open file, which may be in memory if there is no `stop`."""
    y, info = _call_decoder(file, str(path), start, stop, is_old_reading(path))
    if not info.n_samples:
        raise no_samples_error(str(path))
    is_integer = (info.subtype or "").startswith("PCM")
    if not is_integer and not np.isfinite([y.min(initial=0), y.max(initial=0)]).all():
        raise InputError(f"{path}: the audio holds NaN or infinite samples; export it again")
    return (y[0] if info.channels == 1 else y), info


def _call_decoder(
    file: BinaryIO, name: str, start: int, stop: int | None, old_reading: bool
) -> tuple[Samples, AudioInfo]:
    """Call libsndfile, which seeks exactly, or else FFmpeg, which is told the container."""
    if old_reading and name.lower().endswith(".mp3"):
        return FFmpegDecoder(file, name, "mp3", old_reading).decode(start, stop)
    check_whole(file, name)
    container = container_of(file, name)
    if stream_of(name) and container != "mp4":
        raise InputError(f"{file_of(name)}: is no MP4 file, so it has no stems; rename it")
    if container is None or not CONTAINERS[container].needs_ffmpeg:
        try:
            return sndfile_decoder.decode(file, name, start, stop, old_reading)
        except sndfile_decoder.UnsupportedError:
            if container is None:
                raise
        file.seek(0, os.SEEK_END)  # Drops Python's buffer: libsndfile has moved the descriptor.
    return FFmpegDecoder(file, name, container, old_reading).decode(start, stop)
