"""Write a document as strict, compact JSON. The same document always gives the same bytes."""

import gzip
import json
from pathlib import PurePath
from typing import Any

import jams
import numpy as np
import orjson

from muda2.errors import InputError
from muda2.jams_io.documents import CLASSES, FREE_FORM, Document

_GZIP_LEVEL = 4
# Keys keep jams' order, as resuming knows an edited output by its former bytes.
_FIRST_KEYS = dict.fromkeys(("annotation_metadata", "namespace", "data"))


def encode_document(document: Document, compress: bool = False) -> bytes:
    """Encode the content of a .jams file or, with `compress`, of a .jamz file.

    NaN is written as null. As in jams, fields whose names start with "_" are left out.
    """
    annotations = [_public(_FIRST_KEYS | encode_rows(each)) for each in document["annotations"]]
    content = _json({"annotations": None} | _public(document) | {"annotations": annotations})
    if not content.isascii():  # jams.load reads in the locale's encoding.
        content = json.dumps(orjson.loads(content), separators=(",", ":")).encode()
    return gzip.compress(content, _GZIP_LEVEL, mtime=0) if compress else content


def encode_rows(annotation: Document) -> Document:
    """Give an annotation with its rows as finished JSON, if they are not yet."""
    if type(columns := annotation["data"]) is orjson.Fragment:
        return annotation
    if jams.schema.__NAMESPACE__.get(str(annotation["namespace"]), {}).get("dense"):
        rows: Any = dict(zip(jams.Observation._fields, columns, strict=True))
    else:
        rows = [
            {"time": time, "duration": duration, "value": value, "confidence": confidence}
            for time, duration, value, confidence in zip(*columns, strict=True)
        ]
    return annotation | {"data": orjson.Fragment(_json(rows))}


def _public(fields: Document, is_free_form: bool = False) -> Document:
    return {
        key: _public(value, key in FREE_FORM)
        if key in CLASSES and type(value) is dict and not is_free_form
        else value
        for key, value in fields.items()
        if not key.startswith("_")
    }


def _json(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=_convert, option=orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        raise InputError(
            f"the JAMS cannot be written as JSON ({error}); "
            "keep only numbers, text, lists and dicts in its values and sandboxes"
        ) from error


def _convert(value: Any) -> Any:
    """Convert an object that orjson does not know."""
    if isinstance(value, jams.JObject):
        return _public(vars(value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, tuple):
        return list(value)
    raise TypeError
