"""Convolution, and impulse responses that leave every onset where it was.

The method is uniformly partitioned overlap-save. A response is cut into blocks whose spectra are
computed once, whatever the length of the audio; the audio's blocks are transformed in batches,
which `scipy.fft` vectorizes; and memory beyond the output is flat.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from muda2.dsp import Samples
from muda2.dsp.gain import energy, from_db, gain_between
from muda2.dsp.jit import kernel
from muda2.dsp.resample import resample

DIRECT_SOUND_DB = -20  # the first arrival that is this near to the peak is the direct sound
RISE_S = 0.005  # kept before the direct sound, where a band-limited pulse is still rising
MIN_BLOCK, MAX_BLOCK = 512, 16384
PARTITIONS = 8  # more of them cost products, and fewer cost longer transforms
BATCH_SAMPLES = 65536  # stays in the processor's cache

Spectra = NDArray[np.complex64]


class Response:
    """An impulse response, ready to convolve with.

    Parameters
    ----------
    taps : np.ndarray
        ``(n,)`` or ``(channels, n)``, at the rate of the audio.
    origin : int
        The tap that stands for no delay.
    """

    def __init__(self, taps: Samples, origin: int = 0) -> None:
        taps = np.atleast_2d(taps)
        n_channels, n = taps.shape
        self.origin = origin
        self.n_tail = n - 1 - origin
        self.block = min(max(2 ** math.ceil(math.log2(n / PARTITIONS)), MIN_BLOCK), MAX_BLOCK)
        blocks = _excerpt(taps, 0, n + -n % self.block).reshape(n_channels, -1, self.block)
        self.spectra: Spectra = fft.rfft(blocks, 2 * self.block)

    @classmethod
    def from_direct_sound(cls, taps: Samples, taps_sr: int, sr: int) -> Response:
        """A response recorded at `taps_sr`, for audio at `sr`, with its pre-delay removed."""
        strength = np.abs(np.atleast_2d(taps)).max(axis=0)
        direct = int(np.argmax(strength >= strength.max() * from_db(DIRECT_SOUND_DB)))
        rise = math.ceil(RISE_S * sr)
        ringing = 0 if taps_sr == sr else math.ceil(RISE_S * taps_sr)
        # With the direct sound at one second, it falls on a sample at both rates.
        padded = _excerpt(taps, direct - taps_sr, taps.shape[-1] + ringing)
        return cls(
            resample(padded, taps_sr, sr, math.ceil(padded.shape[-1] * sr / taps_sr))[
                ..., sr - rise :
            ],
            rise,
        )


def convolve(y: Samples, response: Response, tail: bool = False) -> Samples:
    """Filter `y`, whose channels take those of `response` in turn.

    The result has the length of `y`, or with `tail` runs on until the response has died away.
    """
    channels = np.atleast_2d(y)
    out = np.empty((len(channels), y.shape[-1] + tail * response.n_tail), np.float32)
    for index, channel in enumerate(channels):
        spectra = response.spectra[index % len(response.spectra)]
        _convolve_channel(channel, spectra, response.origin, out[index])
    return out.reshape(*y.shape[:-1], -1)


def reverberate(y: Samples, response: Response, wet: float = 1.0, tail: bool = False) -> Samples:
    """Convolve, blend with the input, and return to the input's level."""
    convolved = convolve(y, response, tail)
    return add_dry(y, convolved, level_gains(y, convolved, wet))


def level_gains(y: Samples, convolved: Samples, wet: float) -> tuple[np.float32, np.float32]:
    """Compute the gains of the convolved sound and of the input that keep the input's level.

    `wet` is the share of the convolved sound, taken at the level of the input. Levels are compared
    over the span of the input, so a tail only appends.
    """
    span, level = convolved[..., : y.shape[-1]], math.sqrt(energy(y))
    gain, dry = wet * gain_between(math.sqrt(energy(span)), level), np.float32(1 - wet)
    total = gain_between(math.sqrt(energy(gain * span + dry * y)), level) if dry else 1
    return gain * total, dry * total


def add_dry(y: Samples, convolved: Samples, gains: Sequence[np.float32]) -> Samples:
    """Scale `convolved` in place and add the input, by the gains from `level_gains`."""
    convolved *= gains[0]
    if gains[1]:
        convolved[..., : y.shape[-1]] += gains[1] * y
    return convolved


def _convolve_channel(channel: Samples, spectra: Spectra, origin: int, out: Samples) -> None:
    """Fill `out` with the full convolution from its sample `origin` on."""
    n_partitions, n_bins = spectra.shape
    block = n_bins - 1
    n_blocks = math.ceil((origin + out.size) / block)
    batch = min(max(BATCH_SAMPLES // block, 8), n_blocks)
    recent = np.empty((min(n_partitions + batch, n_blocks), n_bins), np.complex64)
    for first in range(0, n_blocks, batch):
        start, stop = first * block, min(first + batch, n_blocks) * block
        samples = _excerpt(channel, start - block, stop)
        frames = np.ndarray(
            ((stop - start) // block, 2 * block), np.float32, samples, strides=(4 * block, 4)
        )
        sums = fft.rfft(frames)
        _sum_products(sums, first, spectra, recent)
        _place_second_halves(fft.irfft(sums, overwrite_x=True), start - origin, out)


def _excerpt(y: Samples, start: int, stop: int) -> Samples:
    """A copy of ``y[..., start:stop]``, with zeros for what lies outside `y`."""
    out = np.zeros((*y.shape[:-1], stop - start), np.float32)
    inside = y[..., max(start, 0) : stop]
    out[..., max(-start, 0) :][..., : inside.shape[-1]] = inside
    return out


@kernel(fastmath=True)
def _sum_products(blocks: Spectra, first: int, partitions: Spectra, recent: Spectra) -> None:
    """Replace each block by the sum over k of partition k times the block k places before it.

    `first` is the number of the first block, and `recent` is a ring of the blocks seen so far.
    """
    for row in range(len(blocks)):
        number = first + row
        total, newest, direct = blocks[row], recent[number % len(recent)], partitions[0]
        for i in range(total.size):
            newest[i] = total[i]
            total[i] *= direct[i]
        for k in range(1, min(len(partitions), number + 1)):
            earlier, partition = recent[(number - k) % len(recent)], partitions[k]
            for i in range(total.size):
                total[i] += earlier[i] * partition[i]


def _place_second_halves(frames: Samples, start: int, out: Samples) -> None:
    block = frames.shape[1] // 2
    for position, frame in zip(range(start, out.size, block), frames, strict=False):
        if position > -block:
            out[max(position, 0) : position + block] = frame[block:][
                max(-position, 0) : out.size - position
            ]
