"""Decode what libsndfile cannot through FFmpeg (PyAV), as ``(channels, n)`` float32.

The encoder's delay and padding are removed where the file states them. FFmpeg's own seek is not
used: it only estimates a place in an MP3. A window comes from the index that `measure` makes.
"""

import os
import re
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import av
import cachetools

from muda2.dsp import Samples
from muda2.dsp.codecs import MP3_DELAY
from muda2.errors import InputError
from muda2.files.audio.containers import HEADER_FRAME, skip_tags, stated_samples, truncation_error
from muda2.files.audio.formats import AudioInfo
from muda2.files.audio.packet_index import Block, PacketIndex, copy_window, index_runs
from muda2.files.stem_streams import file_of, stream_of

# Headers count padding in different ways, so a shortfall under two MP3 frames proves nothing.
_LENGTH_SLACK = 2304
# These containers state a length too, but only roughly.
_ROUGH_LENGTH_CONTAINERS = ("matroska", "wv")
_ROUGH_LENGTH_SLACK_S = 0.25
# Their last packet may be a tag or padding. Elsewhere, only a broken one shows a truncation.
_MAY_END_IN_OTHER_BYTES = ("mp3", "mp4", "wav")
_ALAC_DEPTH_OFFSET = 17
_FLAC_DEPTH_OFFSET = 12
_WAVPACK_SUBTYPES = {"u8p": "PCM_U8", "s16p": "PCM_16", "s32p": "PCM_24", "fltp": "FLOAT"}
# An hour of MP3 at 44.1 kHz takes about 0.7 MB.
INDEX_CACHE_BYTES = 128 * 2**20
_INDEX_OVERHEAD_BYTES = 1024
_INDEXES: cachetools.LRUCache = cachetools.LRUCache(
    INDEX_CACHE_BYTES,
    lambda index: _INDEX_OVERHEAD_BYTES + index.n_bytes,
)


