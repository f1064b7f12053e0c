"""Decode MP3 and M4A through FFmpeg (PyAV), as ``(channels, n)`` float32.

The encoder's delay and padding are removed. FFmpeg's own seek is not used: it only estimates a
place in an MP3. A window comes from the index that `measure` makes.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import av
import numpy as np

from muda2.dsp import Samples
from muda2.dsp.codecs import MP3_DELAY
from muda2.errors import InputError
from muda2.files.audio_info import AudioInfo, cut_short
from muda2.files.packet_index import Indexer, PacketIndex

# Headers count padding in different ways, so a shortfall under two MP3 frames proves nothing.
_LENGTH_SLACK = 2304
_ALAC_DEPTH_OFFSET = 17
# A frame's four bytes, empty side information, and the name of the header that it holds.
_MP3_HEADER_FRAME = re.compile(rb"(?s).{4,6}\0{7,32}(Xing|Info|VBRI)")
# Before release 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
_OPEN_OPTIONS: Any = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


def measure(file: BinaryIO, name: str, format: str) -> PacketIndex:
    """Decode a whole file, for its exact length and the places of its packets."""
    indexer = Indexer()
    with _opened(file, name, format) as stream:
        end = 0
        for packet, frame, position in _placed_frames(stream, name):
            indexer.add(packet, frame, position)
            end = position + frame.samples
        return indexer.index(_info(stream, name, end), stream.codec_context)


def decode(
    file: BinaryIO,
    name: str,
    start: int,
    stop: int | None,
    format: str,
    index: PacketIndex | None = None,
) -> tuple[Samples, AudioInfo]:
    """Decode a window. Without the file's `index`, that takes decoding all of the file."""
    if index and (y := index.window(file, start, stop)) is not None:
        return y, index.info
    file.seek(0)
    with _opened(file, name, format) as stream:
        blocks, end = [], 0
        for _, frame, position in _placed_frames(stream, name):
            end = position + frame.samples
            if end > start and (stop is None or position < stop):
                blocks.append(frame.to_ndarray()[:, max(0, start - position) :])
            if index and stop is not None and end >= stop:
                break
        info = index.info if index else _info(stream, name, end)
    y = np.empty((info.channels, len(range(info.n_samples)[start:stop])), np.float32)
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


def _is_untagged(stream: Any) -> bool:
    # FFmpeg reports the delay that it removes from an MP3 as the start time.
    return stream.container.format.name == "mp3" and not stream.start_time


def _info(stream: Any, name: str, n_decoded: int) -> AudioInfo:
    codec, n_samples = stream.codec_context, max(0, n_decoded)
    # FFmpeg guesses from the bit rate once a file outgrows its header, as with cover art at its
    # end. Older releases of PyAV do not say so.
    is_guess = getattr(stream.container, "duration_estimation_method", None) == "bitrate"
    if not is_guess and not _is_untagged(stream):
        stated = round((stream.duration or 0) * stream.time_base * codec.rate)
        if n_samples < stated - _LENGTH_SLACK:
            raise cut_short(name)
        if 0 < n_samples - stated < _LENGTH_SLACK:
            n_samples = stated  # FFmpeg leaves some of the padding.
    subtype = _subtype(codec)
    return AudioInfo(codec.rate, codec.layout.nb_channels, n_samples, subtype, subtype is not None)


def _placed_frames(stream: Any, name: str) -> Iterator[tuple[Any, Any, int]]:
    """Each frame as planar floats, between its packet and the place of its first sample."""
    position = -MP3_DELAY if _is_untagged(stream) else 0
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
            if position == -MP3_DELAY and _MP3_HEADER_FRAME.match(bytes(packet)):
                continue  # FFmpeg takes it for audio when padding precedes it.
            for planar in to_float.resample(frame):
                yield packet, planar, position
                position += planar.samples


def _subtype(codec: Any) -> str | None:
    if codec.name != "alac":
        return None
    return f"PCM_{-(-codec.extradata[_ALAC_DEPTH_OFFSET] // 8) * 8}"
