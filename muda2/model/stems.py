"""The audio of stems: bring it to one shape, sum it, and warp it together."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from muda2.dsp import Samples
from muda2.dsp.gain import peak, rms
from muda2.errors import InputError, ParameterError
from muda2.files.songs import MIXTURE, check_stem_names
from muda2.labels import Effect
from muda2.model.signal import AudioShape, Signal, check_audio, refuse_nan
from muda2.model.warp import warp_signal

# A recording's samples by name: its stems, and its `MIXTURE` unless that is their sum.
type Parts = Mapping[str, Samples]

# A stem with no sample above this is silent.
SILENT_PEAK = 1e-4
# A quieter mixture counts as this loud (-60 dB), so that rounding in a pause is no lost stem.
QUIET_POWER = 1e-6
_SMALLEST_RATIO = 1e-10


def check_parts(given: Any, sr: Any, name: str) -> tuple[Parts, int]:
    """Convert a user's array, or dict of stems, as `check_audio` does, or refuse it."""
    if not isinstance(given, Mapping):
        y, rate = check_audio(given, sr, name)
        return {MIXTURE: y}, rate
    check_stem_names(given)
    parts = {}
    for stem, y in given.items():
        parts[stem], rate = check_audio(y, sr, f"{name}: its stem {stem!r}")
    return parts, rate


def refuse_nan_in(parts: Parts, name: str) -> None:
    for stem, y in parts.items():
        refuse_nan(y, name if stem == MIXTURE else f"{name}: its stem {stem!r}")


def to_common_shape(arrays: Mapping[Any, Samples], n_samples: int = 0) -> dict[Any, Samples]:
    """Widen mono arrays to the channels of the others, and pad all to one length."""
    widest = max(arrays, key=lambda name: arrays[name].shape[:-1])
    n_samples = max(n_samples, *(y.shape[-1] for y in arrays.values()))
    axes, fitted = (*arrays[widest].shape[:-1], n_samples), dict(arrays)
    for name, y in arrays.items():
        if y.shape[:-1] not in ((), (1,), axes[:-1]):
            raise InputError(
                f"{name} has {len(y)} channels and {widest} has {axes[0]}; stems must have the "
                "same number, or be mono"
            )
        if y.shape != axes:
            fitted[name] = np.zeros(axes, np.float32)
            fitted[name][..., : y.shape[-1]] = y
    return fitted


def fit_to_song(stem: Signal, song: AudioShape) -> Signal:
    """Widen a stem that a step has made mono; refuse any other change of rate or channels."""
    shape = song.with_length(stem.shape.n_samples)
    if stem.shape == shape:
        return stem
    if stem.shape.sr != song.sr or stem.shape.channels != 1:
        raise ParameterError(
            "a step within PerStem cannot change one stem's rate or channels; put it outside"
        )
    return Signal(shape, lambda y: np.broadcast_to(y.reshape(-1), shape.axes), stem)


def add_up(*arrays: Samples) -> Samples:
    """Sum arrays of one shape into a new one, in the order given."""
    if len({y.shape for y in arrays}) > 1:
        raise InputError("the stems differ in length, as a step on one of them was left unfinished")
    total = arrays[0] + arrays[1] if len(arrays) > 1 else arrays[0].copy()
    for y in arrays[2:]:
        total += y
    return total


def in_sum_order[T](stems: Mapping[str, T]) -> list[T]:
    """List the stems by name, so that the last bit of a sum does not depend on a dict's order."""
    return [stems[name] for name in sorted(stems) if name != MIXTURE]


def is_sum(parts: Parts) -> bool:
    return np.array_equal(parts[MIXTURE], add_up(*in_sum_order(parts)))


def sum_signal(stems: Mapping[str, Signal], shape: AudioShape) -> Signal:
    return Signal(shape, add_up, *in_sum_order(stems))


def scaled(signal: Signal, gain: Any) -> Signal:
    return Signal(signal.shape, lambda y: y * np.float32(gain), signal)


def residual_db(parts: Parts) -> float:
    """Measure what the mixture has beyond the sum of the stems, relative to its own level."""
    mixture = parts[MIXTURE]
    ratio = rms(mixture - add_up(*in_sum_order(parts))) / max(rms(mixture), QUIET_POWER**0.5)
    return round(20 * math.log10(max(ratio, _SMALLEST_RATIO)), 1)


def sounds(signal: Signal) -> bool:
    """Tell whether anything is heard in a signal. Absent audio is taken to sound."""
    return not signal.has_samples or peak(signal.y) > SILENT_PEAK


class ChannelGroup(Signal):
    """Some of the channels of a `stack`: the one at `index` of the signals that it holds."""

    def __init__(self, shape: AudioShape, stack: Signal, index: int) -> None:
        super().__init__(shape, lambda y: y.reshape(-1, *shape.axes)[index], stack)
        self.stack, self.index, self.is_fused = stack, index, stack.is_fused


def warp_together(
    signals: Sequence[Signal], shape: AudioShape, effect: Effect, engine: str, fuse: bool
) -> Sequence[Signal]:
    """Warp signals as the channels of one, so that their phases turn alike and their sum holds."""
    if len(signals) == 1:
        return [warp_signal(signals[0], shape, effect, engine, fuse)]
    first, n_channels = signals[0], len(signals) * shape.channels
    stack = first.stack if isinstance(first, ChannelGroup) else first
    places = [(s.stack, s.index) for s in signals if isinstance(s, ChannelGroup)]
    # Signals that were last warped together keep their stack, so that this step can fuse with that.
    if places != [(stack, i) for i in range(len(signals))] or stack.shape.channels != n_channels:
        stacked = AudioShape(shape.sr, (n_channels, first.shape.n_samples))
        stack = Signal(stacked, lambda *arrays: np.vstack(arrays), *signals)
    warped = warp_signal(stack, stack.shape.with_length(shape.n_samples), effect, engine, fuse)
    if warped is stack:
        return signals
    return [ChannelGroup(shape, warped, index) for index in range(len(signals))]
