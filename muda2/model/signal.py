"""Lazy audio: its rate and shape are known at once, and its samples are rendered on first use.

That lets labels be checked before anything is rendered, lets `--no-audio` render only what the
draws must hear, and lets adjacent pitch and time steps become one pass.
"""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from muda2.dsp import Samples
from muda2.errors import InputError, ParameterError

MAX_CHANNELS = 64
# Over all channels: 4 GB as float32, or 3.4 hours of stereo at 44.1 kHz.
MAX_SAMPLES = 2**30


class AudioShape(NamedTuple):
    """A sample rate, and the `axes` of an array of samples: ``(n,)`` or ``(channels, n)``."""

    sr: int
    axes: tuple[int, ...]

    @property
    def n_samples(self) -> int:
        return self.axes[-1]

    @property
    def channels(self) -> int:
        return math.prod(self.axes[:-1])

    @property
    def duration(self) -> float:
        return self.axes[-1] / self.sr

    def with_length(self, n_samples: float) -> AudioShape:
        return AudioShape(self.sr, (*self.axes[:-1], max(1, round(n_samples))))

    def refuse_growth_to(self, output: AudioShape) -> None:
        if math.prod(output.axes) > max(MAX_SAMPLES, math.prod(self.axes)):
            raise ParameterError(
                f"an output of {output.duration / 3600:.1f} hours is past the limit of "
                f"{MAX_SAMPLES:,} samples over all channels; cut the recording into parts"
            )


class Signal:
    """Audio that `render` computes from the samples of its `parents`, when first asked for.

    With neither samples nor `render` it stands for absent audio, of which only the shape is known.
    """

    # Whether it is rendered in one pass with the step before.
    is_fused = False

    def __init__(
        self, shape: AudioShape, render: Callable[..., Samples] | None = None, *parents: Signal
    ) -> None:
        self.shape = shape
        self.has_samples: bool = bool(render) and all(parent.has_samples for parent in parents)
        self._samples: Any = None
        self._render, self._parents = render, parents

    @classmethod
    def from_samples(cls, y: Samples, sr: int) -> Signal:
        signal = cls(AudioShape(sr, y.shape))
        signal._samples, signal.has_samples = y, True
        return signal

    @property
    def y(self) -> Samples:
        """The samples, read-only."""
        view = self.rendered().view()
        view.setflags(write=False)
        return view

    def take(self) -> Samples:
        """Hand the samples to their last user; they are copied only if another has them too."""
        y = self.rendered()
        return y if y.flags.writeable else y.copy()

    def rendered(self) -> Samples:
        """Render the samples if need be, and give the very array that holds them."""
        if not self.has_samples:
            raise InputError("this deformer needs the audio, and the JAMS was loaded without any")
        waiting = [self]  # A stack of our own, as a chain may be longer than Python's is deep.
        while waiting:
            signal = waiting[-1]
            if unrendered := [parent for parent in signal._parents if parent._render]:
                waiting += unrendered
                continue
            if signal._render:
                y = signal._render(*(parent.y for parent in signal._parents))
                signal._samples = np.ascontiguousarray(y, np.float32)
                signal._render, signal._parents = None, ()
            waiting.pop()
        return self._samples


def check_audio(y: Any, sr: Any, name: str) -> tuple[Samples, int]:
    """Convert a user's samples and rate to float32 and int, or refuse them."""
    y = np.asarray(y)
    if not isinstance(sr, int | Real) or not 1 <= float(sr) <= 1e7 or float(sr) % 1:
        raise InputError(f"{name} has the sample rate {sr!r}; it must be a whole number of Hz")
    if y.dtype.kind != "f":
        raise InputError(f"{name} is {y.dtype}; give floating-point samples with full scale at 1")
    if not y.size:
        raise InputError(f"{name} is empty")
    if y.ndim not in (1, 2) or (y.ndim == 2 and len(y) > MAX_CHANNELS):
        raise InputError(
            f"{name} has the shape {y.shape}; give (n,) or (channels, n) with at most "
            f"{MAX_CHANNELS} channels (are the axes swapped? try y.T)"
        )
    return np.ascontiguousarray(y, np.float32), int(float(sr))


def refuse_nan(y: Samples, name: str) -> None:
    if not math.isfinite(np.vdot(y, y)) and not np.isfinite(y).all():  # The first is far quicker.
        raise InputError(f"{name} holds NaN or infinite samples")
