"""The base of the deformers whose gain depends on the audio: normalizers, compressors, rooms."""

from typing import Any

import numpy as np

from muda2.core.deformer import Deformer
from muda2.core.step import Change, Signals, State
from muda2.dsp import Samples
from muda2.model import AudioShape, Recording, Signal

type Gains = Any  # a float32 number, or an array of them

# Too small to sway any detector, and a power of two, so that dividing by it is exact.
_TRACER = np.float32(2.0**-60)


class MeasuredDeformer(Deformer, abstract=True):
    """It measures the mixture, and gives every stem the same gains, so that their sum holds."""

    def measure(self, y: Samples, sr: int, state: State) -> Gains:
        """Compute the gains for this audio: by default one, or one for each sample."""
        raise NotImplementedError

    def apply(self, y: Samples, sr: int, state: State, gains: Gains) -> Samples:
        return y * gains

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return self.apply(y, sr, state, self.measure(y, sr, state))

    def reaches_stems(self, shape: AudioShape, change: Change) -> bool:
        return self._is_as_built or super().reaches_stems(shape, change)

    def deform_signals(self, recording: Recording, signals: Signals, change: Change) -> Signals:
        if len(signals) == 1 or not self._is_as_built:
            return super().deform_signals(recording, signals, change)
        sr, state = recording.shape.sr, change.state
        gains = Signal(recording.shape, lambda y: self.measure(y, sr, state), recording.mixture)
        return {
            name: Signal(change.shape, lambda y, g: self.apply(y, sr, state, g), signal, gains)
            for name, signal in signals.items()
        }

    @property
    def _is_as_built(self) -> bool:
        """Whether it renders as it measures, which a user's subclass need not."""
        cls = type(self)
        return cls.render.__module__.startswith("muda2.") and cls.audio is Deformer.audio


class DynamicsDeformer(MeasuredDeformer, abstract=True):
    """Its `render` gives all channels one gain, which varies in time."""

    def measure(self, y: Samples, sr: int, state: State) -> Gains:
        """Read the gain off a faint, constant channel that goes through with the others."""
        traced = np.vstack([y, np.full(y.shape[-1], _TRACER)])
        return self.render(traced, sr, state)[-1] / _TRACER
