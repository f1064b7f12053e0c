"""`Deformer`: a deformer whose parameters are declared. It is the base of the built-in ones.

Parameters are class attributes, written as the fields of a dataclass are, so that editors and mypy
see them. The same declarations give the signature, the checks, the draws and the schemas.
"""

import inspect
import math
from collections.abc import Iterable, Iterator, KeysView, ValuesView
from dataclasses import KW_ONLY
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np

from muda2.arguments import is_number
from muda2.core.distributions import Distribution
from muda2.core.json_values import to_json_value
from muda2.core.muda_hooks import BaseTransformer
from muda2.core.parameters import Derived, Files, Name, Parameter, Rng, Seed, sample_count
from muda2.core.seeding import DrawOptions
from muda2.core.step import BaseDeformer, Change, State
from muda2.dsp import Samples
from muda2.errors import LabelError, ParameterError, naming
from muda2.json_schema import COUNT, RATE, Schema
from muda2.labels.apply import ON_UNKNOWN
from muda2.model import AudioShape, Recording, Signal

INPUT_FIELDS = {"input_sr": RATE, "input_samples": COUNT}


@dataclass_transform(eq_default=False, field_specifiers=(Files,))
class DeclaredParameters(BaseDeformer, abstract=True):
    """The protocol, from declared parameters: each combination of options is drawn in turn."""

    n_samples: int
    rng: Rng
    takes_paths_as_text = False

    # How often each combination is drawn, where that is not `n_samples`.
    repeats: ClassVar[int | None] = None
    # The schemas of what `draw` adds to the state.
    drawn: ClassVar[dict[str, Schema]] = {}
    # Puts the input's rate and length in the state, for an effect that depends on them.
    needs_input_length: ClassVar[bool] = False

    parameters: ClassVar[dict[str, Parameter]]  # those of the signature
    variables: ClassVar[dict[str, Parameter]]  # those that reach the state
    _signature: ClassVar[inspect.Signature]
    __signature__: ClassVar[inspect.Signature | None]  # None under a subclass's own __init__

    def check(self) -> None:
        """Raise a ParameterError where the parameters, each one valid, do not suit each other."""

    def require_order(self, low: str, high: str) -> None:
        """For `check`: refuse it if the parameter named `low` exceeds the one named `high`."""
        if getattr(self, low) > getattr(self, high):
            raise ParameterError(f"{low} is above {high}")

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        """Complete a state that holds the parameters' values: add seeds, pick files and offsets."""
        return state

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        """Compute the deformed audio. `y` is read-only, and may be returned as it is."""
        raise NotImplementedError(f"{type(self).__name__} needs a render method")

    def __init_subclass__(cls, abstract: bool = False) -> None:
        super().__init_subclass__(abstract)
        owners: dict[str, type] = {}
        declared: dict[str, Parameter] = {}
        for base in cls.__mro__:
            for name, value in vars(base).items():
                if isinstance(value, Parameter | Derived) and name not in declared:
                    owners[name] = base
                    declared[name] = value.parameter if isinstance(value, Derived) else value
        cls.variables = {name: value for name, value in declared.items() if value.in_state}
        cls.parameters = {n: value for n, value in declared.items() if getattr(cls, n) is value}
        cls._signature = _signature({name: owners[name] for name in cls.parameters})
        cls.__signature__ = cls._signature if cls.__init__ is DeclaredParameters.__init__ else None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        try:
            given = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            takes = ", ".join(self.parameters)
            raise ParameterError(f"{type(self).__name__}: {error}; it takes {takes}") from None
        given.apply_defaults()
        for name, value in given.arguments.items():
            is_many = isinstance(value, list | Iterator | KeysView | ValuesView)
            vars(self)[name] = list(value) if is_many else value
        try:
            _ = self.checked_options
        except ParameterError as error:
            # muda's order puts n_samples first, where people give a file or a colour.
            first, second, *_ = self.parameters
            if not args or is_number(args[0]) or first != "n_samples":
                raise
            raise ParameterError(f"{error}; name the argument, as in {second}=...") from None

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.parameters:  # Forget all that was worked out from the old value.
            for derived in list(vars(self)):
                if isinstance(getattr(type(self), derived, None), cached_property):
                    del vars(self)[derived]
        vars(self)[name] = value

    @cached_property
    def checked_options(self) -> dict[str, list[Any]]:
        """The options of each variable, of which every combination gives an output."""
        options = {}
        with naming(type(self).__name__):
            for name, parameter in (self.parameters | self.variables).items():
                try:
                    options[name] = parameter.options(getattr(self, name))
                except ParameterError as error:
                    raise ParameterError(f"{name} {error}") from None
                if name in self.parameters and not parameter.varies:
                    vars(self)[name] = options[name][0]
            self.check()
        return {name: options[name] for name in self.variables}

    @property
    def most_outputs(self) -> float:
        return self._n_states

    def draw_states(
        self, recording: Recording, options: DrawOptions
    ) -> Iterable[tuple[int, State]]:
        total = self._n_states
        rng: Any = None
        for index in [options.pick(recording.seed_path, total)] if options.one else range(total):
            if self._is_random:  # Making a generator takes longer than a small step.
                rng = options.generator(f"{recording.seed_path}/{index}", self.rng)
            stride, state = total, {}
            for name, choices in self.checked_options.items():
                stride //= len(choices)
                variable, option = self.variables[name], choices[index // stride % len(choices)]
                state[variable.state_key or name] = variable.draw(option, rng)
            yield index, self.draw(recording, self.with_input_length(state, recording.shape), rng)

    def with_input_length(self, state: State, shape: AudioShape) -> State:
        if not self.needs_input_length:
            return state
        return state | {"input_sr": shape.sr, "input_samples": shape.n_samples}

    def deform_signal(self, signal: Signal, change: Change) -> Signal:
        sr = signal.shape.sr

        def render(y: Samples) -> Samples:
            y = np.asarray(self.render(y, sr, change.state))
            if y.shape != change.shape.axes or y.dtype.kind != "f":
                raise LabelError(
                    f"{type(self).__name__}.render gave {y.dtype} {y.shape}, not floats of the "
                    f"shape {change.shape.axes}; declare a change of length with effect()"
                )
            return y

        return Signal(change.shape, render, signal)

    def describe_step(self, state: State, paths: list[str]) -> tuple[State, State]:
        has_own_init = self.__signature__ is None
        params = super().describe_step({}, paths)[0] if has_own_init else self._recorded_arguments
        return params, to_json_value(state, paths)

    @classmethod
    def from_history(cls, params: State) -> Self:
        """Skip ``__init__``: `render` and `effect` read the state alone, so no file is needed."""
        if cls.__signature__ is None:
            return cls(**params)
        deformer = cls.__new__(cls)
        vars(deformer)["_recorded_arguments"] = params
        return deformer

    @cached_property
    def _recorded_arguments(self) -> State:
        arguments = to_json_value(self.init_arguments())
        for name, parameter in self.parameters.items():
            if isinstance(parameter, Files) and (given := arguments[name]) is not None:
                names = [Path(path).absolute().name for path in np.atleast_1d(given)]
                arguments[name] = names if isinstance(given, list) else names[0]
        return arguments

    @cached_property
    def _n_states(self) -> int:
        return math.prod(map(len, self.checked_options.values())) * (self.repeats or self.n_samples)

    @cached_property
    def _is_random(self) -> bool:
        options = (option for choices in self.checked_options.values() for option in choices)
        has_own_draw = type(self).draw is not DeclaredParameters.draw
        return (
            has_own_draw
            or self.rng is not None
            or any(isinstance(o, Distribution) for o in options)
        )


def _signature(owners: dict[str, type]) -> inspect.Signature:
    """Build a signature from the class that declares each parameter, the nearest first.

    Only those of the nearest class go by position, up to its ``_: KW_ONLY``.
    """
    listed = []
    for name, owner in owners.items():
        annotations = inspect.get_annotations(owner)
        names = list(annotations)
        is_named = "_" in names and name in names[names.index("_") :]
        by_position = owner is next(iter(owners.values())) and not is_named
        kind = (
            inspect.Parameter.POSITIONAL_OR_KEYWORD
            if by_position
            else inspect.Parameter.KEYWORD_ONLY
        )
        annotation = annotations.get(name, inspect.Parameter.empty)
        default = vars(owner)[name].default
        listed.append(inspect.Parameter(name, kind, default=default, annotation=annotation))
    return inspect.Signature(sorted(listed, key=lambda parameter: parameter.kind))


class Deformer(BaseTransformer, DeclaredParameters, abstract=True):
    """Subclass this to write a deformer with declared parameters.

    Give `render`, and `effect` if anything moves. Both must read the state alone, never the
    instance, so that a history replays without the original arguments.

    Parameters
    ----------
    n_samples
        How often each combination of the parameters' lists is drawn.
    rng
        Its own seed. An integer gives the same draws on each call; a numpy generator moves on.
    on_unknown
        "drop" or "keep" the annotations that have no rule for its effect, instead of refusing.

    Examples
    --------
    >>> import muda2
    >>> class Offset(muda2.Deformer):
    ...     level: muda2.Numbers = muda2.Number(0.1, low=-1, high=1)
    ...     def render(self, y, sr, state):
    ...         return y + state["level"]
    >>> muda2.augment([0.0, 0.25], 8000, Offset(level=0.5)).y.tolist()
    [0.5, 0.75]
    """

    _: KW_ONLY
    n_samples: int = sample_count(1)
    rng: Rng = Seed()
    on_unknown: str | None = Name(None, ON_UNKNOWN, varies=False, in_state=False)
