"""How far symbols move under a pitch change, and by which interval they are spelled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from muda2.labels import spelling
from muda2.labels.time_map import Times
from muda2.labels.track import Track

_WHOLE_WITHIN = 1e-6


def is_whole(semitones: float) -> bool:
    return abs(semitones - round(semitones)) < _WHOLE_WITHIN


def step_count(total_semitones: float, tuning: float) -> int:
    """The whole steps that symbols have moved once the audio has moved by this total."""
    if is_whole(total_semitones):
        return round(total_semitones)
    heard = tuning + total_semitones
    return int(math.copysign(math.ceil(abs(heard) - 0.5 - _WHOLE_WITHIN), heard))


@dataclass(frozen=True)
class Transposition:
    """A move of all symbols in a file by `steps` semitones, spelled to suit its keys or chords."""

    steps: int
    tracks: Sequence[Track]

    @cached_property
    def _by_key(self) -> tuple[Times, list[spelling.Interval]]:
        """When each key begins, and its interval."""
        for track in self.tracks:
            if track.namespace == "key_mode":
                intervals = [spelling.interval_for_key(key, self.steps) for key in track.values]
                known = [interval for interval in intervals if interval is not None]
                if known:
                    return track.times[[interval is not None for interval in intervals]], known
        symbols: list[Any] = []
        for track in self.tracks:
            if track.namespace in ("chord", "chord_harte"):
                symbols += track.values
            elif track.namespace in ("chord_roman", "pitch_class"):
                symbols += [value.get("tonic") for value in track.values if isinstance(value, dict)]
        return np.zeros(1), [spelling.interval_for_chords(symbols, self.steps)]

    def intervals(self, starts: Times, ends: Times) -> list[spelling.Interval]:
        """The interval of the key in force in the middle of each span."""
        if self.steps % 12 == 0:
            return [spelling.Interval(0)] * len(starts)
        key_starts, intervals = self._by_key
        keys = np.maximum(np.searchsorted(key_starts, (starts + ends) / 2, "right") - 1, 0)
        return [intervals[key] for key in keys.tolist()]
