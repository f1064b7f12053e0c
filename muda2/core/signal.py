"""Audio on its way through a recipe: its extent is known at once, its samples when asked for.

That lets labels be checked before anything is rendered, lets `--no-audio` render only what the
states read, and lets adjacent pitch and time steps become one pass.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from muda2.dsp import Samples
from muda2.dsp.jit import read_only
from muda2.errors import InputError, ParameterError

MAX_CHANNELS = 64
# Over all channels: 4 GB as float32, or 3.4 hours of stereo at 44.1 kHz.
MAX_SAMPLES = 2**30


class Extent(NamedTuple):
    """The rate and the shape of some audio."""

    sr: int
    shape: tuple[int, ...]

    @property
    def n_samples(self) -> int:
        return self.shape[-1]

    @property
    def channels(self) -> int:
        return math.prod(self.shape[:-1])

    @property
    def duration(self) -> float:
        return self.shape[-1] / self.sr

    def with_length(self, n_samples: float) -> "Extent":
        return Extent(self.sr, (*self.shape[:-1], max(1, round(n_samples))))


def refuse_too_long(output: Extent, source: Extent) -> None:
    if math.prod(output.shape) > max(MAX_SAMPLES, math.prod(source.shape)):
        raise ParameterError(
            f"an output of {output.duration / 3600:.1f} hours is past the limit of "
            f"{MAX_SAMPLES:,} samples over all channels; cut the recording into parts"
        )


class Signal:
    """Samples, or the way to render them from a parent's, or only the extent of absent audio."""

    def __init__(self, extent: Extent, y: Samples | None = None) -> None:
        self.extent = extent
        self.has_samples = y is not None
        self._y = y
        self._pending: tuple[Signal, Callable[[Samples], Samples]] | None = None

    @classmethod
    def of(cls, y: Samples, sr: int) -> "Signal":
        return cls(Extent(sr, y.shape), y)

    def follow(self, parent: "Signal", render: Callable[[Samples], Samples]) -> Any:
        """Become what `render` makes of the parent's samples."""
        self.has_samples = parent.has_samples
        self._pending = parent, render
        return self

    @property
    def y(self) -> Samples:
        """The samples, read-only."""
        return read_only(self._rendered())

    def take(self) -> Samples:
        """The samples for their last user to keep, copied only if they are another's too."""
        y = self._rendered()
        return y if y.flags.writeable and y.flags.c_contiguous else y.copy()

    def _rendered(self) -> Samples:
        if not self.has_samples:
            raise InputError("this deformer needs the audio, and the JAMS was loaded without any")
        waiting, signal = [], self
        while signal._pending:  # A loop, as a chain may be longer than the stack is deep.
            waiting.append(signal)
            signal = signal._pending[0]
        while waiting:
            signal = waiting.pop()
            assert signal._pending
            parent, render = signal._pending
            signal._y, signal._pending = render(parent.y), None
        assert self._y is not None
        return self._y


def checked_audio(audio: Any, name: str) -> tuple[Samples, int]:
    """The samples and rate of an ``{"y": ..., "sr": ...}`` dict, as float32 and int."""
    if not isinstance(audio, dict) or "y" not in audio or "sr" not in audio:
        raise InputError(f'{name} must be a dict with the samples "y" and the rate "sr"')
    y, sr = np.asarray(audio["y"]), audio["sr"]
    if not isinstance(sr, int | float | np.number) or not 1 <= sr <= 1e7 or sr != int(sr):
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
    return np.ascontiguousarray(y, np.float32), int(sr)


def refuse_nan(y: Samples, name: str) -> None:
    if not math.isfinite(float(y.min()) + float(y.max())):
        raise InputError(f"{name} holds NaN or infinite samples")
