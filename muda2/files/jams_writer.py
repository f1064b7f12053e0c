"""Write a JAMS as strict, compact JSON. The same JAMS always gives the same bytes."""

import gzip
import json
from pathlib import PurePath
from typing import Any

import jams
import numpy as np
import orjson

from muda2.errors import InputError
from muda2.labels.bulk import Columns, columns, replaced

_GZIP_LEVEL = 4


def jams_bytes(jam: jams.JAMS, compress: bool = False) -> bytes:
    """The content of a .jams file or, with `compress`, of a .jamz file.

    NaN is written as null. Fields of jams objects whose names start with "_" are left out.
    """
    content = _json(jam)
    if not content.isascii():  # jams.load reads in the locale's encoding.
        content = json.dumps(orjson.loads(content), separators=(",", ":")).encode()
    return gzip.compress(content, _GZIP_LEVEL, mtime=0) if compress else content


def prewritten(annotation: jams.Annotation, cells: Columns) -> jams.Annotation:
    """A stand-in for `jams_bytes` alone: the annotation, with these columns as finished JSON."""
    return replaced(annotation, data=orjson.Fragment(_json(_data(annotation.namespace, cells))))


def _json(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=_plain, option=orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        raise InputError(
            f"the JAMS cannot be written as JSON ({error}); "
            "keep only numbers, text, lists and dicts in its values and sandboxes"
        ) from error


def _plain(value: Any) -> Any:
    """What to write for an object that orjson does not know."""
    if isinstance(value, jams.JObject):
        fields = {key: item for key, item in vars(value).items() if not key.startswith("_")}
        if isinstance(value, jams.Annotation) and type(value.data) is not orjson.Fragment:
            fields["data"] = _data(value.namespace, columns(value))
        return fields
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, tuple):
        return list(value)
    raise TypeError


def _data(namespace: str, cells: Columns) -> dict | list:
    if _is_dense(namespace):
        return dict(zip(jams.Observation._fields, cells, strict=True))
    return [
        {"time": time, "duration": duration, "value": value, "confidence": confidence}
        for time, duration, value, confidence in zip(*cells, strict=True)
    ]


def _is_dense(namespace: str) -> bool:
    try:
        return jams.schema.is_dense(namespace)
    except jams.NamespaceError:
        return False
