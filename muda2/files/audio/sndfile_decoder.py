"""Decode PCM, FLAC, Vorbis and Opus through libsndfile, as ``(channels, n)`` float32."""

import io
import os
import re
from typing import BinaryIO

import numpy as np
import soundfile

from muda2.dsp import Samples
from muda2.errors import InputError
from muda2.files.audio.containers import last_ogg_pages, truncation_error
from muda2.files.audio.formats import AudioInfo, to_wav_order

_BLOCK_FRAMES = 65_536
_16_BIT_STEP = np.float32(2**-15)
_LOSSLESS_SUBTYPES = ("PCM_", "FLOAT", "DOUBLE")
_VORBIS_LONGEST_BLOCK = 8192
# Of the channel mapping families of Opus, only the first names speakers.
_OPUS_WITHOUT_SPEAKERS = re.compile(rb"(?s)OggS.{24}OpusHead.{10}[^\0\1]")


class UnsupportedError(InputError):
    """libsndfile cannot read this file whole, though FFmpeg may."""


class _SequentialFile(soundfile.SoundFile):
    """soundfile follows each read of a seekable file with a seek, which upsets the Opus decoder."""

    def seekable(self) -> bool:
        return False


def decode(
    file: BinaryIO, name: str, start: int, stop: int | None, old_reading: bool
) -> tuple[Samples, AudioInfo]:
    """Decode a window, with its channels in WAV's order. An empty one only checks the file."""
    file.seek(0)
    head = file.read(64)
    last_pages = last_ogg_pages(file) if head.startswith(b"OggS") else ()
    in_vorbis_order = last_pages and not _OPUS_WITHOUT_SPEAKERS.match(head) and not old_reading
    try:
        sound = _SequentialFile(_rewind(file))
    except soundfile.LibsndfileError as error:
        raise UnsupportedError(
            f"{name}: cannot be read as audio ({error.error_string.rstrip('.')}); "
            "check that the file is whole, or convert it to FLAC"
        ) from error
    with sound:
        # libsndfile only estimates the length of MPEG audio.
        if sound.subtype.startswith("MPEG") or sound.frames in (0, np.iinfo(np.int64).max):
            raise UnsupportedError(f"{name}: its header gives no length; convert it to FLAC")
        frames = range(sound.frames)[start:stop]
        y = np.empty((sound.channels, len(frames)), np.float32)
        try:
            if frames:
                landing = min(frames.start, _last_exact_seek(sound, last_pages))
                _read_into(y, sound, frames.start, landing, bool(in_vorbis_order))
            elif sound.format == "FLAC":
                sound.seek(sound.frames - 1)  # Fails if the last block is missing.
        except (soundfile.LibsndfileError, EOFError) as error:
            raise truncation_error(name) from error
        subtype = sound.subtype if sound.subtype.startswith(_LOSSLESS_SUBTYPES) else None
        return y, AudioInfo(sound.samplerate, sound.channels, sound.frames, subtype)


def _read_into(
    y: Samples, sound: soundfile.SoundFile, start: int, landing: int, in_vorbis_order: bool
) -> None:
    """Seek to `landing`, decode up to `start`, and fill `y` with what follows."""
    if landing:
        sound.seek(landing)
    # numpy converts 16-bit samples several times as fast as libsndfile, to the same floats.
    is_16_bit = sound.subtype == "PCM_16"
    n_frames = min(_BLOCK_FRAMES, start + y.shape[1] - landing)
    buffer = np.empty((n_frames, len(y)), np.int16 if is_16_bit else np.float32)
    for position in range(landing, start, _BLOCK_FRAMES):
        sound.read(out=buffer[: start - position])
    for position in range(0, y.shape[1], _BLOCK_FRAMES):
        target = y[:, position : position + _BLOCK_FRAMES]
        block = sound.read(out=buffer[: target.shape[1]])
        if len(block) < target.shape[1]:
            raise EOFError
        target[:] = to_wav_order(block.T) if in_vorbis_order else block.T
        if is_16_bit:
            target *= _16_BIT_STEP


def _last_exact_seek(sound: soundfile.SoundFile, last_pages: tuple[bytes, ...]) -> int:
    """Find the last frame at which a seek gives the same samples as reading from the start."""
    if sound.subtype.startswith((*_LOSSLESS_SUBTYPES, "ULAW", "ALAW")):
        return int(sound.frames)
    if sound.subtype != "VORBIS" or not last_pages:
        return 0  # The other codecs carry state.
    # libsndfile lands in the wrong place within the last page.
    before, last = (int.from_bytes(page[6:14], "little", signed=True) for page in last_pages)
    return max(0, int(sound.frames) - (last - before) - _VORBIS_LONGEST_BLOCK)


def _rewind(file: BinaryIO) -> BinaryIO | int:
    """Rewind a file for libsndfile to take over: as a descriptor, unless it is in memory.

    soundfile reads a Python file through callbacks that swallow exceptions, Ctrl-C among them.
    """
    if isinstance(file, io.BytesIO):
        file.seek(0)
        return file
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return os.dup(file.fileno())
