"""Decode MP3 and M4A through FFmpeg (PyAV), as ``(channels, n)`` float32.

The encoder's delay and padding are removed. A window is decoded from the start of the file,
because these codecs carry state and a seek gives slightly different samples.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import av
import numpy as np

from muda2.dsp import Samples
from muda2.dsp.codecs import MP3_DELAY
from muda2.errors import InputError
from muda2.files.audio_info import AudioInfo, cut_short

# Headers count padding in different ways, so a shortfall under two MP3 frames proves nothing.
_LENGTH_SLACK = 2304
_ALAC_DEPTH_OFFSET = 17
# Before release 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
_OPEN_OPTIONS: Any = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


def decode(
    file: BinaryIO,
    name: str,
    start: int,
    stop: int | None,
    format: str,
    known: AudioInfo | None = None,
) -> tuple[Samples, AudioInfo]:
    """Decode a window. With the file's info `known`, nothing after the window is decoded."""
    with _opened(file, name, format) as stream:
        sr, channels = stream.codec_context.rate, stream.codec_context.layout.nb_channels
        stated = round((stream.duration or 0) * stream.time_base * sr)
        # FFmpeg reports the delay that it removes from an MP3 as the start time.
        untagged = format == "mp3" and not stream.start_time
        position = -MP3_DELAY if untagged else 0
        blocks = [np.empty((channels, 0), np.float32)]
        for frame in _planar_frames(stream, name):
            if position + frame.samples > start and (stop is None or position < stop):
                blocks.append(frame.to_ndarray()[:, max(0, start - position) :])
            position += frame.samples
            if known and stop is not None and position >= stop:
                break
        else:
            if not untagged and position < stated - _LENGTH_SLACK:
                raise cut_short(name)
        if not untagged and 0 < position - stated < _LENGTH_SLACK:
            position = stated  # FFmpeg leaves some of the padding.
        subtype = _subtype(stream.codec_context)
    info = known or AudioInfo(sr, channels, max(0, position), subtype, subtype is not None)
    y = np.empty((channels, len(range(info.n_samples)[start:stop])), np.float32)
    position = 0
    blocks.reverse()
    while blocks:  # Each block is freed once copied, so that a long file is not held twice.
        block = blocks.pop()[:, : y.shape[1] - position]
        y[:, position : position + block.shape[1]] = block
        position += block.shape[1]
    return y, info


@contextmanager
def _opened(file: BinaryIO, name: str, format: str) -> Iterator[Any]:
    # An open file and a fixed format: FFmpeg can follow no URL or playlist.
    try:
        with av.open(file, "r", format=format, **_OPEN_OPTIONS) as container:
            streams = container.streams.audio
            if not streams or not streams[0].codec_context or not streams[0].codec_context.rate:
                raise InputError(f"{name}: holds no {format.upper()} audio; check its suffix")
            yield streams[0]
    except (av.FFmpegError, OSError) as error:
        raise InputError(
            f"{name}: cannot be read as {format.upper()} ({error.strerror}); "
            "check that the file is whole and that its suffix is right"
        ) from error


def _planar_frames(stream: Any, name: str) -> Iterator[Any]:
    to_float = av.AudioResampler(format="fltp")
    shape = stream.codec_context.rate, stream.codec_context.layout.nb_channels
    damaged = False
    for packet in stream.container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            damaged = True  # Harmless at the end of the file, where tags lie.
            continue
        for frame in frames:
            if damaged:
                raise cut_short(name)
            if (frame.rate, frame.layout.nb_channels) != shape:
                raise InputError(f"{name}: changes rate or channels midway; convert it to FLAC")
            yield from to_float.resample(frame)


def _subtype(codec: Any) -> str | None:
    if codec.name != "alac":
        return None
    return f"PCM_{-(-codec.extradata[_ALAC_DEPTH_OFFSET] // 8) * 8}"
