"""Change the speed of playback, as a tape or a turntable does: time and pitch move together."""

import math

import numpy as np

from muda2 import json_schema as js
from muda2.core.deformer import Deformer
from muda2.core.distributions import LogUniform
from muda2.core.parameters import Number, Numbers
from muda2.core.step import State
from muda2.dsp import Samples
from muda2.dsp.resample import read_at, resample
from muda2.labels import Effect, PitchCurve, TimeMap
from muda2.labels.time_map import Times
from muda2.model import Recording
from muda2.model.warp import MAX_RATE

_POINTS_PER_CYCLE = 24
_BLOCK_SAMPLES = 2**16


class Speed(Deformer):
    """Play faster or slower, so that tempo, times and pitch labels all move.

    Parameters
    ----------
    rate
        Over 1 is faster and higher. The output has ``round(n / rate)`` samples.
    """

    rate: Numbers = Number(LogUniform(0.9, 1.1), 1 / MAX_RATE, MAX_RATE)

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return resample(y, sr * state["rate"], sr, max(1, round(y.shape[-1] / state["rate"])))

    def effect(self, state: State) -> Effect:
        rate = state["rate"]
        return Effect() if rate == 1 else Effect(TimeMap.stretch(rate), 12 * math.log2(rate))


class Wow(Deformer):
    """Let the speed waver, slowly and quickly, at the same length. f0 follows it at each instant.

    Parameters
    ----------
    depth_percent, rpm
        The slow wave: its peak change of speed, and its turns in a minute.
    flutter_percent, flutter_hz
        The quick wave.
    """

    depth_percent: Numbers = Number(0.5, 0, 10)
    rpm: Numbers = Number(100 / 3, 1, 600)
    flutter_percent: Numbers = Number(0.1, 0, 5)
    flutter_hz: Numbers = Number(8, 1, 50)

    linear = True
    drawn = {"phases": js.array(js.number(0, 2 * math.pi), 2, 2)}
    needs_input_length = True

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        return state | {"phases": rng.uniform(0, 2 * math.pi, 2).tolist()}

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        source, output, _ = _course(state)
        source, output, out = source * sr, output * sr, np.empty(y.shape, np.float32)
        for first in range(0, y.shape[-1], _BLOCK_SAMPLES):
            samples = np.arange(first, min(first + _BLOCK_SAMPLES, y.shape[-1]), dtype=float)
            out[..., first : first + _BLOCK_SAMPLES] = read_at(
                y, np.interp(samples, output, source)
            )
        return out

    def effect(self, state: State) -> Effect:
        source, output, speed = _course(state)
        return Effect(TimeMap.warp(source, output), PitchCurve(source, 12 * np.log2(speed)))


def _course(state: State) -> tuple[Times, Times, Times]:
    """Source times, the output times at which they are heard, and the speed there."""
    duration = state["input_samples"] / state["input_sr"]
    waves = [
        (state["depth_percent"], state["rpm"] / 60),
        (state["flutter_percent"], state["flutter_hz"]),
    ]
    fastest_hz = max(hz for _, hz in waves)
    output = np.linspace(0, duration, math.ceil(duration * fastest_hz * _POINTS_PER_CYCLE) + 1)
    source, speed = output.copy(), np.ones(len(output))
    for (percent, hz), phase in zip(waves, state["phases"], strict=True):
        angles = 2 * np.pi * hz * output + phase
        speed += percent / 100 * np.sin(angles)
        source += percent / 100 * (np.cos(angles[0]) - np.cos(angles)) / (2 * np.pi * hz)
    to_same_length = duration / source[-1]
    return source * to_same_length, output, speed * to_same_length
