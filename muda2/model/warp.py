"""Pitch and time changes that wait to be rendered, so that adjacent ones run as one pass."""

from functools import partial
from typing import Any

import numpy as np

from muda2.dsp import Samples, rubberband, vocoder
from muda2.labels import Effect, TimeMap
from muda2.labels.time_map import Times
from muda2.model.signal import AudioShape, Signal

ENGINES: dict[str, Any] = {
    "vocoder": vocoder.warp,
    "rubberband": partial(rubberband.warp, fine=True),
    "rubberband-r2": partial(rubberband.warp, fine=False),
}
MAX_RATE = 16
MAX_SEMITONES = 48
_SAME_SAMPLE = 1e-6
_SAME_PITCH = 1e-9


class Warp(Signal):
    """A `base` signal under a shift and a map, from `source` to `output` anchors in samples."""

    def __init__(
        self,
        shape: AudioShape,
        base: Signal,
        source: Times,
        output: Times,
        semitones: float,
        engine: str,
    ) -> None:
        # No reference to self, so that a dropped output's memory is freed at once.
        super().__init__(shape, partial(_render, shape, source, output, semitones, engine), base)
        self.base, self.source, self.output = base, source, output
        self.semitones, self.engine = semitones, engine

    @property
    def is_in_range(self) -> bool:
        slopes = np.diff(self.output) / np.diff(self.source)
        steepest = max(slopes.max(), 1 / slopes.min())
        return bool(abs(self.semitones) <= MAX_SEMITONES and steepest <= MAX_RATE)


def warp_signal(
    signal: Signal, shape: AudioShape, effect: Effect, engine: str, fuse: bool
) -> Signal:
    """Apply an effect's constant shift and uncut map; return `signal` itself if nothing moves.

    With `fuse`, the result starts again from the base of a `Warp`, rendered or not.
    """
    semitones = float(effect.semitones)  # type: ignore[arg-type]
    whole = np.array([0.0, signal.shape.n_samples])
    source, output = _compose(whole, whole, effect.time_map, shape.sr)
    if _changes_nothing(source, output, semitones):
        return signal
    if fuse and isinstance(signal, Warp) and signal.engine == engine:
        anchors = _compose(signal.source, signal.output, effect.time_map, shape.sr)
        fused = Warp(shape, signal.base, *anchors, signal.semitones + semitones, engine)
        fused.is_fused = True
        if fused.is_in_range:
            return fused
    return Warp(shape, signal, source, output, semitones, engine)


def _compose(
    source: Times, middle: Times, time_map: TimeMap | None, sr: int
) -> tuple[Times, Times]:
    """Compute the anchors of one map followed by another."""
    if time_map is None:
        return source, middle
    passage = time_map.passages[0]
    knots = passage.source[1:-1] * sr
    if len(knots):
        knots = np.union1d(middle, knots[knots < middle[-1] - _SAME_SAMPLE])
        knots = knots[np.diff(knots, prepend=-1.0) > _SAME_SAMPLE]
        source, middle = np.interp(knots, middle, source), knots
    return source, passage(middle / sr) * sr


def _changes_nothing(source: Times, output: Times, semitones: float) -> bool:
    return abs(semitones) < _SAME_PITCH and np.abs(source - output).max() < _SAME_SAMPLE


def _render(
    shape: AudioShape, source: Times, output: Times, semitones: float, engine: str, y: Samples
) -> Samples:
    if y.shape == shape.axes and _changes_nothing(source, output, semitones):
        return y
    return ENGINES[engine](y, shape.sr, source, output, shape.n_samples, semitones)
