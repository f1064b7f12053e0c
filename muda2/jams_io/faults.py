"""Find every way in which a JAMS breaks its schemas. This runs on each load and save.

Besides what jams rejects, infinite numbers are faults, and so is NaN where null is not allowed.
The annotation's own metadata, time and duration, which jams leaves unchecked, are checked too.
"""

import copy
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import jams

from muda2.jams_io.column_check import ColumnCheck, Fault
from muda2.jams_io.documents import CLASSES, FREE_FORM, Document

_FIELDS = jams.Observation._fields
_SECONDS = jams.schema.JAMS_SCHEMA["definitions"]["SparseObservation"]["properties"]["time"]
_namespace_checks: dict[str, tuple[dict[str, Any], list[ColumnCheck]]] = {}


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
    for check, column in zip(checks, columns, strict=True):
        faults += check.faults(column)
    return faults


def file_faults(document: Document) -> list[Fault]:
    """List the faults of a JAMS outside its annotations."""
    strays = [index for index, each in enumerate(document["annotations"]) if each is None]
    return _header_faults(_header(document) | {"annotations": []}, "") + [
        Fault(None, "annotations: type", f"item {index} is not an Annotation") for index in strays
    ]


def _checks(namespace: str, entry: dict[str, Any]) -> list[ColumnCheck]:
    """Get the checks of an observation's four fields, made anew if the namespace has changed."""
    known = _namespace_checks.get(namespace)
    if known is None or known[0] != entry:
        entry = copy.deepcopy(entry)
        schemas = entry | {"time": _SECONDS, "duration": _SECONDS}
        checks = [ColumnCheck(schemas.get(name, {}), name, namespace) for name in _FIELDS]
        known = _namespace_checks[namespace] = entry, checks
    return known[1]


def _header(fields: Document) -> Document:
    """Copy a part of a JAMS with its free-form parts, which no schema describes, left empty."""
    parts = (name for name in CLASSES.keys() & fields.keys() if type(fields[name]) is dict)
    return fields | {name: {} if name in FREE_FORM else _header(fields[name]) for name in parts}


def _header_faults(header: dict[str, Any], definition: str) -> list[Fault]:
    faults = _header_check(definition).faults((header,))
    return [fault._replace(observation=None) for fault in faults]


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

    return ColumnCheck(expand(whole["definitions"].get(definition, whole)), definition.lower())
