"""Check a column of values against one Draft 4 JSON Schema.

Values are judged as they will be written: numpy scalars as numbers, arrays and tuples as lists,
and NaN as null. Infinity cannot be written, and is always a breach.

A sound column is passed in bulk, on the few values that decide it. Only a column that fails is
gone through row by row, and jsonschema is asked once for each different way of failing.
"""

import math
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import chain
from operator import getitem
from typing import Any, NamedTuple

import fastjsonschema
import jams
import jsonschema
import numpy as np

from muda2.labels.spelling import replace_root

type Location = tuple[str | int, ...]

_NUMBERS = frozenset({int, float})
_ALWAYS_FINITE = frozenset({str, int, bool, type(None)})
_REMARKS = frozenset({"title", "description"})
_BOUNDS = frozenset({"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"})
_ROOTED_NAMESPACES = frozenset({"chord", "chord_harte", "key_mode"})
_COMPLAINTS = {
    "type": "is not of type {}",
    "minimum": "is too small (the limit is {})",
    "maximum": "is too large (the limit is {})",
    "minItems": "has fewer than {} items",
    "maxItems": "has more than {} items",
    "enum": "is not in the vocabulary",
    "pattern": "is not well formed",
    "oneOf": "has none of the allowed forms",
}
_SHORT = reprlib.Repr(maxstring=80, maxother=80)


class Fault(NamedTuple):
    """One breach of a schema. ``observation`` is a row of the annotation, or None.

    ``kind`` names the field and the keyword that it breaks, and quotes an offending string. It
    holds no number, position or chord root, so a fault that a deformer has only moved, clipped,
    scaled or transposed keeps its kind, and can be told from a new one.
    """

    observation: int | None
    kind: str
    message: str


class ColumnCheck:
    """The schema of a field, ready to check columns. It may refer to the JAMS definitions."""

    def __init__(self, schema: dict[str, Any], field: str, namespace: str = "") -> None:
        self._schema, self._field, self._namespace = schema, field, namespace
        self._keywords = schema.keys() - _REMARKS
        self._is_range = schema.get("type") == "number" and self._keywords - _BOUNDS == {"type"}

    def faults(self, column: Sequence[Any]) -> list[Fault]:
        """List every fault in the column, by row."""
        types = set(map(type, column))
        deciders = self._deciders(column, types)
        if _is_plain(column, types) and not any(map(self._objection, deciders)):
            return []
        return list(self._row_by_row(column))

    def _deciders(self, column: Sequence[Any], types: set[type]) -> Iterable[Any]:
        """Pick the few items that pass only if the whole column does."""
        if not self._keywords:
            return ()
        if self._keywords == {"type"}:
            return [next(item for item in column if type(item) is kind) for kind in types]
        if self._is_range and types <= _NUMBERS and len(column) > 2:
            return (min(column), max(column)) if "maximum" in self._schema else (min(column),)
        return set(column) if types == {str} else column

    @cached_property
    def _validator(self) -> Any:
        return jams.schema.VALIDATOR.evolve(schema=self._schema)

    @cached_property
    def _compiled(self) -> Callable[[Any], Any]:
        """The quickest function that raises an error wherever jsonschema would."""
        # fastjsonschema would fetch a remote reference, and cannot see the JAMS definitions.
        if "$ref" in repr(self._schema):
            return self._validator.validate
        draft4 = {**self._schema, "$schema": jams.schema.JAMS_SCHEMA["$schema"]}
        return fastjsonschema.compile(draft4, use_default=False, use_formats=False)

    def _objection(self, item: Any) -> str | None:
        try:
            self._compiled(item)
        except (fastjsonschema.JsonSchemaValueException, jsonschema.ValidationError) as failure:
            return failure.message
        return None

    def _row_by_row(self, column: Sequence[Any]) -> Iterator[Fault]:
        # jams misplaces the contour's properties, so its schema would take a null frequency.
        nan_is_null = (self._namespace, self._field) != ("pitch_contour", "value")
        known: dict[Any, list[tuple[Location, str, str]]] = {}
        for row, raw in enumerate(column):
            odd: dict[Location, float] = {}
            item = _as_written(raw, (), odd)
            for location, number in odd.items():
                if math.isinf(number) or not nan_is_null:
                    yield self._fault(row, number, location, "finite", "is not finite")
            objection = self._objection(item)
            if objection is None:
                continue
            way = (type(item), objection) if type(item) in _NUMBERS else repr(item)
            if way not in known:
                known[way] = [_describe(error) for error in self._validator.iter_errors(item)]
            for location, keyword, text in known[way]:
                if location not in odd:
                    yield self._fault(row, reduce(getitem, location, item), location, keyword, text)
                elif math.isnan(odd[location]):
                    yield self._fault(row, math.nan, location, keyword, "is not a number")

    def _fault(self, row: int, offender: Any, location: Location, keyword: str, text: str) -> Fault:
        names = [step for step in location if isinstance(step, str)]
        field = ".".join([self._field, *names] if self._field else names)
        kind = f"{field}: {keyword}"
        if isinstance(offender, str):
            has_root = self._namespace in _ROOTED_NAMESPACES
            kind += f" {replace_root(offender, '<root>') if has_root else offender!r}"
        return Fault(row, kind, f"{field}: {_SHORT.repr(offender)} {text}")


def _is_plain(column: Sequence[Any], types: set[type]) -> bool:
    """Tell whether a column, whose items have these types, is certainly finite JSON data."""
    if types <= _ALWAYS_FINITE:
        return True
    if types <= _NUMBERS:
        return _sums_to_finite(column)
    if types == {dict}:
        if len(column) > 2 and _sums_to_finite(chain.from_iterable(map(dict.values, column))):
            return True
        parts = list(chain.from_iterable(map(dict.values, column)))
    elif types == {list}:
        parts = list(chain.from_iterable(column))
    elif len(types) == 1:
        return False
    else:
        return all(
            _is_plain([item for item in column if type(item) is kind], {kind})
            for kind in types - _ALWAYS_FINITE
        )
    return _is_plain(parts, set(map(type, parts)))


def _sums_to_finite(numbers: Iterable[Any]) -> bool:
    try:
        total = sum(numbers)
    except TypeError, ValueError, OverflowError:
        return False
    return type(total) in _NUMBERS and total - total == 0


def _as_written(item: Any, location: Location, odd: dict[Location, float]) -> Any:
    """Convert an item to JSON data, with null for non-finite numbers, which are put in `odd`."""
    if isinstance(item, np.generic | np.ndarray):
        item = item.tolist()
    if isinstance(item, float) and not math.isfinite(item):
        odd[location] = item
        return None
    if isinstance(item, dict):
        return {key: _as_written(part, (*location, key), odd) for key, part in item.items()}
    if isinstance(item, list | tuple):
        return [_as_written(part, (*location, i), odd) for i, part in enumerate(item)]
    return item


def _describe(error: jsonschema.ValidationError) -> tuple[Location, str, str]:
    keyword = str(error.validator)
    if keyword == "required":
        name = error.message.removesuffix(" is a required property")
        return tuple(error.path), f"required {name}", f"lacks {name}"
    complaint = _COMPLAINTS.get(keyword, f"breaks the schema's {keyword}")
    return tuple(error.path), keyword, complaint.format(error.validator_value)
