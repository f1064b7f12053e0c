"""Check a column of values against one Draft 4 JSON Schema.

Values are judged as they will be written: numpy scalars as numbers, arrays and tuples as lists,
and NaN as null. Infinity cannot be written, and is always a breach.

A sound column is passed in bulk, on the few values that decide it. Only a column that fails is
gone through row by row, and jsonschema is asked once for each different way of failing.
"""

import math
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import reduce
from itertools import chain
from operator import getitem
from typing import Any, NamedTuple

import fastjsonschema
import jams
import jsonschema
import numpy as np

Location = tuple[str | int, ...]

_NUMBERS = frozenset({int, float})
_ALWAYS_FINITE = frozenset({str, int, bool, type(None)})
_REMARKS = frozenset({"title", "description"})
_BOUNDS = frozenset({"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"})
_ONLY_TYPE: dict[str, Set[type]] = {
    "object": {dict},
    "string": {str},
    "number": _NUMBERS,
    "array": {list},
}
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
_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 80


class Breach(NamedTuple):
    """One keyword that one part of one row breaks."""

    row: int
    location: Location
    keyword: str
    offender: Any
    complaint: str

    def __str__(self) -> str:
        return f"{_SHORT.repr(self.offender)} {self.complaint}"


class ColumnCheck:
    """A schema, made ready to check columns. It may refer to the JAMS schema's definitions."""

    def __init__(self, schema: dict[str, Any], *, nan_is_null: bool = True) -> None:
        self._nan_is_null = nan_is_null
        keywords = schema.keys() - _REMARKS
        self._allows_all = not keywords
        self._enough_types = (
            _ONLY_TYPE.get(str(schema["type"]), set()) if keywords == {"type"} else set()
        )
        self._is_range = schema.get("type") == "number" and keywords - _BOUNDS == {"type"}
        self._schema = schema
        self._compiled: Callable[[Any], Any] | None = None

    def breaches(self, column: Sequence[Any]) -> list[Breach]:
        """List every breach in the column, by row."""
        types = set(map(type, column))
        if _is_plain(column, types):
            if self._allows_all or types <= self._enough_types:
                return []
            if not any(map(self._objection, self._deciders(column, types))):
                return []
        return list(self._row_by_row(column))

    def _deciders(self, column: Sequence[Any], types: set[type]) -> Iterable[Any]:
        """Pick the few items that pass only if the whole column does."""
        if self._is_range and types <= _NUMBERS and len(column) > 2:
            return (min(column), max(column)) if "maximum" in self._schema else (min(column),)
        return set(column) if types == {str} else column

    def _objection(self, item: Any) -> str | None:
        """Say why fastjsonschema fails an item, which it does wherever jsonschema would."""
        if self._allows_all:
            return None
        if self._compiled is None:
            self._compiled = _compile(self._schema)
        try:
            self._compiled(item)
        except fastjsonschema.JsonSchemaValueException as failure:
            return failure.message
        return None

    def _row_by_row(self, column: Sequence[Any]) -> Iterator[Breach]:
        validator = jams.schema.VALIDATOR.evolve(schema=self._schema)
        known: dict[Any, list[tuple[Location, str, str]]] = {}
        for row, raw in enumerate(column):
            odd: dict[Location, float] = {}
            item = _as_written(raw, (), odd)
            for location, number in odd.items():
                if math.isinf(number) or not self._nan_is_null:
                    yield Breach(row, location, "finite", number, "is not finite")
            objection = self._objection(item)
            if objection is None:
                continue
            way = (type(item), objection) if type(item) in _NUMBERS else repr(item)
            if way not in known:
                known[way] = [_describe(error) for error in validator.iter_errors(item)]
            for location, keyword, complaint in known[way]:
                if location not in odd:
                    yield Breach(row, location, keyword, reduce(getitem, location, item), complaint)
                elif math.isnan(odd[location]):
                    yield Breach(row, location, keyword, math.nan, "is not a number")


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


def _compile(schema: dict[str, Any]) -> Callable[[Any], Any]:
    if "$ref" not in repr(schema):
        draft4 = {**schema, "$schema": jams.schema.JAMS_SCHEMA["$schema"]}
        return fastjsonschema.compile(draft4, use_default=False, use_formats=False)
    # fastjsonschema would fetch a remote reference, and cannot see the JAMS definitions.
    validator = jams.schema.VALIDATOR.evolve(schema=schema)

    def check(item: Any) -> None:
        for error in validator.iter_errors(item):
            raise fastjsonschema.JsonSchemaValueException(error.message)

    return check


def _describe(error: jsonschema.ValidationError) -> tuple[Location, str, str]:
    keyword = str(error.validator)
    if keyword == "required":
        name = error.message.removesuffix(" is a required property")
        return tuple(error.path), f"required {name}", f"lacks {name}"
    complaint = _COMPLAINTS.get(keyword, f"breaks the schema's {keyword}")
    return tuple(error.path), keyword, complaint.format(error.validator_value)
