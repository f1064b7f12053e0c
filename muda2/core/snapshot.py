"""Turn parameters and states into plain JSON that is fit to publish."""

import math
import os
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from muda2.core.distributions import Distribution
from muda2.errors import ParameterError
from muda2.files.assets import PATHS_IN_USE

ASSET_KEY = "asset:"


def plain(value: Any) -> Any:
    """A deep copy in JSON's own types, or a ParameterError."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, PathLike):
        return str(value)
    if isinstance(value, Distribution):
        return {type(value).__name__: plain(value.arguments)}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    raise ParameterError(
        f"{value!r:.60} cannot be recorded: use finite numbers, text, lists and dicts"
    )


def file_name(path: str) -> str:
    """The last part of a path that any system wrote."""
    return PureWindowsPath(path).name


def without_paths(value: Any) -> Any:
    """Plain JSON with ``{"asset": name}`` for each absolute path, which `replay` looks for.

    A key that is such a path becomes its name after `ASSET_KEY`.
    """
    if isinstance(value, dict):
        return {
            ASSET_KEY + _named(key) if _is_path(key) else key: without_paths(item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [without_paths(item) for item in value]
    return {"asset": _named(value)} if _is_path(value) else value


def _is_path(value: Any) -> bool:
    """A text such as "/5" is none, unless there is such a file."""
    if not isinstance(value, str) or not (path := Path(value)).is_absolute():
        return False
    return len(path.parts) > 2 or (len(path.parts) == 2 and os.path.exists(value))  # noqa: PTH110


def _named(path: str) -> str:
    PATHS_IN_USE[Path(path)] = None
    return Path(path).name
