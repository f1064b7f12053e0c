"""Change the sample rate or the channels."""

from muda2.core.deformer import Deformer
from muda2.core.parameters import Number, Numbers
from muda2.core.step import State
from muda2.dsp import Samples
from muda2.dsp.channels import downmix
from muda2.dsp.resample import resample
from muda2.model import AudioShape

RATE_RANGE = 1000, 768_000


class Resample(Deformer):
    """Convert to another sample rate, which the output then has. Pitch and timing are kept.

    Parameters
    ----------
    sr
        The new rate, in Hz.
    """

    sr: Numbers = Number(16000, *RATE_RANGE, integer=True)

    linear = True

    def shape_after(self, shape: AudioShape, state: State) -> AudioShape:
        sr = int(state["sr"])
        return AudioShape(sr, shape.axes).with_length(shape.n_samples * sr / shape.sr)

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return resample(y, sr, state["sr"])


class Downmix(Deformer):
    """Mix to mono, as the mean of the channels. Channels that cancel are refused."""

    linear = True

    def shape_after(self, shape: AudioShape, state: State) -> AudioShape:
        return AudioShape(shape.sr, (shape.n_samples,))

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return downmix(y)


class ChannelSwap(Deformer):
    """Reverse the order of the channels: left and right change places. Mono is unchanged."""

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return y[::-1].copy() if y.ndim == 2 else y
