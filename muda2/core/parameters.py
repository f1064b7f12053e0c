"""Declare a deformer's parameters once: for its signature, its checks, its draws and its schemas.

A parameter's `options` give one output each; `draw` turns an option into the value in the state.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from muda2.arguments import is_number
from muda2.core.distributions import Distribution
from muda2.errors import InputError, ParameterError
from muda2.files.assets import bundled_responses, refuse_silence
from muda2.files.audio.reader import audio_files
from muda2.json_schema import ASSET, Schema, first_fault, reference

# What the parameters accept. A list gives one output for each of its items.
Numbers = float | Distribution | Sequence[float | Distribution] | np.ndarray
Names = str | Sequence[str]
Rng = int | np.random.Generator | np.random.RandomState | None

REQUIRED: Any = inspect.Parameter.empty
# Type checkers then let a declaration be assigned to a field of any type, as they let `field()`.
_Untyped: Any = object


@dataclass(frozen=True)
class Parameter(_Untyped):
    """The base of the declarations. One whose default is None may be None."""

    default: Any = REQUIRED
    _: KW_ONLY
    varies: bool = True  # takes a list, for one output each
    in_state: bool = True

    state_key: ClassVar[str | None] = None  # where that is not the parameter's name

    def options(self, given: Any) -> list[Any]:
        """Check and list the options. A ParameterError says what is wrong with them."""
        if given is None and self.default is None:
            return [None]
        is_many = isinstance(given, list | tuple | range) or (
            type(given) is np.ndarray and given.ndim
        )
        options = [self.checked(item) for item in (given if is_many and self.varies else [given])]
        if not options:
            raise ParameterError("is an empty list")
        return options

    def checked(self, option: Any) -> Any:
        raise NotImplementedError

    def draw(self, option: Any, rng: np.random.Generator) -> Any:
        return option

    def value_schema(self) -> Schema:
        """Give the schema of the value in a state."""
        raise NotImplementedError

    def option_schema(self) -> Schema:
        return self.value_schema()

    def state_fields(self, name: str) -> dict[str, Schema]:
        return {name: self._or_null([self.value_schema()])}

    def schema(self) -> Schema:
        """Give the schema of the parameter in a recipe or a history."""
        option = self.option_schema()
        many = {"type": "array", "items": option, "minItems": 1}
        return self._or_null([option, many] if self.varies else [option])

    def _or_null(self, schemas: list[Schema]) -> Schema:
        schemas = [*schemas, {"type": "null"}] if self.default is None else schemas
        return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}


@dataclass(frozen=True)
class Number(Parameter):
    """Declare a parameter of a `Deformer` that takes a number, a list or a distribution.

    Parameters
    ----------
    default
        Any of the three. With None, the parameter may be None.
    low, high
        The range. A draw beyond it is taken back to its edge.
    integer
        Only whole numbers are accepted, and draws are rounded.

    Examples
    --------
    >>> Number(0.5, low=0, high=1).options([0.2, 2])
    Traceback (most recent call last):
    muda2.errors.ParameterError: must lie from 0 to 1, not 2
    """

    low: float = -1e9
    high: float = 1e9
    _: KW_ONLY
    integer: bool = False

    def checked(self, option: Any) -> Any:
        if self.varies and isinstance(option, Distribution):
            values = option.landmarks
        elif is_number(option) and not (self.integer and option != int(option)):
            values = [option]
            option = int(option) if self.integer or isinstance(option, Integral) else float(option)
        else:
            wanted = "a whole number" if self.integer else "a finite number"
            wanted += ", a list or a distribution" if self.varies else ""
            raise ParameterError(f"must be {wanted}, not {option!r:.60}")
        if not all(self.low <= value <= self.high for value in values):
            raise ParameterError(f"must lie from {self.low:g} to {self.high:g}, not {option!r:.60}")
        return option

    def draw(self, option: Any, rng: np.random.Generator) -> Any:
        if not isinstance(option, Distribution):
            return option
        value = min(max(option.draw(rng), self.low), self.high)
        return round(value) if self.integer else float(value)

    def value_schema(self) -> Schema:
        kind = "integer" if self.integer else "number"
        return {"type": kind, "minimum": self.low, "maximum": self.high}

    def option_schema(self) -> Schema:
        if not self.varies:
            return self.value_schema()
        return {"anyOf": [self.value_schema(), reference("distribution")]}


@dataclass(frozen=True)
class Stepped(Number):
    """One of `steps`. A draw from a distribution goes to the nearest."""

    _: KW_ONLY
    steps: Sequence[int] = ()

    @classmethod
    def among(cls, default: Any, steps: Sequence[int]) -> Stepped:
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


class Derived(cached_property[Any]):
    """A variable that is no argument, but is worked out from others; see `derived`."""

    def __init__(self, parameter: Parameter, compute: Callable[[Any], Any]) -> None:
        super().__init__(compute)
        self.parameter = parameter


def derived(parameter: Parameter) -> Callable[[Callable[[Any], Any]], Derived]:
    """Decorate a method whose result is checked and drawn as if given as `parameter`."""
    return partial(Derived, parameter)


def setting(default: Any, low: float, high: float, **options: Any) -> Number:
    """Declare one number that shapes the draws, and so is not itself in the state."""
    return Number(default, low, high, varies=False, in_state=False, **options)


def sample_count(default: int) -> Number:
    return setting(default, 1, 1_000_000, integer=True)


@dataclass(frozen=True)
class Name(Parameter):
    """One of `names`; where it `varies`, also a list of them."""

    names: Iterable[str] = ()

    def checked(self, option: Any) -> Any:
        if not isinstance(option, str) or option not in self.names:
            names = ", ".join(map(repr, self.names))
            raise ParameterError(f"must be one of {names}, not {option!r:.60}")
        return option

    def value_schema(self) -> Schema:
        return {"enum": list(self.names)}


@dataclass(frozen=True)
class Data(Parameter):
    """Plain data that `json_schema` describes: a switch, a text, a list of points."""

    json_schema: Schema = field(default_factory=dict)
    _: KW_ONLY
    varies: bool = False

    def checked(self, option: Any) -> Any:
        option = _listed(option)
        if fault := first_fault(option, self.json_schema):
            raise ParameterError(f"is wrong: {fault}")
        return option

    def value_schema(self) -> Schema:
        return self.json_schema


def switch(default: bool) -> Data:
    return Data(default, {"type": "boolean"})


@dataclass(frozen=True)
class Seed(Parameter):
    """muda's `rng`: an integer gives the same draws on each call; a numpy generator moves on."""

    default: Any = None
    _: KW_ONLY
    varies: bool = False
    in_state: bool = False

    def checked(self, option: Any) -> Any:
        if not isinstance(option, Integral | np.random.RandomState | np.random.Generator):
            raise ParameterError(f"must be an integer or a numpy generator, not {option!r:.60}")
        return option

    def value_schema(self) -> Schema:
        return {"type": "integer"}


