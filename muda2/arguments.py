"""What many of the public functions accept: numbers, and one path or several."""

from collections.abc import Iterable
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

AnyPath = str | PathLike[str]
Paths = AnyPath | Iterable[AnyPath]


def is_number(value: Any) -> bool:
    """Tell whether a value is a finite real number, and not a boolean."""
    if isinstance(value, np.floating):  # The bound would overflow a narrower float.
        value = float(value)
    return isinstance(value, float | Real) and not isinstance(value, bool) and abs(value) < 1e300  # type: ignore[operator]


def as_list(one_or_many: Any) -> list[Any]:
    """Wrap one path or text in a list, or list several."""
    return [one_or_many] if isinstance(one_or_many, str | PathLike) else list(one_or_many)
