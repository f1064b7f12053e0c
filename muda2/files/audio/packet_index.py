"""Decode a window through FFmpeg without what precedes it, to the samples of a whole read.

A decoder that starts midway lacks the state that earlier packets leave: the overlap of its
transforms and, in MP3, the bit reservoir. After a lead-in it has caught up exactly, unless AAC
substitutes noise, whose generator runs from the start of the file. So the index holds a checksum
for each run of packets, and a window is given only if all of its runs match.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, BinaryIO, NamedTuple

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


class Block(NamedTuple):
    """Decoded samples and their place in the audio, with their packet's place in the file."""

    position: int
    samples: Samples
    byte: int = 0
    n_bytes: int = 0


@dataclass(frozen=True)
class PacketIndex:
    """A file's packets, in runs that lie in order in it. The last of `runs` only marks the end."""

    info: AudioInfo
    codec: str
    extradata: bytes | None
    layout: str
    runs: np.ndarray
    packet_sizes: np.ndarray
    packet_gaps: np.ndarray  # the bytes of other streams since the run's last packet

    @property
    def n_bytes(self) -> int:
        return self.runs.nbytes + self.packet_sizes.nbytes + self.packet_gaps.nbytes

    def window(self, file: BinaryIO, start: int, stop: int | None) -> Samples | None:
        """Decode the samples from `start` to `stop`; None if only a decode from 0 gives them."""
        frames = range(self.info.n_samples)[start:stop]
        first = int(np.searchsorted(self.runs["sample"][:-1], frames.start, "right")) - 1
        for lead_in in _LEAD_IN_RUNS:
            if lead_in <= first or not frames:
                # Without its container, a codec may also refuse a packet or change its layout.
                with suppress(av.FFmpegError, ValueError):
                    runs = self._decode_runs(file, first, lead_in)
                    return copy_window(runs, start, stop, self.info)
        return None

    def _decode_runs(self, file: BinaryIO, first: int, lead_in: int) -> Iterator[Block]:
        """Yield each run from `first` on, checked against the index."""
        decoder: Any = av.CodecContext.create(self.codec, "r")
        decoder.extradata = self.extradata
        decoder.sample_rate, decoder.layout = self.info.sr, self.layout
        to_float: Any = av.AudioResampler(format="fltp")
        for number in range(first - lead_in, len(self.runs) - 1):
            run, following = self.runs[number : number + 2]
            file.seek(run["byte"])
            own, frames = slice(run["packet"], following["packet"]), []
            for gap, size in zip(self.packet_gaps[own], self.packet_sizes[own], strict=True):
                file.seek(int(gap), os.SEEK_CUR)
                frames += decoder.decode(av.Packet(file.read(size)))
            if number >= first:
                floats = [each for frame in frames for each in to_float.resample(frame)]
                samples = np.hstack([each.to_ndarray() for each in floats])
                samples = samples[:, : following["sample"] - run["sample"]]  # Less the padding.
                if _checksum(samples) != run["checksum"]:
                    raise ValueError("the decoder has not caught up")
                yield Block(run["sample"], samples)


def index_runs(blocks: Iterator[Block]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Build the three arrays of an index, from all the blocks of a file."""
    runs, end = [], 0
    sizes: list[int] = []
    gaps: list[int] = []
    for run in _ordered_runs(blocks):
        samples = np.hstack([block.samples for block in run])
        runs.append((run[0].byte, len(sizes), run[0].position, _checksum(samples)))
        sizes += [block.n_bytes for block in run]
        gaps += [0, *(block.byte - last.byte - last.n_bytes for last, block in pairwise(run))]
        end = run[0].position + samples.shape[1]
    runs.append((0, len(sizes), end, 0))
    return np.array(runs, _RUN), _compact(sizes), _compact(gaps)


def _compact(counts: list[int]) -> np.ndarray:
    return np.array(counts, np.min_scalar_type(max(counts, default=0)))


def _ordered_runs(blocks: Iterator[Block]) -> Iterator[list[Block]]:
    run: list[Block] = []
    for block in blocks:
        if run and (len(run) == _RUN_PACKETS or block.byte < run[-1].byte + run[-1].n_bytes):
            yield run
            run = []
        run.append(block)
    if run:
        yield run


def copy_window(blocks: Iterator[Block], start: int, stop: int | None, info: AudioInfo) -> Samples:
    """Copy a window out of blocks that follow each other, and take no more than it needs."""
    frames = range(info.n_samples)[start:stop]
    y, filled = np.empty((info.channels, len(frames)), np.float32), 0
    while filled < len(frames):
        block = next(blocks)
        wanted = block.samples[:, frames[filled] - block.position : frames.stop - block.position]
        y[:, filled : filled + wanted.shape[1]] = wanted
        filled += wanted.shape[1]
    return y


def _checksum(samples: Samples) -> int:
    return xxhash.xxh3_64_intdigest(np.ascontiguousarray(samples).data)