@dataclass(frozen=True)
class Files(Parameter):
    """Audio files, for one output each; a folder is one pool to draw from.

    An option is a pool of paths. The deformer's `draw` picks from ``state["file"]`` and leaves an
    `Asset` there.
    """

    _: KW_ONLY
    bundled: bool = False  # also takes the names of the bundled impulse responses
    is_kept: bool = True  # False where `draw` takes the pool out and records its picks elsewhere

    state_key = "file"

    def options(self, given: Any) -> list[Any]:
        if given is None:
            raise ParameterError("is needed: give an audio file, a list of them or a folder")
        return super().options(given)

    def checked(self, option: Any) -> Sequence[Path]:
        if not isinstance(option, str | PathLike) or "\0" in str(option) or not str(option):
            raise ParameterError(f"must name audio files or folders, not {option!r:.60}")
        bundled = bundled_responses() if self.bundled else {}
        if isinstance(option, str) and option in bundled:
            return [bundled[option]]
        path = Path(option).absolute()
        try:
            pool = audio_files(path) if path.is_dir() else [path] if path.is_file() else None
        except OSError as error:
            raise InputError(f"{option!s:.200}: cannot be read: {error.strerror}") from error
        if pool is None:
            names = f", nor one of {', '.join(bundled)}" if bundled else ""
            raise InputError(f"{option}: no such file or folder{names}")
        if not pool:
            raise InputError(f"{option}: this folder holds no audio files")
        if path.is_file():  # No other can be drawn in its place.
            refuse_silence(pool[0])
        return pool

    def state_fields(self, name: str) -> dict[str, Schema]:
        return {"file": ASSET} if self.is_kept else {}

    def option_schema(self) -> Schema:
        return {"type": "string"}


def _listed(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_listed(item) for item in value] if isinstance(value, list | tuple) else value