@dataclass(frozen=True)
class FFmpegDecoder:
    """An open file and its container. `old_reading` asks for the samples that 0.1.0 gave."""

    file: BinaryIO
    name: str
    container: str
    old_reading: bool = False

    def _cache_key(self) -> tuple[object, ...]:
        """Make a cache key that changes when the file does."""
        status = os.fstat(self.file.fileno())
        return self.name, self.old_reading, status.st_ino, status.st_size, status.st_mtime_ns

    @cachetools.cached(_INDEXES, _cache_key, threading.Lock())
    def measure(self) -> PacketIndex:
        """Decode the whole file, for its exact length and the places of its packets."""
        with self._audio_stream() as stream:
            runs, *packets = index_runs(self._blocks(stream))
            info, codec = self._info(stream, int(runs["sample"][-1])), stream.codec_context
            return PacketIndex(info, codec.name, codec.extradata, codec.layout.name, runs, *packets)

    def decode(self, start: int, stop: int | None) -> tuple[Samples, AudioInfo]:
        """Decode a window through the file's index or, without a `stop`, all from `start` on."""
        if stop is not None:
            index = self.measure()
            if (y := index.window(self.file, start, stop)) is None:
                with self._audio_stream() as stream:
                    y = copy_window(self._blocks(stream), start, stop, index.info)
            return y, index.info
        kept, end = deque[Block](), 0
        with self._audio_stream() as stream:
            for block in self._blocks(stream):
                if (end := block.position + block.samples.shape[1]) > start:
                    kept.append(block)
            info = self._info(stream, end)
        # Each block is freed once copied, so that a long file is not held twice.
        return copy_window(iter(kept.popleft, None), start, stop, info), info

    def _open(self, first_byte: int = 0) -> Any:
        options = {"skip_initial_bytes": str(first_byte)}
        if self.container == "wav":
            options["ignore_length"] = "1"  # libsndfile reads those whose length is known.
        self.file.seek(0)
        # An open file and a fixed format: FFmpeg can follow no URL or playlist.
        return av.open(self.file, "r", format=self.container, options=options)

    @contextmanager
    def _audio_stream(self) -> Iterator[Any]:
        try:
            with self._open() as container:
                streams, number = container.streams.audio, stream_of(self.name)
                if number >= max(1, len(streams)):
                    raise InputError(
                        f"{file_of(self.name)}: it lacks some of the five audio streams of a "
                        "song; if it is a plain recording, take '.stem' out of its name"
                    )
                codec = streams[number].codec_context if streams else None
                if not codec or not codec.rate:
                    raise InputError(f"{self.name}: holds no audio; remove it or export it again")
                yield streams[number]
        except (av.FFmpegError, OSError) as error:
            raise InputError(
                f"{self.name}: cannot be read as {self.container.upper()} ({error.strerror}); "
                "check that the file is whole, or convert it to FLAC"
            ) from error

    def _info(self, stream: Any, n_decoded: int) -> AudioInfo:
        codec, n_samples = stream.codec_context, max(0, n_decoded)
        stated = round((stream.duration or 0) * stream.time_base * codec.rate)
        least = 0.0
        if self.container == "mp4":
            least = stated - _LENGTH_SLACK
        elif self.container == "mp3" and not self.old_reading:
            stated = stated_samples(self.file, codec.rate) or 0
            least = stated - _LENGTH_SLACK
        elif self.container in _ROUGH_LENGTH_CONTAINERS and not stream.container.streams.video:
            duration_s = (stream.container.duration or 0) / av.time_base
            start_s = max(0, stream.start_time or 0) * stream.time_base
            least, stated = (duration_s - start_s - _ROUGH_LENGTH_SLACK_S) * codec.rate, 0
        elif self.container != "mp3" or not stream.start_time:
            stated = 0  # It is FFmpeg's guess from the bit rate.
        if n_samples < least:
            raise truncation_error(self.name)
        if stated > 0 and 0 < n_samples - stated < _LENGTH_SLACK:
            n_samples = stated  # FFmpeg leaves some of the padding.
        return AudioInfo(codec.rate, codec.layout.nb_channels, n_samples, _subtype(codec))

    def _blocks(self, stream: Any) -> Iterator[Block]:
        """Decode the stream from its start."""
        position = None
        to_float: Any = av.AudioResampler(format="fltp")
        shape = stream.codec_context.rate, stream.codec_context.layout.nb_channels
        damaged = False
        for packet, payload in self._packets(stream):
            try:
                frames = stream.codec_context.decode(payload)
            except av.InvalidDataError:
                damaged = True
                continue
            for frame in frames:
                if damaged:
                    raise truncation_error(self.name)
                if (frame.rate, frame.layout.nb_channels) != shape:
                    raise InputError(
                        f"{self.name}: changes rate or channels midway; convert it to FLAC"
                    )
                if position is None:
                    position = self._first_position(stream, frame)
                    # FFmpeg takes the header for audio when padding precedes it.
                    if self.container == "mp3" and HEADER_FRAME.match(bytes(packet)):
                        position = -MP3_DELAY
                        continue
                frame.pts = None  # The timestamps of joined files start again.
                for floats in to_float.resample(frame):
                    # The packet that flushes the decoder has no place.
                    yield Block(position, floats.to_ndarray(), packet.pos or 0, packet.size)
                    position += floats.samples
        if damaged and self.container not in _MAY_END_IN_OTHER_BYTES:
            raise truncation_error(self.name)

    def _first_position(self, stream: Any, frame: Any) -> int:
        if self.old_reading:
            # FFmpeg reports the delay that it removes from an MP3 as the start time.
            return -MP3_DELAY if self.container == "mp3" and not stream.start_time else 0
        # An edit list puts the encoder's delay before time 0, where FFmpeg may still decode it.
        return min(0, round((frame.pts or 0) * stream.time_base * frame.rate))

    def _packets(self, stream: Any) -> Iterator[tuple[Any, Any]]:
        """Yield each packet of the audio, and the packet to decode for it.

        FFmpeg takes a tag between joined MP3s for part of a frame, so it is started again after
        one. Those packets are decoded bare, which keeps the timing of its single pass.
        """
        packets, part_start = stream.container.demux(stream), 0
        with ExitStack() as part:
            while (packet := next(packets, None)) is not None:
                tags_end = self._end_of_tags(packet)
                if tags_end <= part_start:
                    if packet.size or not part_start:
                        yield packet, av.Packet(bytes(packet)) if part_start else packet
                    continue
                place = self.file.tell()
                if tags_end >= self.file.seek(0, os.SEEK_END):
                    return
                try:
                    container = self._open(tags_end)
                except av.FFmpegError:  # What follows is no MP3: the decoder judges it.
                    self.file.seek(place)
                    yield packet, packet
                    continue
                part.close()
                packets, part_start = part.enter_context(container).demux(audio=0), tags_end

    def _end_of_tags(self, packet: Any) -> int:
        """Return the end of the tags that a packet of an MP3 starts with, or else 0."""
        if self.container != "mp3" or self.old_reading or (packet.pos or 0) <= 0:
            return 0
        content = bytes(packet).lstrip(b"\0")
        if content[:1] in (b"", b"\xff"):
            return 0
        place, start = self.file.tell(), packet.pos + packet.size - len(content)
        end = skip_tags(self.file, start)
        self.file.seek(place)
        return end if end > start else 0


def _subtype(codec: Any) -> str | None:
    """Return soundfile's name for the depth of a lossless codec."""
    if pcm := re.match(r"pcm_([suf])(\d+)", codec.name):
        return {"f32": "FLOAT", "f64": "DOUBLE"}.get(pcm[1] + pcm[2], f"PCM_{pcm[2]}")
    if codec.name == "alac":
        bits = codec.extradata[_ALAC_DEPTH_OFFSET]
    elif codec.name == "flac":
        bits = (int.from_bytes(codec.extradata[_FLAC_DEPTH_OFFSET:][:2]) >> 4 & 0x1F) + 1
    else:
        return _WAVPACK_SUBTYPES.get(codec.format.name) if codec.name == "wavpack" else None
    return f"PCM_{-(-bits // 8) * 8}"
