"""Turn parameters and states into plain JSON that is fit to publish."""

import math
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from muda2.core.distributions import Distribution
from muda2.errors import ParameterError
from muda2.files.assets import PATHS_IN_USE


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
    """Plain JSON with ``{"asset": name}`` for each absolute path, which `replay` looks for."""
    if isinstance(value, dict):
        return {key: without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_paths(item) for item in value]
    if isinstance(value, str) and Path(value).is_absolute() and Path(value).name:
        PATHS_IN_USE[Path(value)] = None
        return {"asset": Path(value).name}
    return value
