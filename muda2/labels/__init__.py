"""Effects, and the rules that turn an effect into new labels. Nothing here knows audio or jams."""

from muda2.labels import namespaces
from muda2.labels.effect import Effect, MixShare, PitchCurve
from muda2.labels.kinds import KINDS
from muda2.labels.rules import RULES, kind_of, register_rule
from muda2.labels.table import LabelTable
from muda2.labels.time_map import TimeMap
from muda2.labels.transposition import PitchChange

__all__ = [
    "KINDS",
    "RULES",
    "Effect",
    "LabelTable",
    "MixShare",
    "PitchChange",
    "PitchCurve",
    "TimeMap",
    "kind_of",
    "namespaces",
    "register_rule",
]
