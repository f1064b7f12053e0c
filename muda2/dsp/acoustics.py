"""Make impulse responses from formulas: a diffuse room, and a stretch of air."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from muda2.dsp.convolution import Response
from muda2.dsp.gain import from_db

FIRST_REFLECTION_S = 0.005
TAIL_FLOOR_DB = -72
AIR_FILTER_S = 0.04  # resolves the narrow passband that a kilometre of air leaves
DB_PER_NEPER = 20 / math.log(10)


def diffuse_room(
    sr: float, n_channels: int, rt60_s: float, direct_to_reverb_db: float, seed: int
) -> Response:
    """Make a direct sound, then white noise that decays by 60 dB in `rt60_s` (Polack's model).

    Each channel has noise of its own. `direct_to_reverb_db` is the ratio of the two energies.
    """
    gap = math.ceil(FIRST_REFLECTION_S * sr)
    n = diffuse_tail_length(sr, rt60_s) + 1 - gap
    taps = np.random.default_rng(seed).standard_normal((n_channels, gap + n), np.float32)
    tail = taps[:, gap:]
    tail *= np.exp(np.arange(n, dtype=np.float32) * (-60 / DB_PER_NEPER / (rt60_s * sr)))
    tail *= from_db(-direct_to_reverb_db) / np.linalg.norm(tail, axis=1, keepdims=True)
    taps[:, :gap] = 0
    taps[:, 0] = 1
    return Response(taps)


def diffuse_tail_length(sr: float, rt60_s: float) -> int:
    """Count how many samples a `diffuse_room` rings on after the direct sound."""
    return math.ceil(sr * (FIRST_REFLECTION_S + rt60_s * TAIL_FLOOR_DB / -60))


def air(sr: float, distance_m: float, temperature_c: float, humidity_percent: float) -> Response:
    """Make a filter with no delay that absorbs what so much air does, spreading loss aside."""
    half = math.ceil(AIR_FILTER_S * sr / 2)
    frequencies_hz = fft.rfftfreq(2 * half, 1 / sr)
    loss = distance_m * _absorption_nepers_per_m(frequencies_hz, temperature_c, humidity_percent)
    return Response(fft.fftshift(fft.irfft(np.exp(-loss))).astype(np.float32), half)


def _absorption_nepers_per_m(
    frequencies_hz: NDArray[np.float64], temperature_c: float, humidity_percent: float
) -> NDArray[np.float64]:
    """Apply ISO 9613-1 at sea level: classical losses and two molecular relaxations."""
    kelvin = temperature_c + 273.15
    warmth = kelvin / 293.15
    vapour = humidity_percent * 10 ** (4.6151 - 6.8346 * (273.16 / kelvin) ** 1.261)
    oxygen_hz = 24 + 4.04e4 * vapour * (0.02 + vapour) / (0.391 + vapour)
    nitrogen_hz = (9 + 280 * vapour * math.exp(4.17 * (1 - warmth ** (-1 / 3)))) / warmth**0.5
    squares = frequencies_hz**2
    oxygen = 0.01275 * math.exp(-2239.1 / kelvin) / (oxygen_hz + squares / oxygen_hz)
    nitrogen = 0.1068 * math.exp(-3352 / kelvin) / (nitrogen_hz + squares / nitrogen_hz)
    return squares * (1.84e-11 * warmth**0.5 + (oxygen + nitrogen) / warmth**2.5)
