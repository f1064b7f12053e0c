"""Read JAMS files as they are published, without validating their labels.

Only the structure is checked. Keys for which jams has no field move to the nearest sandbox, so
that nothing is lost and `jams.load` reads what we write.
"""

from operator import itemgetter
from pathlib import Path
from typing import Any

import jams
import numpy as np

from muda2.arguments import AnyPath
from muda2.errors import InputError
from muda2.files.json_reader import read_json
from muda2.jams_io.documents import CLASSES, DEFAULTS, FREE_FORM, Document, collector_paused
from muda2.jams_io.old_layout import upgrade

MAX_ANNOTATIONS = 50_000
_FIELDS = jams.Observation._fields


@collector_paused()
def read_document(path: AnyPath) -> Document:
    """Read a .jams or .jamz file as a document, with all of its fields and its rows in order."""
    fields, name = read_json(Path(path)), str(path)
    if not isinstance(fields, dict) or not fields.keys() & {"annotations", "file_metadata"}:
        raise InputError(f"{name}: is not a JAMS file: it has no annotations or file_metadata")
    fields = upgrade(fields, name)
    annotations = fields.pop("annotations", None)
    if not isinstance(annotations, list | None):
        raise InputError(f"{name}: annotations must be a list")
    if len(annotations := annotations or []) > MAX_ANNOTATIONS:
        raise InputError(f"{name}: has over {MAX_ANNOTATIONS:,} annotations; split it")
    read = [_annotation(each, f"{name}: annotation {i}") for i, each in enumerate(annotations)]
    return _complete("jams", fields, name) | {"annotations": read}


def _annotation(stored: Any, where: str) -> Document:
    fields = _object(stored, where)
    if not isinstance(fields.get("namespace"), str):
        raise InputError(f"{where} has no namespace; add one, such as 'chord' or 'beat'")
    where = f"{where} ({fields['namespace']!r})"
    times, durations, *cells = _columns(fields.pop("data", None), where)
    if None in durations:
        durations = [0.0 if duration is None else duration for duration in durations]
    columns = [_seconds(times, where, "time"), _seconds(durations, where, "duration"), *cells]
    if columns[0] != sorted(columns[0]):
        order = np.argsort(columns[0], kind="stable").tolist()
        columns = [[column[row] for row in order] for column in columns]
    return _complete("annotation", fields, where) | {"data": columns}


def _complete(name: str, given: Document, where: str, sandbox: Document | None = None) -> Document:
    """Give a part of a JAMS all its fields, and move those that jams lacks to the `sandbox`."""
    fields = dict(DEFAULTS[name])
    if sandbox is None:
        sandbox = fields["sandbox"] = _object(given.pop("sandbox", None), f"{where}: sandbox")
    for key, value in given.items():
        if key not in fields:
            while key in sandbox:
                key += "_"
            sandbox[key] = value
        elif key in CLASSES:
            value = _object(value, f"{where}: {key}")
            fields[key] = (
                value if key in FREE_FORM else _complete(key, value, f"{where}: {key}", sandbox)
            )
        elif key in ("time", "duration") and not (value is None or _is_seconds(value)):
            raise InputError(f"{where}: {key} is {value!r:.40}; give a number of seconds")
        else:
            fields[key] = value
    return fields


def _object(value: Any, where: str) -> dict:
    if not isinstance(value, dict | None):
        raise InputError(f"{where} must be a JSON object, not {value!r:.40}")
    return dict(value or {})


def _columns(data: Any, where: str) -> list[list]:
    """Get the times, durations, values and confidences, from either dense or sparse storage."""
    if isinstance(data, dict):
        _check_keys(data, where)
        lengths = {key: len(item) if isinstance(item, list) else None for key, item in data.items()}
        if None in lengths.values() or len(set(lengths.values())) > 1:
            raise InputError(f"{where}: its columns must be lists of one length, not {lengths}")
        return [data.get(key, [None] * len(data["time"])) for key in _FIELDS]
    if not isinstance(data, list | None) or set(map(type, data or [])) - {dict}:
        raise InputError(f"{where}: data must be a list of observations, or an object of columns")
    rows = data or []
    if set(map(len, rows)) <= {len(_FIELDS)}:
        try:
            return [list(map(itemgetter(key), rows)) for key in _FIELDS]
        except KeyError:
            pass  # Named below.
    for row in rows:
        _check_keys(row, where)
    return [[row.get(key) for row in rows] for key in _FIELDS]


def _check_keys(data: dict, where: str) -> None:
    if "time" not in data or not data.keys() <= set(_FIELDS):
        raise InputError(
            f"{where}: observations have the keys {', '.join(_FIELDS)}, not {list(data)!r:.80}"
        )


def _is_seconds(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def _seconds(column: list, where: str, field: str) -> list[float]:
    if set(map(type, column)) <= {float} and np.isfinite(column).all():
        return column
    for index, value in enumerate(column):
        if not _is_seconds(value):
            shown = "null or NaN" if value is None else f"{value!r:.40}"
            raise InputError(
                f"{where}: the {field} of observation {index} is {shown}; give a number of seconds"
            )
    return list(map(float, column))
