"""Turn parameters and states into plain JSON that is fit to publish: it holds no paths."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from muda2.core.distributions import Distribution
from muda2.errors import ParameterError
from muda2.files.assets import Asset

# A key that was a path is stored as its file's name after this.
ASSET_KEY = "asset:"


def to_json_value(value: Any, paths: list[str] | None = None) -> Any:
    """Copy a value in JSON's own types, or refuse it. Each asset's path is added to `paths`."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        if isinstance(value, Asset) and paths is not None:
            paths.append(str(value.path))
        return {key: to_json_value(item, paths) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [to_json_value(item, paths) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return to_json_value(value.tolist())
    if isinstance(value, os.PathLike):
        return str(value)
    if isinstance(value, Distribution):
        return {type(value).__name__: to_json_value(value.arguments)}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    raise ParameterError(
        f"{value!r:.60} cannot be recorded: use finite numbers, text, lists and dicts"
    )


def replace_paths(value: Any, paths: list[str]) -> Any:
    """Put ``{"asset": name}``, which `replay` looks for, in the place of each absolute path.

    The paths themselves are added to `paths`.
    """

    def name_of(path: str) -> str:
        paths.append(path)
        return Path(path).name

    if isinstance(value, dict):
        return {
            ASSET_KEY + name_of(key) if _is_path(key) else key: replace_paths(item, paths)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [replace_paths(item, paths) for item in value]
    return {"asset": name_of(value)} if _is_path(value) else value


def _is_path(value: Any) -> bool:
    """Tell a path from other text. One such as "/5" is none, unless there is such a file."""
    if not isinstance(value, str) or not (path := Path(value)).is_absolute():
        return False
    return len(path.parts) > 2 or (len(path.parts) == 2 and os.path.exists(value))  # noqa: PTH110
