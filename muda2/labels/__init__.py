"""Effects, and the rules that turn an effect into new annotations. Nothing here knows audio."""

from muda2.labels import namespaces
from muda2.labels.effect import Effect, PitchCurve, Share
from muda2.labels.kinds import KINDS
from muda2.labels.rules import RULES, PitchChange, register_rule
from muda2.labels.time_map import TimeMap

__all__ = [
    "KINDS",
    "RULES",
    "Effect",
    "PitchChange",
    "PitchCurve",
    "Share",
    "TimeMap",
    "namespaces",
    "register_rule",
]
