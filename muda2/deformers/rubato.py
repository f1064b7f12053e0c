"""Change tempo along a curve, and keep pitch."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from muda2 import json_schema as js
from muda2.core.parameters import Data, Number, Numbers
from muda2.core.step import State
from muda2.deformers.engine import EngineDeformer
from muda2.errors import ParameterError
from muda2.labels import Effect, TimeMap
from muda2.model import Recording
from muda2.model.warp import MAX_RATE

_PIECES_PER_TURN = 8


class TimeWarp(EngineDeformer):
    """Smooth random rubato at the same overall length, or a warp through your own anchors.

    Parameters
    ----------
    depth
        How far the tempo wanders: 0.1 is about 10% either way.
    period_s
        The time from one random tempo to the next.
    anchors
        In place of rubato, ``(source time, output time)`` pairs, joined by straight lines. They
        start from (0, 0), and the tempo is the source's after the last.
    engine
        As for `PitchShift`.
    """

    depth: Numbers = Number(0.1, 0, 1)
    period_s: Numbers = Number(2.0, 0.1, 600)
    _: KW_ONLY
    anchors: Sequence[Sequence[float]] | np.ndarray | None = Data(
        None, js.array(js.array(js.SECONDS, 2, 2), 1)
    )

    drawn = {"tempos": js.array(js.number(-1, 1), 2)}
    needs_input_length = True

    def check(self) -> None:
        if self.anchors is not None:
            _through(self.anchors)

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        turns = 1 if state["anchors"] else math.ceil(recording.shape.duration / state["period_s"])
        return state | {"tempos": rng.uniform(-1, 1, turns + 1).round(4).tolist()}

    def effect(self, state: State) -> Effect:
        if state["anchors"]:
            return Effect(_through(state["anchors"]))
        tempos = np.array(state["tempos"])
        ease = (1 - np.cos(np.pi * (np.arange(_PIECES_PER_TURN) + 0.5) / _PIECES_PER_TURN)) / 2
        curve = (tempos[:-1, None] + np.diff(tempos)[:, None] * ease).ravel()
        output = np.append(0, np.cumsum((1 + state["depth"]) ** -curve))
        duration = state["input_samples"] / state["input_sr"]
        return Effect(
            TimeMap.warp(np.linspace(0, duration, len(output)), output * duration / output[-1])
        )


def _through(anchors: Any) -> TimeMap:
    points = np.array([[0, 0], *(anchors[1:] if anchors[0] == [0, 0] else anchors)], float)
    points = np.vstack([points, points[-1] + 1])
    source, output = np.diff(points, axis=0).T
    if (source <= 0).any() or (
        np.maximum(source, output) > MAX_RATE * np.minimum(source, output)
    ).any():
        raise ParameterError(
            f"anchors must rise in both times, at rates from 1/{MAX_RATE} to {MAX_RATE}"
        )
    return TimeMap.warp(*points.T)
