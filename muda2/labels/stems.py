"""What becomes of labels when only some of a song's stems change.

A stem's own labels follow it. A label of the whole song stays if the change leaves it true, and
otherwise has no rule.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from muda2.errors import LabelError
from muda2.labels.apply import apply_effect, survives
from muda2.labels.effect import Effect
from muda2.labels.retime import WHOLE_TRACK_SLACK_S
from muda2.labels.rules import kind_of
from muda2.labels.table import LabelTable, as_list
from muda2.labels.time_map import SAME_TIME_S, TimeMap
from muda2.labels.transposition import count_steps
from muda2.labels.values import meant_ends

# The whole semitones by which symbols move: each stem's own, and under None the whole song's.
Steps = dict[str | None, int]

_PERCUSSION = re.compile(
    r"(?i)drum|percuss|(?<![a-z])(perc|kick|snare|tom|hi(gh)?.?hat|hh|cymbal|ride|crash|overhead|"
    r"shaker|tambourine|clap|snap|clave|cowbell|cabasa|guiro|maraca|bongo|conga|cajon|darbuka|"
    r"doumbek|triangle|tabla|gong|gu|castanet|rattle|sleigh.?bell)s?(?![a-z])"
)
_TUNED_PERCUSSION = re.compile(r"(?i)chromatic|steel|(?<![a-z])(pitched|tuned)|no.?drum")


def is_pitched(stem: str) -> bool:
    """Tell from its name whether a stem has pitch: all have but drums and percussion."""
    parts = stem.split("+")  # as in "drum set + piano"
    return any(not _PERCUSSION.search(part) or _TUNED_PERCUSSION.search(part) for part in parts)


def namesake(name: object, stems: Iterable[str]) -> str | None:
    """Find the stem of this name, in any letter case."""
    wanted = name.casefold() if isinstance(name, str) else None
    return next((stem for stem in stems if stem.casefold() == wanted), None)


def owner_of(table: LabelTable, stems: Collection[str]) -> str | None:
    """Name the stem that a table belongs to. One that names none of these is the whole song's."""
    return namesake(table.marks.get("stem"), stems)


def is_metre(table: LabelTable) -> bool:
    return kind_of(table.namespace).name == "beats" or table.namespace == "tempo"


def is_harmony(table: LabelTable) -> bool:
    is_chords = kind_of(table.namespace).name == "chords"
    return is_chords or table.namespace in ("chord_roman", "key_mode")


def outlives_loss(table: LabelTable, harmony_remains: Callable[[], bool]) -> bool:
    """Tell whether a label of the whole song stays true when a stem falls silent."""
    if is_harmony(table):
        return harmony_remains()
    return is_metre(table) or kind_of(table.namespace).name == "segments"


def keep_true(
    tables: Sequence[LabelTable],
    stems: Collection[str],
    is_true: Callable[[LabelTable], bool],
    change: str,
    on_unknown: str | None,
) -> list[LabelTable]:
    """Keep the stems' own labels, and those of the whole song that a `change` leaves true."""
    cause = (
        f"they describe the whole song, and {change} (if they are one stem's, name it in "
        "annotation.sandbox.muda['stem'], or with the layout option stem=NAME)"
    )
    return [
        table
        for table in tables
        if owner_of(table, stems)
        or not len(table)
        or is_true(table)
        or survives(table, cause, on_unknown)
    ]


def move_together(
    tables: Sequence[LabelTable],
    stems: Collection[str],
    effect: Effect,
    durations: tuple[float, float],
    steps: Steps,
    on_unknown: str | None,
) -> list[LabelTable]:
    """Apply an effect on all of a recording to all its labels."""
    move = partial(apply_effect, on_unknown=on_unknown)
    if len(set(steps.values())) <= 1:
        return move(tables, effect, *durations, steps=steps.get(None, 0))
    own = replace(effect, added=())
    moved = (
        move([table], own, *durations, steps=steps[owner_of(table, stems)]) for table in tables
    )
    return [*chain.from_iterable(moved), *move([], effect, *durations)]


