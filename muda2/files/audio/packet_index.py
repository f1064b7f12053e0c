"""Decode a window through FFmpeg without what precedes it, to the samples of a whole read.

A decoder that starts midway lacks the state that earlier packets leave: the overlap of its
transforms and, in MP3, the bit reservoir. After a lead-in it has caught up exactly, unless AAC
substitutes noise, whose generator runs from the start of the file. So the index holds a checksum
for each run of packets, and a window is given only if all of its runs match.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

import av
import numpy as np
import xxhash

from muda2.dsp import Samples
from muda2.files.audio.formats import AudioInfo

_RUN_PACKETS = 16
# The second is for the lowest bit rate, where a packet may add 1 byte to a reservoir of 255.
_LEAD_IN_RUNS = (1, 17)
# Where a run starts: in the file, among the packets, and in the audio.
_RUN = np.dtype([("byte", "i8"), ("packet", "u4"), ("sample", "i8"), ("checksum", "u8")])


@dataclass(frozen=True)
class PacketIndex:
    """A file's packets, in runs that lie unbroken in it. The last of `runs` only marks the end."""

    info: AudioInfo
    codec: str
    extradata: bytes | None
    layout: str
    runs: np.ndarray
    packet_sizes: np.ndarray

    def window(self, file: BinaryIO, start: int, stop: int | None) -> Samples | None:
        """Decode the samples from `start` to `stop`; None if only a decode from 0 gives them."""
        frames = range(self.info.n_samples)[start:stop]
        first = int(np.searchsorted(self.runs["sample"][:-1], frames.start, "right")) - 1
        for lead_in in _LEAD_IN_RUNS:
            if lead_in <= first:
                # Without its container, a codec may also refuse a packet or change its layout.
                with suppress(av.FFmpegError, ValueError):
                    return _copy_window(self._decode_runs(file, first, lead_in), frames, self.info)
        return None

    def _decode_runs(
        self, file: BinaryIO, first: int, lead_in: int
    ) -> Iterator[tuple[int, Samples]]:
        """Yield the place and samples of each run from `first` on, checked against the index."""
        decoder: Any = av.CodecContext.create(self.codec, "r")
        decoder.extradata = self.extradata
        decoder.sample_rate, decoder.layout = self.info.sr, self.layout
        to_float = float_converter(self.info.channels)
        for number in range(first - lead_in, len(self.runs) - 1):
            run, following = self.runs[number : number + 2]
            file.seek(run["byte"])
            sizes = self.packet_sizes[run["packet"] : following["packet"]].tolist()
            frames = [each for size in sizes for each in decoder.decode(av.Packet(file.read(size)))]
            if number >= first:
                samples = _join_frames(
                    [each for frame in frames for each in to_float.resample(frame)]
                )
                samples = samples[:, : following["sample"] - run["sample"]]  # Less the padding.
                if _checksum(samples) != run["checksum"]:
                    raise ValueError("the decoder has not caught up")
                yield run["sample"], samples


class PacketIndexer:
    """What builds a `PacketIndex` while a file is decoded from its start."""

    def __init__(self) -> None:
        self._runs: list[tuple[int, int, int, int]] = []
        self._sizes: list[int] = []
        self._blocks: list[Any] = []
        self._run_start = (0, 0, 0)
        self._next_byte = self._next_sample = 0

    def add(self, packet: Any, frame: Any, position: int) -> None:
        byte = packet.pos or 0  # The packet that flushes the decoder has no place.
        if len(self._blocks) == _RUN_PACKETS or byte != self._next_byte:
            self._close_run()
        if not self._blocks:
            self._run_start = byte, len(self._sizes), position
        self._blocks.append(frame)
        self._sizes.append(packet.size)
        self._next_byte, self._next_sample = byte + packet.size, position + frame.samples

    def index(self, info: AudioInfo, decoder: Any) -> PacketIndex:
        self._close_run()
        end = (self._next_byte, len(self._sizes), self._next_sample, 0)
        sizes = np.array(self._sizes, np.min_scalar_type(max(self._sizes, default=0)))
        runs = np.array([*self._runs, end], _RUN)
        return PacketIndex(info, decoder.name, decoder.extradata, decoder.layout.name, runs, sizes)

    def _close_run(self) -> None:
        if self._blocks:
            self._runs.append((*self._run_start, _checksum(_join_frames(self._blocks))))
            self._blocks = []


def float_converter(n_channels: int) -> Any:
    """Make a converter of frames to float32. Older releases of PyAV crash on 8 planes or more."""
    return av.AudioResampler(format="fltp" if n_channels < 8 else "flt")


def samples_of(frame: Any) -> Samples:
    """Return the samples of a converted frame, shaped ``(channels, n)``."""
    samples = frame.to_ndarray()
    return samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T


def _copy_window(runs: Iterator[tuple[int, Samples]], frames: range, info: AudioInfo) -> Samples:
    y, filled = np.empty((info.channels, len(frames)), np.float32), 0
    while filled < len(frames):
        position, samples = next(runs)
        wanted = samples[:, frames[filled] - position : frames.stop - position]
        y[:, filled : filled + wanted.shape[1]] = wanted
        filled += wanted.shape[1]
    return y


def _join_frames(blocks: list[Any]) -> Samples:
    return np.concatenate([samples_of(block) for block in blocks], axis=1)


def _checksum(samples: Samples) -> int:
    return xxhash.xxh3_64_intdigest(np.ascontiguousarray(samples).data)
