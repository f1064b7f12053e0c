"""muda's history entries, as our deformers and states."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from muda2 import json_schema as js
from muda2.core.deformer import Deformer
from muda2.core.seeding import new_seed
from muda2.core.step import State
from muda2.deformers import PRESETS, Clipping, DynamicRangeCompression, PitchShift, TimeStretch
from muda2.dsp.noise import COLORS
from muda2.errors import ReplayError
from muda2.files.assets import Asset, duration_of, rate_of
from muda2.from_muda.deformers import FullConvolution, FullScaleNoise
from muda2.model import AudioShape, Entry

_WEIGHT = js.number(0, 1)
# By the end of muda's class name: our deformer, and what it needs of muda's state.
_STEPS: dict[str, tuple[type[Deformer], dict[str, js.Schema]]] = {
    "PitchShift": (PitchShift, {"n_semitones": PitchShift.variables["n_semitones"].value_schema()}),
    "TimeStretch": (TimeStretch, {"rate": TimeStretch.variables["rate"].value_schema()}),
    "Clipping": (Clipping, {"clip_limit": _WEIGHT}),
    "DynamicRangeCompression": (DynamicRangeCompression, {"preset": {"enum": list(PRESETS)}}),
    "ColoredNoise": (
        FullScaleNoise,
        {"weight": _WEIGHT, "color": {"enum": list(COLORS)}, "seed": js.SEED},
    ),
    "BackgroundNoise": (
        FullScaleNoise,
        {"weight": _WEIGHT, "filename": js.TEXT, "start": js.integer(0, 2**40)},
    ),
    "IRConvolution": (FullConvolution, {"filename": js.TEXT, "ir_groupdelay": js.number(-10, 60)}),
}
_FAMILY_PREFIXES = ("Random", "Linear", "Logspace")
# What some versions of muda drew without recording it.
_UNRECORDED = {"seed": "the noise's seed", "start": "the noise's offset"}


def translate_entry(
    entry: Entry, shape: AudioShape, find: Callable[[State], Asset], approximate: bool
) -> tuple[Deformer, State, Entry]:
    """Give the deformer and state that repeat an entry, and the entry with any new draw."""
    cls, needed = _step(entry)
    state = {key: value for key, value in entry.state.items() if key in needed}
    if "filename" in state:
        state["file"] = find({"asset": state.pop("filename")})
    for key in needed.keys() - entry.state.keys():
        if not approximate:
            raise ReplayError(
                f"muda did not record {_UNRECORDED[key]} of this {entry.name}, so its audio cannot "
                "be rebuilt; approximate=True (--approximate) draws it afresh"
            )
        state[key] = _drawn(key, state, shape)
        entry = replace(entry, state=entry.state | {key: state[key]}, approximate=True)
    defaults = {key: None for key, variable in cls.variables.items() if variable.default is None}
    state = defaults | state | {"engine": "rubberband-r2", "input_samples": shape.n_samples}
    return cls.from_history({}), state, entry


def stated_duration(entries: Sequence[Entry], source_duration: float) -> float:
    """Compute the duration that muda writes after these steps, for a source of the given one."""
    duration = source_duration
    for entry in entries:
        state = {key: entry.state.get(key) for key in _step(entry)[1]}
        duration = duration / (state.get("rate") or 1) + (state.get("ir_groupdelay") or 0)
    return duration


def _step(entry: Entry) -> tuple[type[Deformer], dict[str, js.Schema]]:
    family = entry.name
    for prefix in _FAMILY_PREFIXES:
        family = family.removeprefix(prefix)
    if family not in _STEPS:
        raise ReplayError(f"muda's history has a step {entry.name!r:.60}, which is not muda's own")
    cls, needed = _STEPS[family]
    schema = js.fields(needed, optional=_UNRECORDED) | {"additionalProperties": True}
    if fault := js.first_fault(entry.state, schema):
        raise ReplayError(f"the state of muda's {entry.name} is malformed: {fault}")
    return cls, needed


def _drawn(key: str, state: State, shape: AudioShape) -> int:
    rng = np.random.default_rng()
    if key == "seed":
        return new_seed(rng)
    path = state["file"].path
    return int(
        rng.integers(max(1, math.floor((duration_of(path) - shape.duration) * rate_of(path))))
    )
