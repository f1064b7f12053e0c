"""Build and copy jams objects in bulk, without the schema look-up that jams makes per field."""

import copy
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

import jams
from sortedcontainers import SortedKeyList

_ATOMS = frozenset({str, int, float, bool, type(None)})


def observations(rows: Iterable[tuple[float, float, Any, Any]]) -> SortedKeyList:
    """An ``Annotation.data`` list of (time, duration, value, confidence) rows, stably sorted."""
    return SortedKeyList(map(tuple.__new__, repeat(jams.Observation), rows), key=attrgetter("time"))


def replaced(original: Any, **fields: Any) -> Any:
    """A shallow copy of a jams object, with some fields changed."""
    changed = object.__new__(type(original))
    changed.__dict__.update(original.__dict__, **fields)
    return changed


def copied(value: Any) -> Any:
    """A deep copy that is quick on JSON data and jams objects."""
    kind = type(value)
    if kind in _ATOMS:
        return value
    if kind is dict:
        return {key: item if type(item) in _ATOMS else copied(item) for key, item in value.items()}
    if kind is list:
        return [item if type(item) in _ATOMS else copied(item) for item in value]
    if isinstance(value, jams.JObject):
        return replaced(value, **copied(value.__dict__))
    return copy.deepcopy(value)


def column_copier(column: Sequence[Any]) -> Callable[[Sequence[Any]], Iterable[Any]]:
    """The quickest function that copies this column so that nothing mutable is shared."""
    kinds = set(map(type, column))
    if kinds <= _ATOMS:
        return iter
    if kinds == {dict} and _ATOMS.issuperset(
        map(type, chain.from_iterable(map(dict.values, column)))
    ):
        return lambda dicts: map(dict.copy, dicts)
    return lambda values: map(copied, values)
