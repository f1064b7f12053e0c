"""Add noise, recorded or synthetic."""

from dataclasses import KW_ONLY

import numpy as np

from muda2 import json_schema as js
from muda2.arguments import Paths
from muda2.core.deformer import Deformer
from muda2.core.parameters import Files, Name, Names, Number, Numbers, Seed, sample_count, setting
from muda2.core.seeding import new_seed
from muda2.core.step import State
from muda2.deformers.pools import TAG, pick_excerpt, read_excerpt, tag_sounds
from muda2.dsp import Samples
from muda2.dsp.noise import COLORS, colored_noise, mix_by_snr, mix_by_weight
from muda2.labels import Effect
from muda2.model import AudioShape, Recording

WEIGHT_MIN = setting(0.1, 0, 1)
WEIGHT_MAX = setting(0.5, 0, 1)
SNR_DB = Number(None, -60, 120)
WEIGHT = {"weight": {"anyOf": [js.number(0, 1), {"type": "null"}]}}


def _draw_weight(low: float, high: float, state: State, rng: np.random.Generator) -> State:
    return state | {"weight": rng.uniform(low, high) if state["snr_db"] is None else None}


class Noise(Deformer, abstract=True):
    def music_gain(self, state: State) -> float:
        return 1 - (state["weight"] or 0.0) if state["snr_db"] is None else 1.0


def _mix(y: Samples, noise: Samples, state: State) -> Samples:
    if state["snr_db"] is None:
        return mix_by_weight(y, noise, state["weight"] or 0.0)
    return mix_by_snr(y, noise, state["snr_db"])


class BackgroundNoise(Noise):
    """Mix in an excerpt of a noise recording. Short noise loops, and silence is never picked.

    Parameters
    ----------
    n_samples
        The outputs for each of `files`.
    files
        A file, a list of files, or a folder, which counts as one pool to draw from.
    weight_min, weight_max
        The range of ``w`` in ``(1 - w) * signal + w * noise``, both at unit peak. The mix is then
        scaled back by the input's peak.
    snr_db
        In place of a weight, the ratio of the signal's RMS to the noise's.
    tag
        Text to add as a ``tag_open`` label over the whole output, or True for the file's name.
    """

    n_samples: int = sample_count(1)
    files: Paths | None = Files(default=None)
    weight_min: float = WEIGHT_MIN
    weight_max: float = WEIGHT_MAX
    rng = Seed()
    _: KW_ONLY
    tag: str | bool | None = TAG
    snr_db: Numbers | None = SNR_DB

    drawn = WEIGHT | {"start": js.SECONDS}
    needs_input_length = True

    def check(self) -> None:
        self.require_order("weight_min", "weight_max")

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        state["file"], state["start"] = pick_excerpt(state["file"], recording.shape, rng)
        return _draw_weight(self.weight_min, self.weight_max, state, rng)

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        noise = read_excerpt(state["file"].path, AudioShape(sr, y.shape), state["start"])
        if state["tag"] and not y.any():  # Tagged noise must be heard, also over silence.
            return y + noise
        return _mix(y, noise, state)

    def effect(self, state: State) -> Effect:
        duration = state["input_samples"] / state["input_sr"]
        return Effect(added=tag_sounds(state["tag"], [(0.0, duration, state["file"])]))


class ColoredNoise(Noise):
    """Mix in synthetic noise, the same in every channel.

    Parameters
    ----------
    n_samples
        The outputs for each `color`.
    color
        "white", "pink" or "brownian", or a list of them. The last two are flat below 20 Hz.
    weight_min, weight_max, snr_db
        As for `BackgroundNoise`.
    """

    n_samples: int = sample_count(1)
    color: Names = Name("white", tuple(COLORS))
    weight_min: float = WEIGHT_MIN
    weight_max: float = WEIGHT_MAX
    rng = Seed()
    _: KW_ONLY
    snr_db: Numbers | None = SNR_DB

    drawn = WEIGHT | {"seed": js.SEED}

    def check(self) -> None:
        self.require_order("weight_min", "weight_max")

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        return _draw_weight(self.weight_min, self.weight_max, state, rng) | {"seed": new_seed(rng)}

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return _mix(y, colored_noise(y.shape[-1], sr, state["color"], int(state["seed"])), state)
