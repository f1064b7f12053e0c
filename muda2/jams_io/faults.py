"""Find every way in which a JAMS breaks its schemas. This runs on each load and save.

Besides what jams rejects, infinite numbers are faults, and so is NaN where null is not allowed.
The annotation's own metadata, time and duration, which jams leaves unchecked, are checked too.

A fault's ``kind`` names the field and the keyword that it breaks, and quotes an offending string.
It holds no number, position or chord root, so a fault that a deformer has only moved, clipped,
scaled or transposed keeps its kind, and can be told from a new one.
"""

import copy
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import jams

from muda2.jams_io.column_check import Breach, ColumnCheck
from muda2.jams_io.documents import CLASSES, FREE_FORM, Document
from muda2.labels.spelling import replace_root

_ROOTED_NAMESPACES = frozenset({"chord", "chord_harte", "key_mode"})
_SECONDS = ColumnCheck(
    jams.schema.JAMS_SCHEMA["definitions"]["SparseObservation"]["properties"]["time"]
)
_namespace_checks: dict[str, tuple[dict[str, Any], tuple[ColumnCheck, ...]]] = {}


@dataclass(frozen=True)
class Fault:
    """One breach of a schema. ``observation`` is a row of the annotation, or None."""

    observation: int | None
    kind: str
    message: str


def known_namespaces() -> Collection[str]:
    """Get the namespaces that jams has a schema for now; a user may add some."""
    return jams.schema.__NAMESPACE__.keys()


def annotation_faults(annotation: Document) -> list[Fault]:
    """List an annotation's faults, in its own fields and in its rows."""
    faults = _header_faults(_header(annotation) | {"data": []}, "Annotation")
    return faults + row_faults(annotation["namespace"], annotation["data"])


def row_faults(namespace: Any, columns: Sequence[Sequence[Any]]) -> list[Fault]:
    """Check times, durations, values and confidences against the namespace's present schema."""
    faults = []
    schema = jams.schema.__NAMESPACE__.get(namespace) if isinstance(namespace, str) else None
    if schema is None:
        message = f"unknown namespace {namespace!r}: add it with jams.schema.add_namespace"
        faults.append(Fault(None, f"namespace: unknown {namespace!r}", message))
    checks = _checks(namespace, schema) if schema else _checks("", {})
    for field, check, column in zip(jams.Observation._fields, checks, columns, strict=True):
        for breach in check.breaches(column):
            faults.append(_fault(breach, breach.row, (field,), namespace))
    return faults


def file_faults(document: Document) -> list[Fault]:
    """List the faults of a JAMS outside its annotations."""
    strays = [index for index, each in enumerate(document["annotations"]) if each is None]
    return _header_faults(_header(document) | {"annotations": []}, "") + [
        Fault(None, "annotations: type", f"item {index} is not an Annotation") for index in strays
    ]


def _checks(namespace: str, entry: dict[str, Any]) -> tuple[ColumnCheck, ...]:
    """Get the checks of an observation's four fields, made anew if the namespace has changed."""
    known = _namespace_checks.get(namespace)
    if known is None or known[0] != entry:
        entry = copy.deepcopy(entry)
        # jams misplaces the contour's properties, so its schema would take a null frequency.
        value = ColumnCheck(entry.get("value", {}), nan_is_null=namespace != "pitch_contour")
        confidence = ColumnCheck(entry.get("confidence", {}))
        known = _namespace_checks[namespace] = entry, (_SECONDS, _SECONDS, value, confidence)
    return known[1]


def _header(fields: Document) -> Document:
    """Copy a part of a JAMS with its free-form parts, which no schema describes, left empty."""
    parts = (name for name in CLASSES.keys() & fields.keys() if type(fields[name]) is dict)
    return fields | {name: {} if name in FREE_FORM else _header(fields[name]) for name in parts}


def _header_faults(header: dict[str, Any], definition: str) -> list[Fault]:
    prefix = (definition.lower(),) if definition else ()
    breaches = _header_check(definition).breaches((header,))
    return [_fault(breach, None, prefix, "") for breach in breaches]


@cache
def _header_check(definition: str) -> ColumnCheck:
    """Build the check of one definition of the JAMS schema, or of the whole, without the rows."""
    whole = jams.schema.JAMS_SCHEMA

    def expand(schema: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in schema:
            schema = whole["definitions"][schema["$ref"].rpartition("/")[2]]
        parts = schema.get("properties", {})
        kept = {name: expand(parts[name]) for name in parts.keys() - {"data", "annotations"}}
        own = {key: schema[key] for key in schema.keys() - {"id", "definitions"}}
        return own | {"properties": dict(sorted(kept.items()))} if kept else own

    return ColumnCheck(expand(whole["definitions"].get(definition, whole)))


def _fault(breach: Breach, row: int | None, prefix: tuple[str, ...], namespace: Any) -> Fault:
    field = ".".join([*prefix, *(step for step in breach.location if isinstance(step, str))])
    kind = f"{field}: {breach.keyword}"
    if isinstance(breach.offender, str):
        has_root = str(namespace) in _ROOTED_NAMESPACES
        kind += f" {replace_root(breach.offender, '<root>') if has_root else breach.offender!r}"
    return Fault(row, kind, f"{field}: {breach}")
