"""The JSON Schema of a history, with each built-in deformer's fields from its own declarations.

schemas/ holds the same as files, for editors and other programs.
"""

from functools import cache
from typing import Any

from muda2 import json_schema as js
from muda2.core.deformer import INPUT_FIELDS, Deformer
from muda2.core.distributions import Distribution
from muda2.core.parameters import REQUIRED
from muda2.core.recipe import BUILT_IN
from muda2.json_schema import Schema
from muda2.model.history_schema import ENTRY, FORMAT, layout_faults, layout_schema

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
    state |= cls.drawn | (INPUT_FIELDS if cls.needs_input_length else {})
    return js.fields(state | {"tuning": js.number(-0.5, 0.5)}, optional=["tuning"])


def history_schema() -> Schema:
    """Build the schema of a whole history, with each built-in deformer's parameters and state."""
    deformers = built_in_deformers()
    cases = [{"if": _made_by({"const": name}), "then": _entry_schema(name)} for name in deformers]
    known = {
        "properties": {"transformer": {"properties": {"__class__": {"enum": list(deformers)}}}}
    }
    entry = ENTRY | {"allOf": [{"if": _made_by({}), "then": known}, *cases]}
    title = {"$schema": js.DRAFT, "title": f"sandbox.muda of a JAMS, format {FORMAT}"}
    return title | layout_schema(entry) | _definitions()


def history_faults(stored: dict[str, Any]) -> list[str]:
    """List the ways in which a stored history breaks `history_schema`."""
    if faults := layout_faults(stored):
        return faults
    for index, entry in enumerate(stored["history"]):
        name = entry["transformer"]["__class__"]
        if "by" in entry or "custom" in entry["transformer"]:
            continue
        if name not in BUILT_IN or not issubclass(BUILT_IN[name], Deformer):
            faults.append(f"history.{index}.transformer: no deformer is named {name!r:.60}")
        else:
            found = js.faults(entry, _entry_schema(name) | _definitions())
            faults += [f"history.{index}.{fault}" for fault in found]
    return faults


def _definitions() -> Schema:
    return {"definitions": {"asset": _ASSET, "distribution": distribution_schema()}}


def _made_by(name: Schema) -> Schema:
    built_in = {"properties": {"__class__": name}, "not": {"required": ["custom"]}}
    return {"properties": {"transformer": built_in}, "not": {"required": ["by"]}}


@cache
def _entry_schema(name: str) -> Schema:
    cls = built_in_deformers()[name]
    transformer = {"properties": {"params": params_schema(cls)}}
    return {"properties": {"transformer": transformer, "state": state_schema(cls)}}
