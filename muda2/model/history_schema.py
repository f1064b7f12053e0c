"""The JSON Schema of a history's layout. `core.schemas` adds each deformer's own fields."""

from functools import cache
from typing import Any

import fastjsonschema

from muda2 import json_schema as js
from muda2.files.audio.writer import FORMATS
from muda2.json_schema import Schema
from muda2.labels.apply import ON_UNKNOWN

FORMAT = 1
MAX_STEPS = 10_000

_OBJECT: Schema = {"type": "object"}
_VERSION: Schema = {"type": "object", "additionalProperties": js.TEXT}
_FINGERPRINT: Schema = {"type": "string", "pattern": "^[0-9a-f]{128}$", "maxLength": 128}
_SAVED_STEM = js.fields({"hash": js.HASH, "fingerprint": _FINGERPRINT})
_OUTPUT_FIELDS = {
    "format": {"enum": list(FORMATS)},
    "subtype": js.TEXT,
    "gain": js.number(0, 1),
    "n_samples": js.COUNT,
    "hash": js.HASH,
    "fingerprint": _FINGERPRINT,
    "stems": {"type": "object", "additionalProperties": _SAVED_STEM},
}
_RENDERED = ("gain", "n_samples", "hash", "fingerprint", "stems")
_ALL_OR_NONE = {"dependencies": {"hash": ["fingerprint", "n_samples"]}}
_LOAD_FIELDS = {
    "sr": js.integer(1, 1_000_000),
    "mono": {"type": "boolean"},
    "offset": js.SECONDS,
    "duration": js.SECONDS,
    "on_unknown": {"enum": list(ON_UNKNOWN)},
}
_STEM = js.fields(
    {"stem": js.TEXT, "n_samples": js.COUNT, "hash": js.HASH, "name": js.TEXT, "probe": js.PROBE},
    optional=("name", "probe"),
)
_SOURCE = js.fields(
    {
        "step": js.integer(0, MAX_STEPS),
        "name": js.TEXT,
        "sr": js.RATE,
        "n_samples": js.COUNT,
        "hash": js.HASH,
        "subtype": js.TEXT,
        "probe": js.PROBE,
        "load": js.fields(_LOAD_FIELDS, optional=_LOAD_FIELDS),
        "saved_as": js.fields(_OUTPUT_FIELDS | {"version": _VERSION}, _RENDERED) | _ALL_OR_NONE,
        "stems": js.array(_STEM, 1),
        "residual_db": js.number(-200, 200),
    },
    optional=("name", "subtype", "probe", "saved_as", "stems", "residual_db"),
)
ENTRY = js.fields(
    {
        "transformer": js.fields(
            {"__class__": js.TEXT, "params": _OBJECT, "custom": {"const": True}}, ["custom"]
        ),
        "state": _OBJECT,
        "pitch": js.fields({"semitones": js.number(-1e3, 1e3), "steps": js.integer(-1000, 1000)}),
        "fused": {"const": True},
        "on_unknown": {"enum": list(ON_UNKNOWN)},
        "stem": js.TEXT,
        "stem_gain": js.number(0, 1e9),
        "by": {"const": "muda"},
        "approximate": {"const": True},
    },
    optional=("pitch", "fused", "on_unknown", "stem", "stem_gain", "by", "approximate"),
) | {
    "dependencies": {
        "pitch": {"properties": {"state": {"properties": {"tuning": js.number(-0.5, 0.5)}}}}
    }
}


def layout_schema(entry: Schema = ENTRY) -> Schema:
    return {
        "type": "object",
        "properties": {
            "format": {"const": FORMAT},
            "version": _VERSION,
            "sources": js.array(_SOURCE, most=MAX_STEPS),
            "history": js.array(entry, most=MAX_STEPS),
            "output": js.fields(_OUTPUT_FIELDS, _RENDERED) | _ALL_OR_NONE,
            "inherited": js.array(js.TEXT),
        },
        "required": ["format", "version", "sources", "history"],
    }


def layout_faults(stored: dict[str, Any]) -> list[str]:
    """List the ways in which a stored history breaks `layout_schema`."""
    try:
        _quick_check()(stored)
    except fastjsonschema.JsonSchemaException as error:
        return js.faults(stored, layout_schema()) or [str(error)]
    return []


@cache
def _quick_check() -> Any:
    return fastjsonschema.compile({"$schema": js.DRAFT} | layout_schema(), use_default=False)
