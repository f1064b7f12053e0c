"""Compress, expand and limit. The channels share one gain, and nothing is delayed."""

from dataclasses import dataclass
from typing import Any

from muda2 import json_schema as js
from muda2.core.distributions import Uniform
from muda2.core.parameters import Names, Number, Numbers, Parameter
from muda2.core.step import State
from muda2.deformers.measured import DynamicsDeformer
from muda2.dsp import Samples, compand
from muda2.dsp.gain import from_db, peak
from muda2.dsp.limiter import limit
from muda2.errors import ParameterError

#: The arguments of sox's ``compand`` for each preset. The degrees are those of Bhardwaj (2017).
PRESETS: dict[str, list[str]] = {
    name: arguments.split()
    for name, arguments in {
        "radio": "0.01,1 -90,-90,-70,-70,-60,-20,0,0 -5",
        "film standard": "0.1,0.3 -90,-90,-70,-64,-43,-37,-31,-31,-21,-21,0,-20 0 0 0.1",
        "film light": "0.1,0.3 -90,-90,-70,-64,-53,-47,-41,-41,-21,-21,0,-20 0 0 0.1",
        "music standard": "0.1,0.3 -90,-90,-70,-58,-55,-43,-31,-31,-21,-21,0,-20 0 0 0.1",
        "music light": "0.1,0.3 -90,-90,-70,-58,-65,-53,-41,-41,-21,-21,0,-11 0 0 0.1",
        "speech": "0.1,0.3 -90,-90,-70,-55,-50,-35,-31,-31,-21,-21,0,-20 0 0 0.1",
        "degree 1": "0.01,0.20 -40,-10,-30 5",
        "degree 2": "0.01,0.20 -50,-50,-40,-30,-40,-10,-30 12",
        "degree 3": "0.01,0.1 -70,-60,-70,-30,-70,0,-70 45",
    }.items()
}
MAX_CURVE_CHARACTERS = 4000


def _arguments(preset: str) -> str:
    return " ".join(PRESETS.get(preset, [preset]))


@dataclass(frozen=True)
class Preset(Parameter):
    """A name in `PRESETS`, or the arguments of sox's ``compand`` in one string."""

    def checked(self, option: Any) -> str:
        if not isinstance(option, str) or not (option in PRESETS or "," in option):
            raise ParameterError(
                f"must be one of {', '.join(map(repr, PRESETS))}, or a curve such as "
                f"'0.01,0.2 -30,-30,0,-20', not {option!r:.60}"
            )
        if len(option) > MAX_CURVE_CHARACTERS:
            raise ParameterError(f"is longer than {MAX_CURVE_CHARACTERS} characters")
        compand.parse(_arguments(option))
        return option

    def value_schema(self) -> js.Schema:
        return js.TEXT | {"maxLength": MAX_CURVE_CHARACTERS}


class DynamicRangeCompression(DynamicsDeformer):
    """Compress as sox's ``compand`` does, but without clipping.

    Parameters
    ----------
    preset
        "radio", "film standard", "film light", "music standard", "music light", "speech",
        "degree 1", "degree 2" or "degree 3". Or a curve of your own, as one string of sox's
        arguments in seconds and dB: ``attack,decay [knee:]in,out,in,out... [gain [initial level
        [look-ahead]]]``. A lone first level passes unchanged. A list gives one output each.
    """

    preset: Names = Preset("music standard")

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return compand.compand(y, sr, _arguments(state["preset"]))


class Limiter(DynamicsDeformer):
    """Turn the peaks down to a ceiling, looking ahead so that none passes it.

    Parameters
    ----------
    threshold_db
        The ceiling, relative to the signal's own peak.
    attack_s, release_s
        The time in which the gain falls by 8.7 dB before a peak, and recovers by as much after it.
    """

    threshold_db: Numbers = Number(Uniform(-18, -3), -60, 0)
    attack_s: Numbers = Number(0.005, 0, 1)
    release_s: Numbers = Number(0.1, 0, 10)

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        ceiling = peak(y) * from_db(state["threshold_db"])
        return limit(y, sr, ceiling, state["attack_s"], state["release_s"])
