"""A numeric parameter that can have only some values."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from muda2.core.distributions import is_number
from muda2.core.json_schema import Schema
from muda2.core.parameters import Number
from muda2.errors import ParameterError


@dataclass(frozen=True)
class Stepped(Number):
    """One of `steps`. A draw from a distribution goes to the nearest."""

    _: KW_ONLY
    steps: Sequence[int] = ()

    @classmethod
    def of(cls, default: Any, steps: Sequence[int]) -> "Stepped":
        return cls(default, min(steps), max(steps), steps=steps)

    def checked(self, option: Any) -> Any:
        if is_number(option) and option not in self.steps:
            raise ParameterError(f"must be one of {', '.join(map(str, self.steps))}, not {option}")
        return super().checked(option)

    def draw(self, option: Any, rng: np.random.Generator) -> int:
        value = super().draw(option, rng)
        return min(self.steps, key=lambda step: abs(step - value))

    def value_schema(self) -> Schema:
        return {"enum": list(self.steps)}