def move_with_mixture(
    tables: Sequence[LabelTable],
    stems: Collection[str],
    effect: Effect,
    duration: float,
    on_unknown: str | None,
) -> list[LabelTable]:
    """Apply an effect on the mixture alone to the labels of the whole song."""

    def move(some: list[LabelTable], effect: Effect) -> list[LabelTable]:
        return apply_effect(some, effect, duration, duration, on_unknown=on_unknown)

    output = []
    for table in tables:
        output += [table] if owner_of(table, stems) else move([table], replace(effect, added=()))
    # What is mixed in is heard in none of these stems, whichever it came from.
    return output + [table.with_marks(stem=None) for table in move([], effect)]


@dataclass
class StemStep:
    """One deformer's `effect` on the stem `name`, in a song of `song_duration`."""

    name: str
    effect: Effect
    source_duration: float  # the stem's own seconds, before and after
    duration: float
    song_duration: float
    semitones_so_far: float  # by which this stem alone was shifted before
    harmony_remains: Callable[[], bool]  # whether chords are heard without this stem

    def move_labels(
        self,
        tables: Sequence[LabelTable],
        stems: Collection[str],
        steps: int,
        on_unknown: str | None,
    ) -> list[LabelTable]:
        """Move the stem's own labels, and judge those of the whole song."""

        def move(own: list[LabelTable], effect: Effect) -> list[LabelTable]:
            durations = self.source_duration, self.duration
            return apply_effect(own, effect, *durations, steps=steps, on_unknown=on_unknown)

        change, output = f"only its stem {self.name!r} changes", []
        for table in keep_true(tables, stems, self._leaves_true, change, on_unknown):
            is_own = owner_of(table, stems) == self.name
            output += move([table], replace(self.effect, added=())) if is_own else [table]
        return output + [table.with_marks(stem=self.name) for table in move([], self.effect)]

    def _leaves_true(self, table: LabelTable) -> bool:
        effect, pitched = self.effect, is_pitched(self.name)
        if effect.shifts_pitch and pitched:
            total = self.semitones_so_far + effect.mean_semitones(self.source_duration)
            if not self._keeps_values(table, Effect(semitones=effect.semitones), total):
                return False
        if is_harmony(table) and not pitched:
            return True
        is_everywhere = self._covers_song(table)
        if _moves_sound(effect.time_map) and not (
            is_everywhere and self._keeps_values(table, Effect(effect.time_map), 0)
        ):
            return False
        if not self._silences_part():
            return True
        return is_everywhere or outlives_loss(table, self.harmony_remains)

    def _keeps_values(self, table: LabelTable, effect: Effect, semitones: float) -> bool:
        """Tell whether the table would say the same of this stem alone, after the effect."""
        durations, steps = (self.source_duration, self.duration), count_steps(semitones, 0.0)
        try:
            (moved,) = apply_effect([table], effect, *durations, steps=steps)
        except LabelError:
            return False
        before, after = as_list(table.values), as_list(moved.values)
        return before == after if effect.time_map is None else all(v in before for v in after)

    def _covers_song(self, table: LabelTable) -> bool:
        """Tell whether these are tags, a key or a tempo that hold from start to end."""
        ends = meant_ends(table, self.song_duration)
        gap = float(max(table.times.max(), self.song_duration - ends.min()))
        return kind_of(table.namespace).whole_track and gap <= WHOLE_TRACK_SLACK_S

    def _silences_part(self) -> bool:
        """Tell whether some of the song's span, which the stem had filled, is now silent in it."""
        heard = min(self.source_duration, self.song_duration) - SAME_TIME_S
        padding = self.effect.time_map.padding if self.effect.time_map else []
        spans = [*self.effect.silenced, *padding, (self.duration, np.inf)]
        return any(start < min(end, heard) for start, end in spans)


def _moves_sound(time_map: TimeMap | None) -> bool:
    """Tell whether anything is heard at another time than before; a cut alone moves nothing."""
    if time_map is None:
        return False
    return bool(np.abs(time_map.pieces[:, :2] - time_map.pieces[:, 2:]).max() > SAME_TIME_S)
