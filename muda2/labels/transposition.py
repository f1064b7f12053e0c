"""A pitch change as the rules see it: the real interval, and how symbols move and are spelled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from muda2.labels import spelling
from muda2.labels.effect import PitchCurve
from muda2.labels.table import LabelTable
from muda2.labels.time_map import Times

_WHOLE_WITHIN = 1e-6


def is_whole(semitones: float) -> bool:
    return abs(semitones - round(semitones)) < _WHOLE_WITHIN


def count_steps(total_semitones: float, tuning: float) -> int:
    """Count the whole steps that symbols have moved once the audio has moved by this total."""
    if is_whole(total_semitones):
        return round(total_semitones)
    heard = tuning + total_semitones
    return int(math.copysign(math.ceil(abs(heard) - 0.5 - _WHOLE_WITHIN), heard))


@dataclass
class Transposition:
    """A change of a recording's pitch by `semitones`, and of all its symbols by `steps`."""

    semitones: float | PitchCurve
    steps: int
    tables: Sequence[LabelTable]

    @cached_property
    def intervals_by_key(self) -> tuple[Times, list[spelling.Interval]]:
        """When each key begins, and the spelled interval in it. Without keys, the chords decide."""
        for table in self.tables:
            if table.namespace == "key_mode":
                intervals = [spelling.interval_for_key(key, self.steps) for key in table.values]
                if known := [interval for interval in intervals if interval is not None]:
                    return table.times[[interval is not None for interval in intervals]], known
        symbols: list[Any] = []
        for table in self.tables:
            if table.namespace in ("chord", "chord_harte"):
                symbols += table.values.tolist()
            elif table.namespace in ("chord_roman", "pitch_class"):
                symbols += [v.get("tonic") if isinstance(v, dict) else v for v in table.values]
        return np.zeros(1), [spelling.interval_for_chords(symbols, self.steps)]


@dataclass
class PitchChange:
    """What a pitch rule may ask about the rows that it is given."""

    table: LabelTable
    transposition: Transposition

    @property
    def semitones(self) -> Times:
        """The real interval of each row."""
        if isinstance(interval := self.transposition.semitones, PitchCurve):
            return interval.mean(self.table.times, self.table.ends)
        return np.full(len(self.table), float(interval))

    @property
    def ratios(self) -> Times:
        """The frequency ratio of each row."""
        return np.exp2(self.semitones / 12)

    @property
    def steps(self) -> int:
        """The whole semitones by which every symbol in the file moves."""
        return self.transposition.steps

    @property
    def intervals(self) -> list[spelling.Interval]:
        """The spelled interval of each row: that of the key in force in its middle."""
        if self.steps % 12 == 0:
            return [spelling.Interval(0)] * len(self.table)
        key_starts, intervals = self.transposition.intervals_by_key
        keys = key_starts[1:].searchsorted((self.table.times + self.table.ends) / 2, "right")
        return list(map(intervals.__getitem__, keys.tolist()))

    def transpose(self, symbols: Sequence[Any]) -> list[Any]:
        """Move one note, key or chord for each row, and spell it to suit the key there."""
        if self.steps % 12 == 0:
            return list(symbols)
        return spelling.transpose_all(symbols, self.intervals)
