"""The JSON Schema of the record, made from the deformers' own declarations.

schemas/ holds the same as files, for editors and other programs.
"""

from functools import cache
from typing import Any

import fastjsonschema
import jsonschema

from muda2.core import json_schema as js
from muda2.core.deformer import EXTENT_FIELDS, Deformer
from muda2.core.distributions import Distribution
from muda2.core.json_schema import Schema
from muda2.core.parameters import REQUIRED
from muda2.core.recipe import BUILT_IN
from muda2.core.record import FORMAT, MAX_STEPS, Record
from muda2.errors import InputError
from muda2.files.audio_writer import FORMATS
from muda2.labels.apply import ON_UNKNOWN

DRAFT = "http://json-schema.org/draft-07/schema#"

_OBJECT: Schema = {"type": "object"}
_VERSION: Schema = {"type": "object", "additionalProperties": js.TEXT}
_OUTPUT_FIELDS = {
    "format": {"enum": list(FORMATS)},
    "subtype": js.TEXT,
    "gain": js.number(0, 1),
    "n_samples": js.COUNT,
    "hash": js.HASH,
    "fingerprint": {"type": "string", "pattern": "^[0-9a-f]{128}$", "maxLength": 128},
}
_RENDERED = ("gain", "n_samples", "hash", "fingerprint")
_ALL_OR_NONE = {"dependencies": {"hash": ["fingerprint", "n_samples"]}}
_LOAD_FIELDS = {
    "sr": js.integer(1, 1_000_000),
    "mono": {"type": "boolean"},
    "offset": js.SECONDS,
    "duration": js.SECONDS,
    "on_unknown": {"enum": list(ON_UNKNOWN)},
}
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
    },
    optional=("name", "subtype", "probe", "saved_as"),
)
_ENTRY = js.fields(
    {
        "transformer": js.fields(
            {"__class__": js.TEXT, "params": _OBJECT, "custom": {"const": True}}, ["custom"]
        ),
        "state": _OBJECT,
        "pitch": js.fields({"semitones": js.number(-1e3, 1e3), "steps": js.integer(-1000, 1000)}),
        "fused": {"const": True},
        "on_unknown": {"enum": list(ON_UNKNOWN)},
        "by": {"const": "muda"},
        "approximate": {"const": True},
    },
    optional=("pitch", "fused", "on_unknown", "by", "approximate"),
) | {
    "dependencies": {
        "pitch": {"properties": {"state": {"properties": {"tuning": js.number(-0.5, 0.5)}}}}
    }
}
_ASSET = js.fields(
    {
        "asset": js.TEXT,
        "hash": js.HASH,
        "sr": js.RATE,
        "n_samples": js.COUNT,
        "hashed_s": js.array(js.SECONDS, 2, 2),
        "probe": js.PROBE,
    },
    optional=["probe"],
)


def built_in_deformers() -> dict[str, type[Deformer]]:
    return {name: cls for name, cls in sorted(BUILT_IN.items()) if issubclass(cls, Deformer)}


def distribution_schema() -> Schema:
    arguments = dict.fromkeys(sorted(Distribution.by_name), js.array({"type": "number"}, 1))
    return js.fields(arguments, arguments) | {"minProperties": 1, "maxProperties": 1}


def params_schema(cls: type[Deformer]) -> Schema:
    optional = [
        name for name, parameter in cls.parameters.items() if parameter.default is not REQUIRED
    ]
    return js.fields(
        {name: parameter.schema() for name, parameter in cls.parameters.items()}, optional
    )


def state_schema(cls: type[Deformer]) -> Schema:
    state: dict[str, Schema] = {}
    for name, variable in cls.variables.items():
        state |= variable.state_fields(name)
    state |= cls.drawn | (EXTENT_FIELDS if cls.needs_extent else {})
    return js.fields(state | {"tuning": js.number(-0.5, 0.5)}, optional=["tuning"])


def history_schema() -> Schema:
    """The whole record, with each built-in deformer's parameters and state."""
    deformers = built_in_deformers()
    cases = [
        {"if": _made_by({"const": name}), "then": _entry_schema(cls)}
        for name, cls in deformers.items()
    ]
    known = {
        "properties": {"transformer": {"properties": {"__class__": {"enum": list(deformers)}}}}
    }
    entry = _ENTRY | {"allOf": [{"if": _made_by({}), "then": known}, *cases]}
    title = {"$schema": DRAFT, "title": f"sandbox.muda of a JAMS, format {FORMAT}"}
    return title | _record_schema(entry) | _definitions()


def history_faults(record: Record) -> list[str]:
    """Each way in which a stored record breaks `history_schema`."""
    if faults := _frame_faults(record):
        return faults
    for index, entry in enumerate(record["history"]):
        transformer = entry["transformer"]
        if "by" not in entry and "custom" not in transformer:
            faults += [f"history.{index}.{fault}" for fault in entry_faults(entry)]
    return faults


def entry_faults(entry: dict[str, Any]) -> list[str]:
    """The faults in the parameters and the state of a built-in deformer's entry."""
    name = entry["transformer"]["__class__"]
    cls = BUILT_IN.get(name)
    if cls is None or not issubclass(cls, Deformer):
        return [f"transformer: no deformer is named {name!r:.60}"]
    return js.faults(entry, _entry_validator(name))


def refuse_malformed(record: Record, name: str) -> None:
    """Refuse a record whose frame is broken, as everything that reads one relies on it."""
    if (record["history"] or record["sources"] != [] or "output" in record) and (
        faults := _frame_faults(record)
    ):
        raise InputError(f"{name}: its history is malformed: {faults[0]}")


def _frame_faults(record: Record) -> list[str]:
    try:
        _frame_check()(record)
    except fastjsonschema.JsonSchemaException as error:
        validator = jsonschema.Draft7Validator(_record_schema(_ENTRY))
        return js.faults(record, validator) or [str(error)]
    return []


def _record_schema(entry: Schema) -> Schema:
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


def _definitions() -> Schema:
    return {"definitions": {"asset": _ASSET, "distribution": distribution_schema()}}


def _made_by(name: Schema) -> Schema:
    built_in = {"properties": {"__class__": name}, "not": {"required": ["custom"]}}
    return {"properties": {"transformer": built_in}, "not": {"required": ["by"]}}


def _entry_schema(cls: type[Deformer]) -> Schema:
    transformer = {"properties": {"params": params_schema(cls)}}
    return {"properties": {"transformer": transformer, "state": state_schema(cls)}}


@cache
def _frame_check() -> Any:
    return fastjsonschema.compile({"$schema": DRAFT} | _record_schema(_ENTRY), use_default=False)


@cache
def _entry_validator(name: str) -> jsonschema.Draft7Validator:
    return jsonschema.Draft7Validator(_entry_schema(built_in_deformers()[name]) | _definitions())
