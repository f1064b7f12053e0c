"""Small builders for JSON Schemas (draft 7), and one-line accounts of what breaks them."""

from collections.abc import Iterable
from typing import Any

import jsonschema

Schema = dict[str, Any]
DRAFT = "http://json-schema.org/draft-07/schema#"


def reference(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def fields(properties: dict[str, Schema], optional: Iterable[str] = ()) -> Schema:
    """Describe an object with these fields and no others."""
    required = [name for name in properties if name not in set(optional)]
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | ({"required": required} if required else {})


def number(low: float, high: float) -> Schema:
    return {"type": "number", "minimum": low, "maximum": high}


def integer(low: int, high: int) -> Schema:
    return {"type": "integer", "minimum": low, "maximum": high}


def array(items: Schema, least: int = 0, most: int | None = None) -> Schema:
    limits = ({"minItems": least} if least else {}) | ({"maxItems": most} if most else {})
    return {"type": "array", "items": items} | limits


TEXT: Schema = {"type": "string"}
SEED = integer(0, 2**53)
SECONDS = number(0, 1e6)
RATE = integer(1, 10_000_000)
COUNT = integer(1, 2**40)
HASH: Schema = {"type": "string", "pattern": "^[0-9a-f]{32}$", "maxLength": 32}
PROBE = array(integer(-(2**53), 2**53), most=64)
ASSET = reference("asset")


def faults(document: Any, schema: Schema) -> list[str]:
    """List each fault as ``where: what``."""
    lines = []
    for error in jsonschema.Draft7Validator(schema).iter_errors(document):
        cause = jsonschema.exceptions.best_match([error])
        where = ".".join(map(str, cause.absolute_path))
        message = cause.message if len(cause.message) < 200 else f"...{cause.message[-160:]}"
        lines.append(f"{where}: {message}" if where else message)
    return lines


def first_fault(document: Any, schema: Schema) -> str | None:
    return next(iter(faults(document, schema)), None)
