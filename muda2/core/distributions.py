"""Distributions that a numeric parameter can be drawn from."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import ClassVar

import numpy as np

from muda2.arguments import is_number
from muda2.errors import ParameterError


class Distribution:
    """The base of the distributions; a recipe writes one as ``{Name: [its arguments]}``."""

    by_name: ClassVar[dict[str, type[Distribution]]] = {}

    def __init_subclass__(cls) -> None:
        Distribution.by_name.setdefault(cls.__name__, cls)

    def __post_init__(self) -> None:
        if not self.arguments or not all(map(is_number, self.arguments)):
            raise ParameterError(f"{self!r} needs finite numbers")
        if fault := self._fault():
            raise ParameterError(f"{self!r}: {fault}")

    @classmethod
    def from_list(cls, arguments: Sequence[float]) -> Distribution:
        return cls(*arguments)

    @property
    def arguments(self) -> list[float]:
        return list(astuple(self))  # type: ignore[call-overload]

    @property
    def landmarks(self) -> list[float]:
        """Values that must lie in a parameter's range for the distribution to suit it."""
        return self.arguments

    def draw(self, rng: np.random.Generator) -> float:
        raise NotImplementedError

    def _fault(self) -> str | None:
        return None


@dataclass(frozen=True)
class Uniform(Distribution):
    """Any value from `low` to `high` is as likely as any other.

    Examples
    --------
    >>> round(Uniform(-2, 2).draw(np.random.default_rng(0)), 2)
    0.55
    """

    low: float
    high: float

    def draw(self, rng: np.random.Generator) -> float:
        return rng.uniform(self.low, self.high)

    def _fault(self) -> str | None:
        return "low is above high" if self.low > self.high else None


@dataclass(frozen=True)
class LogUniform(Uniform):
    """Uniform in the logarithm: halving is as likely as doubling.

    Examples
    --------
    >>> round(LogUniform(0.5, 2).draw(np.random.default_rng(0)), 2)
    1.21
    """

    def draw(self, rng: np.random.Generator) -> float:
        return math.exp(rng.uniform(math.log(self.low), math.log(self.high)))

    def _fault(self) -> str | None:
        return "low must be above 0" if self.low <= 0 else super()._fault()


@dataclass(frozen=True)
class Normal(Distribution):
    """Gaussian. A draw beyond the parameter's range is taken back to its edge.

    Examples
    --------
    >>> round(Normal(0, 2).draw(np.random.default_rng(0)), 2)
    0.25
    """

    mean: float
    sigma: float

    @property
    def landmarks(self) -> list[float]:
        return [self.mean]

    def draw(self, rng: np.random.Generator) -> float:
        return rng.normal(self.mean, self.sigma)

    def _fault(self) -> str | None:
        return "sigma must not be negative" if self.sigma < 0 else None


@dataclass(frozen=True)
class LogNormal(Normal):
    """Its natural logarithm is Gaussian, with this `mean` and `sigma`.

    Examples
    --------
    >>> round(LogNormal(0, 0.1).draw(np.random.default_rng(0)), 2)
    1.01
    """

    @property
    def landmarks(self) -> list[float]:
        return [_exp(self.mean)]

    def draw(self, rng: np.random.Generator) -> float:
        return _exp(super().draw(rng))


@dataclass(frozen=True)
class Beta(Distribution):
    """Between 0 and 1, with the shape parameters `a` and `b`.

    Examples
    --------
    >>> 0 < Beta(2, 5).draw(np.random.default_rng(0)) < 1
    True
    """

    a: float
    b: float

    @property
    def landmarks(self) -> list[float]:
        return [self.a / (self.a + self.b)]

    def draw(self, rng: np.random.Generator) -> float:
        return rng.beta(self.a, self.b)

    def _fault(self) -> str | None:
        return "a and b must be above 0" if min(self.a, self.b) <= 0 else None


@dataclass(frozen=True)
class Choice(Distribution):
    """One of `values`, each as likely as another.

    Examples
    --------
    >>> Choice([-2, -1, 1, 2]).draw(np.random.default_rng(0))
    2
    """

    values: Sequence[float]

    @classmethod
    def from_list(cls, arguments: Sequence[float]) -> Choice:
        return cls(arguments)

    @property
    def arguments(self) -> list[float]:
        return list(self.values) if np.iterable(self.values) else []

    def draw(self, rng: np.random.Generator) -> float:
        return self.values[int(rng.integers(len(self.values)))]


def _exp(power: float) -> float:
    return math.exp(min(power, 700))
