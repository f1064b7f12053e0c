"""Copy plain data quickly, whatever else a user has put inside it."""

import copy
from typing import Any

ATOMS = frozenset({str, int, float, bool, type(None)})


def deep_copy(value: Any) -> Any:
    """Copy as ``copy.deepcopy`` does, but far quicker on dicts and lists."""
    if type(value) is list:
        return [item if type(item) in ATOMS else deep_copy(item) for item in value]
    if type(value) is not dict:
        return value if type(value) in ATOMS else copy.deepcopy(value)
    twin = value.copy()
    for key, item in twin.items():
        if type(item) not in ATOMS:
            twin[key] = deep_copy(item)
    return twin
