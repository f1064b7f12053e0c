"""Rooms and devices. The direct sound is not delayed, so labels stay where they are."""

import threading
from dataclasses import KW_ONLY
from pathlib import Path

import cachetools
import numpy as np

from muda2 import json_schema as js
from muda2.arguments import Paths
from muda2.core.distributions import LogUniform, Uniform
from muda2.core.parameters import Files, Number, Numbers, switch
from muda2.core.seeding import new_seed
from muda2.core.step import State
from muda2.deformers.measured import Gains, MeasuredDeformer
from muda2.deformers.pools import pick
from muda2.dsp import Samples
from muda2.dsp.acoustics import diffuse_room, diffuse_tail_length
from muda2.dsp.convolution import Response, add_dry, convolve, level_gains, reverberate
from muda2.errors import InputError
from muda2.files.assets import Asset, duration_of, read_asset, refuse_silence
from muda2.model import AudioShape, Recording

MAX_RESPONSE_S = 120
CACHE_BYTES = 128 * 2**20
TAIL = switch(False)


class Room(MeasuredDeformer, abstract=True):
    """It convolves with a `response`, and returns to the input's level."""

    def response(self, shape: AudioShape, state: State) -> Response:
        raise NotImplementedError

    def measure(self, y: Samples, sr: int, state: State) -> Gains:
        return level_gains(y, self._convolved(y, sr, state), state.get("wet", 1.0))

    def apply(self, y: Samples, sr: int, state: State, gains: Gains) -> Samples:
        return add_dry(y, self._convolved(y, sr, state), gains)

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        response = self.response(AudioShape(sr, y.shape), state)
        return reverberate(y, response, state.get("wet", 1.0), state["tail"])

    def _convolved(self, y: Samples, sr: int, state: State) -> Samples:
        return convolve(y, self.response(AudioShape(sr, y.shape), state), state["tail"])


class IRConvolution(Room):
    """Convolve with an impulse response, aligned to its direct sound, at the input's level.

    Parameters
    ----------
    ir_files
        A file or a bundled name such as "hall", or a list of them for one output each. A folder
        is one pool to draw from. docs/impulse-responses.md lists the names.
    wet
        The share of the convolved sound; the rest is the input.
    tail
        Append the decay, in place of keeping the input's length.
    """

    ir_files: Paths = Files(default="classroom", bundled=True)
    _: KW_ONLY
    wet: Numbers = Number(1.0, 0, 1)
    tail: bool = TAIL

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        def usable(path: Path) -> Asset:
            if duration_of(path) > MAX_RESPONSE_S:
                raise InputError(
                    f"{path}: it lasts over {MAX_RESPONSE_S} s, too long for an impulse response"
                )
            refuse_silence(path)
            return Asset.of(path)

        return state | {"file": pick(state["file"], rng, usable)}

    def shape_after(self, shape: AudioShape, state: State) -> AudioShape:
        if not state["tail"]:
            return shape
        return shape.with_length(shape.n_samples + self.response(shape, state).n_tail)

    def response(self, shape: AudioShape, state: State) -> Response:
        return _response(state["file"], shape.sr, shape.channels == 1)


@cachetools.cached(
    cachetools.LRUCache(CACHE_BYTES, getsizeof=lambda response: response.spectra.nbytes),
    key=lambda file, sr, mono: (file.path, file.hash, file.sr, sr, mono),
    lock=threading.Lock(),
)
def _response(file: Asset, sr: int, mono: bool) -> Response:
    taps = read_asset(file.path, file.sr, channels=1 if mono else None)
    if not taps.any():
        raise InputError(f"{file.path}: its channels cancel in mono; use another response")
    return Response.from_direct_sound(taps, file.sr, sr)


class SyntheticReverb(Room):
    """Add a diffuse room's decay, different in each channel, and return to the input's level.

    Parameters
    ----------
    rt60_s
        The time in which the decay falls by 60 dB.
    direct_to_reverb_db
        The ratio of the direct sound's energy to the decay's. Lower sounds further away.
    tail
        Append the decay, in place of keeping the input's length.
    """

    rt60_s: Numbers = Number(LogUniform(0.2, 2), 0.01, 30)
    direct_to_reverb_db: Numbers = Number(Uniform(-3, 9), -20, 60)
    _: KW_ONLY
    tail: bool = TAIL

    drawn = {"seed": js.SEED}

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        return state | {"seed": new_seed(rng)}

    def shape_after(self, shape: AudioShape, state: State) -> AudioShape:
        n_tail = diffuse_tail_length(shape.sr, state["rt60_s"]) if state["tail"] else 0
        return shape.with_length(shape.n_samples + n_tail)

    def response(self, shape: AudioShape, state: State) -> Response:
        room = state["rt60_s"], state["direct_to_reverb_db"], int(state["seed"])
        return diffuse_room(shape.sr, shape.channels, *room)
