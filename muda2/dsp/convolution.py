"""Convolve audio with impulse responses, leaving every onset where it was.

The method is uniformly partitioned overlap-save. A response is cut into blocks whose spectra are
computed once, whatever the length of the audio. Blocks of both go through the engine's transform
in groups of eight, one in each lane, and memory beyond the output does not grow with the audio.
"""

import math
from collections.abc import Sequence

import numpy as np

from muda2.dsp import Samples
from muda2.dsp.gain import from_db, gain_between, rms
from muda2.dsp.jit import kernel, read_only
from muda2.dsp.lanes import LANES, Rows, filtered, join, load, parts, rows, spread, store
from muda2.dsp.resample import excerpt, resample
from muda2.dsp.stft import UNROTATED, Indices, Stft, analyse, fast_size, synthesise

DIRECT_SOUND_DB = -20  # the first arrival that is this near to the peak is the direct sound
RISE_S = 0.005  # kept before the direct sound, where a band-limited pulse is still rising
MIN_BLOCK = 512
# More groups of partitions cost products, and fewer cost transforms that outgrow the cache. Past
# this many taps, both the groups and the block grow as the square root of the response's length.
ONE_GROUP_TAPS = 32768


class Response:
    """Hold an impulse response, ready to convolve with.

    Parameters
    ----------
    taps : np.ndarray
        ``(n,)`` or ``(channels, n)``, at the rate of the audio.
    origin : int
        The tap that stands for no delay.
    """

    def __init__(self, taps: Samples, origin: int = 0) -> None:
        taps = read_only(np.atleast_2d(taps))
        n_channels, n = taps.shape
        self.origin = origin
        self.n_tail = n - 1 - origin
        groups = math.ceil(math.sqrt(n / ONE_GROUP_TAPS))
        self.block = block = max(MIN_BLOCK, fast_size(2 * n / (groups * LANES), math.ceil) // 2)
        # Taps fill the second half of a frame, which turns the valid output into the first half.
        stft = Stft.allocate(n_channels, np.repeat(np.array([0, 1], np.float32), block))
        self.spectra = rows(n_channels, block + 1, groups, 2)
        for group, starts in enumerate(_frame_starts(groups, block)):
            analyse(stft, taps, starts)
            self.spectra[:, :, group] = stft.spectra[:, : block + 1]

    @classmethod
    def from_direct_sound(cls, taps: Samples, taps_sr: int, sr: int) -> Response:
        """Resample a response from `taps_sr` to `sr`, and remove its pre-delay."""
        strength = np.abs(np.atleast_2d(taps)).max(axis=0)
        direct = int(np.argmax(strength >= strength.max() * from_db(DIRECT_SOUND_DB)))
        rise = math.ceil(RISE_S * sr)
        ringing = 0 if taps_sr == sr else math.ceil(RISE_S * taps_sr)
        # With the direct sound at one second, it falls on a sample at both rates.
        padded = excerpt(taps, direct - taps_sr, taps.shape[-1] + ringing)
        resampled = resample(padded, taps_sr, sr, math.ceil(padded.shape[-1] * sr / taps_sr))
        return cls(resampled[..., sr - rise :], rise)


def convolve(y: Samples, response: Response, tail: bool = False) -> Samples:
    """Filter `y`, whose channels take those of `response` in turn.

    The result has the length of `y`, or with `tail` runs on until the response has died away.
    """
    channels, block = read_only(np.atleast_2d(y)), response.block
    out = np.zeros((len(channels), y.shape[-1] + tail * response.n_tail), np.float32)
    groups = _frame_starts(math.ceil((response.origin + out.shape[1]) / (LANES * block)), block)
    stft = Stft.allocate(1, np.ones(2 * block, np.float32))
    first_half = stft.window[:block]
    for index in range(len(channels)):
        source, target = channels[index : index + 1], out[index : index + 1]
        partitions = response.spectra[index % len(response.spectra)]
        past = rows(block + 1, min(partitions.shape[1], len(groups)), 2)
        for group, starts in enumerate(groups):
            analyse(stft, source, starts)
            _sum_products(stft.spectra[0], partitions, past, min(group + 1, past.shape[1]))
            synthesise(stft, UNROTATED, first_half, target, starts[1] - response.origin, block)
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
    span, level = convolved[..., : y.shape[-1]], rms(y)
    gain, dry = wet * gain_between(rms(span), level), np.float32(1 - wet)
    total = gain_between(rms(gain * span + dry * y), level) if dry else 1
    return gain * total, dry * total


def add_dry(y: Samples, convolved: Samples, gains: Sequence[np.float32]) -> Samples:
    """Scale `convolved` in place and add the input, by the gains from `level_gains`."""
    convolved *= gains[0]
    if gains[1]:
        convolved[..., : y.shape[-1]] += gains[1] * y
    return convolved


def _frame_starts(groups: int, block: int) -> Indices:
    """Place frames of two blocks, a group to a row, so that frame `i` ends with block `i`."""
    return np.arange(-1, groups * LANES - 1).reshape(groups, LANES) * block


@kernel(fastmath={"contract"})
def _sum_products(spectrum: Rows, partitions: Rows, past: Rows, groups: int) -> None:
    """Replace each block by the sum over p of partition p times the block p places before it.

    For each bin, `past` holds the earlier groups of blocks, newest first. This group joins them.
    """
    for k in range(len(past)):
        newer, total = load(spectrum, k), join(spread(0), spread(0))
        for group in range(groups):
            older, (a, b) = load(past[k], group), parts(load(partitions[k], group))
            (u, v), (x, y) = parts(older), parts(newer)
            real = filtered(a, u, x) - filtered(b, v, y)
            total = total + join(real, filtered(b, u, x) + filtered(a, v, y))
            store(past[k], group, newer)
            newer = older
        store(spectrum, k, total)
