"""Build and copy jams objects in bulk, without the schema look-up that jams makes per field."""

import copy
import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import jams
from sortedcontainers import SortedKeyList

Columns = list[list[Any]]

_ATOMS = frozenset({str, int, float, bool, type(None)})


@contextmanager
def collector_paused() -> Iterator[None]:
    """Rows hold no cycles, and the collector would scan them many times as they are built."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def observations(rows: Iterable[tuple[float, float, Any, Any]]) -> SortedKeyList:
    """An ``Annotation.data`` list of (time, duration, value, confidence) rows, stably sorted."""
    return SortedKeyList(map(tuple.__new__, repeat(jams.Observation), rows), key=itemgetter(0))


def columns(annotation: jams.Annotation) -> Columns:
    """An annotation's times, durations, values and confidences.

    ``zip(*rows)`` would hold an iterator for each row, and so set off the garbage collector.
    """
    cells = list(chain.from_iterable(annotation.data))
    return [cells[field::4] for field in range(4)]


def replaced(original: Any, **fields: Any) -> Any:
    """A shallow copy of a jams object, with some fields changed."""
    changed = object.__new__(type(original))
    changed.__dict__.update(original.__dict__, **fields)
    return changed


def copied(value: Any) -> Any:
    """A deep copy that is quick on JSON data and jams objects."""
    kind = type(value)
    if kind is list:
        return [item if type(item) in _ATOMS else copied(item) for item in value]
    if kind is dict:
        twin = fields = value.copy()
    elif isinstance(value, jams.JObject):
        twin = object.__new__(kind)
        fields = twin.__dict__
        fields.update(value.__dict__)
    else:
        return value if kind in _ATOMS else copy.deepcopy(value)
    for key, item in fields.items():
        if type(item) not in _ATOMS:
            fields[key] = copied(item)
    return twin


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
