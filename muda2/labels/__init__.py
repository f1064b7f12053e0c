"""Effects, and the rules that turn an effect into new labels. Nothing here knows audio or jams."""

from . import namespaces as namespaces
from .effect import Effect as Effect
from .effect import MixShare as MixShare
from .effect import PitchCurve as PitchCurve
from .kinds import KINDS as KINDS
from .rules import RULES as RULES
from .rules import kind_of as kind_of
from .rules import register_rule as register_rule
from .table import LabelTable as LabelTable
from .time_map import TimeMap as TimeMap
from .transposition import PitchChange as PitchChange
