"""Read JAMS files as they are published, without validating their labels.

Only the structure is checked. Keys for which jams has no field move to the nearest sandbox, so
that nothing is lost and `jams.load` reads what we write.
"""

from operator import itemgetter
from pathlib import Path
from typing import Any

import jams
import numpy as np

from muda2.errors import InputError
from muda2.files.json_reader import parse_json, read_json
from muda2.files.old_jams import has_old_layout, upgraded
from muda2.labels.bulk import collector_paused, observations

__all__ = ["JAMS_SUFFIXES", "jams_from_json", "parse_json", "read_jams", "read_json"]

JAMS_SUFFIXES = (".jams", ".jamz")
MAX_ANNOTATIONS = 50_000
_FIELDS = jams.Observation._fields


@collector_paused()
def read_jams(path: str | Path) -> jams.JAMS:
    """Read a .jams or .jamz file. Labels that break their schema, or have none, load too."""
    return jams_from_json(read_json(path), str(path))


def jams_from_json(document: Any, name: str) -> jams.JAMS:
    """Build a JAMS from parsed JSON, whose values it shares. `name` names it in errors."""
    if not isinstance(document, dict) or not document.keys() & {"annotations", "file_metadata"}:
        raise InputError(f"{name}: is not a JAMS file: it has no annotations or file_metadata")
    if has_old_layout(document):
        document = upgraded(document, name)
    fields = dict(document)
    jam = jams.JAMS()
    vars(jam.sandbox).update(_object(fields.pop("sandbox", None), f"{name}: sandbox"))
    metadata = _object(fields.pop("file_metadata", None), f"{name}: file_metadata")
    _fill(jam.file_metadata, metadata, jam.sandbox, f"{name}: file_metadata")
    annotations = fields.pop("annotations", None)
    if not isinstance(annotations, list | None):
        raise InputError(f"{name}: annotations must be a list")
    if len(annotations or []) > MAX_ANNOTATIONS:
        raise InputError(f"{name}: has over {MAX_ANNOTATIONS:,} annotations; split it")
    for index, annotation in enumerate(annotations or []):
        jam.annotations.append(_annotation(annotation, f"{name}: annotation {index}"))
    _keep(fields, jam.sandbox)
    return jam


def _annotation(document: Any, where: str) -> jams.Annotation:
    fields = _object(document, where)
    namespace = fields.pop("namespace", None)
    if not isinstance(namespace, str):
        raise InputError(f"{where} has no namespace; add one, such as 'chord' or 'beat'")
    where = f"{where} ({namespace!r})"
    annotation = jams.Annotation(namespace)
    vars(annotation.sandbox).update(_object(fields.pop("sandbox", None), f"{where}: sandbox"))
    times, durations, values, confidences = _columns(fields.pop("data", None), where)
    if None in durations:
        durations = [0.0 if duration is None else duration for duration in durations]
    times, durations = _seconds(times, where, "time"), _seconds(durations, where, "duration")
    annotation.data = observations(zip(times, durations, values, confidences, strict=True))
    _fill(annotation, fields, annotation.sandbox, where)
    return annotation


def _fill(target: jams.JObject, fields: dict, sandbox: jams.Sandbox, where: str) -> None:
    """Set the fields of a new jams object, and keep those that it lacks in `sandbox`."""
    own = vars(target)
    for key, value in fields.items():
        if key not in own:
            _keep({key: value}, sandbox)
        elif isinstance(own[key], jams.Curator | jams.AnnotationMetadata):
            _fill(own[key], _object(value, f"{where}: {key}"), sandbox, f"{where}: {key}")
        elif isinstance(own[key], jams.JObject):
            vars(own[key]).update(_object(value, f"{where}: {key}"))
        elif key in ("time", "duration") and not (value is None or _is_seconds(value)):
            raise InputError(f"{where}: {key} is {value!r:.40}; give a number of seconds")
        else:
            own[key] = value


def _keep(fields: dict, sandbox: jams.Sandbox) -> None:
    for key, value in fields.items():
        while key in sandbox:
            key += "_"
        vars(sandbox)[key] = value


def _object(value: Any, where: str) -> dict:
    if not isinstance(value, dict | None):
        raise InputError(f"{where} must be a JSON object, not {value!r:.40}")
    return dict(value or {})


def _columns(data: Any, where: str) -> list[list]:
    """Times, durations, values and confidences, from either dense or sparse storage."""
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
