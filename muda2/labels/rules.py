"""The registry of rules: one for each namespace, found by equality of name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from muda2.errors import LabelError, ParameterError
from muda2.labels import spelling
from muda2.labels.effect import Effect, PitchCurve
from muda2.labels.kinds import KINDS, Kind
from muda2.labels.retime import Moved
from muda2.labels.time_map import Times
from muda2.labels.track import Track
from muda2.labels.transposition import Transposition


@dataclass(frozen=True)
class PitchChange:
    """What a pitch rule may ask about the rows that it is given."""

    track: Track
    effect: Effect
    transposition: Transposition

    @property
    def semitones(self) -> Times:
        """The real interval of each row."""
        if isinstance(self.effect.semitones, PitchCurve):
            return self.effect.semitones.mean(self.track.times, self.track.ends)
        return np.full(len(self.track), float(self.effect.semitones))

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
        """The spelled interval of each row, on the line of fifths."""
        return self.transposition.intervals(self.track.times, self.track.ends)

    def transpose(self, symbols: Sequence[Any]) -> list[Any]:
        """One note, key or chord for each row, moved and spelled to suit the key there."""
        if self.steps % 12 == 0:
            return list(symbols)
        return list(map(transposed, symbols, self.intervals))


def transposed(symbol: Any, interval: spelling.Interval) -> Any:
    if symbol is not None and not isinstance(symbol, str):
        raise LabelError(f"the value {symbol!r:.60} cannot be read as a chord, a key or a note")
    return symbol and spelling.transposed(symbol, interval)


PitchRule = Callable[[Sequence[Any], PitchChange], Sequence[Any]]
TimeRule = Callable[[Sequence[Any], Moved], Sequence[Any]]
AnyPitchRule = TypeVar("AnyPitchRule", bound=PitchRule)


@dataclass(frozen=True)
class Rule:
    kind: Kind
    pitch: PitchRule | None  # None refuses a pitch change
    time: TimeRule | None = None
    uses_steps: bool = False


UNKNOWN = Rule(KINDS["opaque"], pitch=None)
RULES: dict[str, Rule] = {"blob": UNKNOWN, "vector": UNKNOWN}


def register_rule(
    *namespaces: str,
    kind: str = "spans",
    time: TimeRule | None = None,
    uses_steps: bool = True,
    replace: bool = False,
) -> Callable[[AnyPitchRule], AnyPitchRule]:
    """Register the decorated function as what a pitch change does to these namespaces' values.

    The function takes an annotation's values and a `PitchChange`. It returns new values, one for
    each row, and leaves those that it was given alone.

    Parameters
    ----------
    kind
        What a cut, silence, reversal and mixing do to the rows: a key of ``muda2.labels.KINDS``.
    time
        For values that depend on time, ``time(values, moved)`` gives the new ones;
        ``moved.stretch`` holds each row's output seconds per source second.
    uses_steps
        False if the function needs only the real interval, which spares estimating the tuning.
    replace
        Take the place of an existing rule, which is otherwise refused.
    """
    if not namespaces or not all(isinstance(namespace, str) for namespace in namespaces):
        raise ParameterError('register_rule is a decorator: @register_rule("name", kind="notes")')
    if kind not in KINDS:
        raise ParameterError(f"unknown kind of label {kind!r}; choose from {', '.join(KINDS)}")

    def register(pitch: AnyPitchRule) -> AnyPitchRule:
        taken = [namespace for namespace in namespaces if rule_for(namespace) is not UNKNOWN]
        if taken and not replace:
            raise ParameterError(f"{taken[0]!r} already has a rule; pass replace=True to change it")
        RULES.update(dict.fromkeys(namespaces, Rule(KINDS[kind], pitch, time, uses_steps)))
        return pitch

    return register


def rule_for(namespace: str) -> Rule:
    return RULES.get(namespace, UNKNOWN)
