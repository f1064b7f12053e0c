"""The steps in which muda made other audio than we would, for replay alone.

With them, a set that was published with muda comes back as it was.
"""

import math
from pathlib import Path

import numpy as np

from muda2.core.deformer import Deformer
from muda2.core.step import State
from muda2.dsp import Samples
from muda2.dsp.convolution import Response, convolve
from muda2.dsp.gain import gain_between, peak
from muda2.dsp.noise import colored_noise, mix_by_weight
from muda2.dsp.resample import resample
from muda2.files.assets import duration_of, rate_of, read_asset
from muda2.labels import Effect, TimeMap
from muda2.model import AudioShape


class FullScaleNoise(Deformer, abstract=True):
    """muda leaves its mix near full scale, whatever the input's level."""

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        n = y.shape[-1]
        if "color" in state:
            noise = colored_noise(n, sr, state["color"], int(state["seed"]))
        else:
            path, native = state["file"].path, rate_of(state["file"].path)
            length = math.ceil(n * native / sr)
            channels = len(np.atleast_2d(y))
            noise = read_asset(path, native, int(state["start"]), length, channels=channels)
            noise = resample(noise, native, sr, n)
        return mix_by_weight(y * gain_between(peak(y), 1), noise, state["weight"])


class FullConvolution(Deformer, abstract=True):
    """muda keeps the pre-delay, the gain and the tail, and delays labels by its own estimate."""

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        path = state["file"].path
        taps = resample(
            read_asset(path, rate_of(path), channels=1), rate_of(path), sr, _taps(path, sr)
        )
        return convolve(y, Response(taps), tail=True)

    def shape_after(self, shape: AudioShape, state: State) -> AudioShape:
        return shape.with_length(state["input_samples"] + _taps(state["file"].path, shape.sr) - 1)

    def effect(self, state: State) -> Effect:
        delay = state["ir_groupdelay"]
        return Effect(TimeMap([(-delay, 1 - delay, 0, 1)], extend=True))


def _taps(path: Path, sr: int) -> int:
    """The length of a response at a rate, rounded up as librosa does."""
    return math.ceil(round(duration_of(path) * sr, 6))
