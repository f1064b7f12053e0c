"""The registry of rules: one for each namespace, found by equality of name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from muda2.errors import ParameterError
from muda2.labels.kinds import KINDS, LabelKind
from muda2.labels.retime import TimeChange
from muda2.labels.table import Column, as_column, as_list
from muda2.labels.transposition import PitchChange

type ListRule = Callable[[Any, PitchChange], Sequence[Any]]


@dataclass(frozen=True)
class Rule:
    """What becomes of a namespace's rows, and of its column of values."""

    kind: LabelKind
    pitch: Callable[[Column, PitchChange], Column] | None  # None refuses a pitch change
    time: Callable[[Column, TimeChange], Column] | None = None
    uses_steps: bool = False
    is_custom: bool = False


UNKNOWN = Rule(KINDS["opaque"], pitch=None)
RULES: dict[str, Rule] = {"blob": UNKNOWN, "vector": UNKNOWN}


def rule_for(namespace: str) -> Rule:
    return RULES.get(namespace, UNKNOWN)


def kind_of(namespace: str) -> LabelKind:
    return rule_for(namespace).kind


def register_rule(
    *namespaces: str,
    kind: str = "spans",
    time: Callable[[Any, TimeChange], Sequence[Any]] | None = None,
    uses_steps: bool = True,
    replace: bool = False,
) -> Callable[[ListRule], ListRule]:
    """Register the decorated function as what a pitch change does to these namespaces' values.

    The function takes a list of an annotation's values and a `PitchChange`. It returns new values,
    one for each row, and leaves those that it was given alone.

    Parameters
    ----------
    *namespaces
        The JAMS namespaces that the rule is for.
    kind
        What a cut, silence, reversal and mixing do to the rows: a key of ``muda2.labels.KINDS``.
    time
        For values that depend on time, ``time(values, moved)`` gives the new ones;
        ``moved.stretch`` holds each row's output seconds per source second.
    uses_steps
        False if the function needs only the real interval, which spares estimating the tuning.
    replace
        Take the place of an existing rule, which is otherwise refused.

    Examples
    --------
    >>> @register_rule("fret", kind="notes", replace=True)
    ... def frets(values, change):
    ...     return [fret + change.steps for fret in values]
    """
    if not namespaces or not all(isinstance(namespace, str) for namespace in namespaces):
        raise ParameterError('register_rule is a decorator: @register_rule("name", kind="notes")')
    if kind not in KINDS:
        raise ParameterError(f"unknown kind of label {kind!r}; choose from {', '.join(KINDS)}")

    def register(pitch: ListRule) -> ListRule:
        taken = [namespace for namespace in namespaces if rule_for(namespace).pitch]
        if taken and not replace:
            raise ParameterError(f"{taken[0]!r} already has a rule; pass replace=True to change it")
        in_time = partial(_on_lists, time) if time else None
        rule = Rule(KINDS[kind], partial(_on_lists, pitch), in_time, uses_steps, is_custom=True)
        RULES.update(dict.fromkeys(namespaces, rule))
        return pitch

    return register


def _on_lists(function: Callable[..., Any], column: Column, change: Any) -> Column:
    values = function(as_list(column), change)
    if values is None or len(values) != len(column):
        raise TypeError(f"the rule for {change.table.namespace!r} must return a value for each row")
    return as_column(list(values))
