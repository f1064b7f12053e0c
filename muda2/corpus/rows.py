"""What the manifest says of how an output was made."""

import json
from collections import Counter
from typing import Any

from muda2.core.deformer import EXTENT_FIELDS
from muda2.corpus.manifest import STEPS_COLUMN, Row

_LONGEST_CELL = 200


def drawn_columns(history: list[dict[str, Any]]) -> Row:
    """The deformers in order, then each state's values as ``Class.name``, or ``Class.2.name``."""
    classes = [str(entry["transformer"]["__class__"]) for entry in history]
    row: Row = {STEPS_COLUMN: " ".join(classes)}
    seen: Counter[str] = Counter()
    for name, entry in zip(classes, history, strict=True):
        seen[name] += 1
        step = name if seen[name] == 1 else f"{name}.{seen[name]}"
        for key, value in entry["state"].items():
            if isinstance(value, dict | list):
                is_asset = isinstance(value, dict) and "asset" in value
                value = dict(value)["asset"] if is_asset else json.dumps(value)
                value = value if is_asset or len(value) <= _LONGEST_CELL else None
            if value is not None and key not in EXTENT_FIELDS:
                row[f"{step}.{key}"] = value
    return row
