"""The JSON Schema of recipes, made from the classes' own declarations, for editors to complete."""

import inspect

from muda2 import json_schema as js
from muda2.core.combinators import Group
from muda2.core.deformer import Deformer
from muda2.core.recipe import BUILT_IN, Recipe
from muda2.core.schemas import distribution_schema, params_schema
from muda2.json_schema import Schema
from muda2.recipes.documents import CUSTOM_PREFIX, FORMAT, MAPPING_ARGUMENTS, NODE_ARGUMENTS

_NODE = js.reference("node")
_NULL: Schema = {"type": "null"}
_OPTIONAL_NODE: Schema = {"anyOf": [_NODE, _NULL]}
_COUNT = js.integer(0, 10_000)
_COMBINATOR_ARGUMENTS: dict[str, Schema] = {
    "steps": js.array(_NODE, 1),
    "weights": {"anyOf": [js.array({"type": "number", "minimum": 0}), _NULL]},
    "n": {"anyOf": [_COUNT, js.array(_COUNT, 2, 2), _NULL]},
    "p": js.number(0, 1),
    **dict.fromkeys(NODE_ARGUMENTS, _OPTIONAL_NODE),
    **{
        name: {"type": "object", "additionalProperties": _OPTIONAL_NODE}
        for name in MAPPING_ARGUMENTS
    },
}


def recipe_schema() -> Schema:
    classes = {name: _class_schema(cls) for name, cls in sorted(BUILT_IN.items())}
    beside = {
        "name": js.TEXT,
        "format": {"const": FORMAT},
        "description": js.TEXT,
        "$schema": js.TEXT,
    }
    node = js.fields(beside | classes, optional=beside | classes)
    node |= {"patternProperties": {f"^{CUSTOM_PREFIX[:-1]}[.]": {}}, "minProperties": 1}
    return {
        "$schema": js.DRAFT,
        "title": f"A muda2 recipe, format {FORMAT}",
        "anyOf": [_NODE, js.array(_NODE, 1)],
        "definitions": {
            "node": {"anyOf": [node, {"enum": list(classes)}]},
            "distribution": distribution_schema(),
        },
    }


def _class_schema(cls: type[Recipe]) -> Schema:
    if issubclass(cls, Deformer):
        forms = [params_schema(cls)]
    else:
        declared = inspect.signature(cls).parameters
        optional = [name for name, given in declared.items() if given.default is not given.empty]
        forms = [js.fields({name: _COMBINATOR_ARGUMENTS[name] for name in declared}, optional)]
    forms += [] if "required" in forms[0] else [_NULL]
    forms += [_COMBINATOR_ARGUMENTS["steps"]] if issubclass(cls, Group) else []
    return {
        "description": " ".join((inspect.getdoc(cls) or "").split("\n\n")[0].split()),
        "anyOf": forms,
    }
