"""Measure integrated loudness by ITU-R BS.1770-4, in LUFS, at any sample rate.

Five channels are read as L, R, C, Ls, Rs, and six as L, R, C, LFE, Ls, Rs. In any other layout
the channels count alike. Audio shorter than one 400 ms block is measured as one block.
"""

import math

import numpy as np
from numpy.typing import NDArray

from muda2.dsp import Samples
from muda2.dsp.filters import Section, bilinear, equalize, warp
from muda2.dsp.gain import from_db

HOP_S = 0.1
HOPS_PER_BLOCK = 4
OFFSET_DB = -0.691
ABSOLUTE_GATE_LUFS = -70
RELATIVE_GATE = 0.1  # of the mean power
CHANNEL_WEIGHTS = {5: (1, 1, 1, 1.41, 1.41), 6: (1, 1, 1, 0, 1.41, 1.41)}

# The analog filters that give the standard's coefficients at 48 kHz (Mansbridge, De Man).
SHELF_HZ, SHELF_Q, SHELF_DB, SHELF_MIDDLE = 1681.974451, 0.7071752, 3.9998439, 0.4996668
HIGH_PASS_HZ, HIGH_PASS_Q, HIGH_PASS_GAIN = 38.135471, 0.5003270, 1.0049949


def gain_to_loudness(y: Samples, sr: float, target_lufs: float) -> float:
    """Compute the gain after which `y` measures `target_lufs`; 1 for silence."""
    powers = _block_powers(y, sr)
    if not powers.any():
        return 1.0
    target = _power(target_lufs)
    # The absolute gate applies to the result, so it moves with the gain, which settles at once.
    boost = target / powers.max()
    for _ in range(3):
        audible = powers[powers * boost >= min(_power(ABSOLUTE_GATE_LUFS), target / 2)]
        boost = target / audible[audible > RELATIVE_GATE * audible.mean()].mean()
    return math.sqrt(boost)


def _power(lufs: float) -> float:
    return from_db(lufs - OFFSET_DB) ** 2


def _k_weighting(sr: float) -> list[Section]:
    sections = []
    if sr / 2 > SHELF_HZ:
        w, top = warp(SHELF_HZ, sr), from_db(SHELF_DB)
        zeros = (top, top**SHELF_MIDDLE * w / SHELF_Q, w * w)
        sections.append(bilinear(zeros, (1, w / SHELF_Q, w * w)))
    if sr / 2 > HIGH_PASS_HZ:
        w = warp(HIGH_PASS_HZ, sr)
        sections.append(bilinear((HIGH_PASS_GAIN, 0, 0), (1, w / HIGH_PASS_Q, w * w)))
    return sections


def _block_powers(y: Samples, sr: float) -> NDArray[np.float64]:
    """Compute the weighted mean square of each block, summed over the channels."""
    weighted = equalize(np.atleast_2d(y), _k_weighting(sr))
    n_channels, n = weighted.shape
    hop, hops_per_block = math.ceil(HOP_S * sr), HOPS_PER_BLOCK
    if n < hop * hops_per_block:
        hop, hops_per_block = n, 1
    hops = weighted[:, : n - n % hop].reshape(n_channels, -1, hop)
    weights = np.array(CHANNEL_WEIGHTS.get(n_channels, [1] * n_channels), np.float64)
    powers = weights @ np.vecdot(hops, hops) / hop
    return np.convolve(powers, np.full(hops_per_block, 1 / hops_per_block), "valid")
