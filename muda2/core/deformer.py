"""`Deformer`: a transformer whose parameters are declared. The base of the built-in ones.

A subclass declares its parameters as class attributes, in the order of its signature, and gives
`render`. `render` and `effect` read the state alone, never the instance, so a history replays
without the original arguments.
"""

import inspect
import math
from collections.abc import Iterable, Iterator, KeysView, ValuesView
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import jams
import numpy as np

from muda2.core.distributions import is_number
from muda2.core.json_schema import COUNT, RATE, Schema
from muda2.core.parameters import Files, Name, Parameter, Seed, sample_count
from muda2.core.record import Record
from muda2.core.recording import Recording
from muda2.core.seeding import Run
from muda2.core.signal import Extent, Signal
from muda2.core.snapshot import plain
from muda2.core.step import State
from muda2.core.transformer import BaseTransformer
from muda2.dsp import Samples
from muda2.errors import LabelError, ParameterError, naming
from muda2.labels import Effect
from muda2.labels.apply import ON_UNKNOWN

EXTENT_FIELDS = {"input_sr": RATE, "input_samples": COUNT}


class Deformer(BaseTransformer, abstract=True):
    """Every combination of the parameters' options is drawn `n_samples` times.

    A subclass may stand a ``cached_property`` in for an inherited parameter: it then leaves the
    signature, and its value is checked and drawn like any other.
    """

    n_samples = sample_count(1)
    rng = Seed()
    on_unknown = Name(None, ON_UNKNOWN, varies=False, in_state=False)

    #: How often each combination is drawn, where that is not `n_samples`.
    repeats: ClassVar[int | None] = None
    #: The schemas of what `draw` adds to the state.
    drawn: ClassVar[dict[str, Schema]] = {}
    #: Puts the input's rate and length in the state, for an effect that depends on them.
    needs_extent: ClassVar[bool] = False

    _takes_paths_as_text = False

    parameters: ClassVar[dict[str, Parameter]]  # those of the signature
    variables: ClassVar[dict[str, Parameter]]  # those that reach the state
    _signature: ClassVar[inspect.Signature]
    __signature__: ClassVar[inspect.Signature | None]  # None under a subclass's own __init__

    def check(self) -> None:
        """Raise a ParameterError where the parameters, each one valid, do not suit each other."""

    def require_order(self, low: str, high: str) -> None:
        """For `check`: the parameter named `low` must not exceed the one named `high`."""
        if getattr(self, low) > getattr(self, high):
            raise ParameterError(f"{low} is above {high}")

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        """Complete a state that holds the parameters' values: add seeds, pick files and offsets."""
        return state

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        """The deformed audio. `y` is read-only, and may be returned as it is."""
        raise NotImplementedError

    def output_extent(self, extent: Extent, state: State) -> Extent:
        """Override where the rate, channels or length change in a way that no time map says."""
        return extent

    def __init_subclass__(cls, abstract: bool = False) -> None:
        super().__init_subclass__(abstract)
        declared: dict[str, Parameter] = {}
        for base in cls.__mro__:
            for name, value in vars(base).items():
                if isinstance(value, Parameter):
                    declared.setdefault(name, value)
        cls.variables = {name: value for name, value in declared.items() if value.in_state}
        cls.parameters = {n: value for n, value in declared.items() if getattr(cls, n) is value}
        # The nearest class that declares parameters says which of them go by position.
        nearest = next(b for b in cls.__mro__ if any(p in cls.parameters for p in vars(b)))
        cls._signature = _signature(cls.parameters, () if nearest is Deformer else vars(nearest))
        cls.__signature__ = cls._signature if cls.__init__ is Deformer.__init__ else None
        # A subclass that overrides one of muda's hooks has that hook called.
        for hook, callers in {
            "states": ("_draws", "n_outputs", "most_outputs"),
            "audio": ("_sound",),
        }.items():
            for caller in callers if hook in vars(cls) else ():
                setattr(cls, caller, getattr(BaseTransformer, caller))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        try:
            given = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            takes = ", ".join(self.parameters)
            raise ParameterError(f"{type(self).__name__}: {error}; it takes {takes}") from None
        given.apply_defaults()
        for name, value in given.arguments.items():
            is_many = isinstance(value, list | Iterator | KeysView | ValuesView)
            setattr(self, name, list(value) if is_many else value)
        try:
            _ = self._options
        except ParameterError as error:
            # muda's order puts n_samples first, where people give a file or a colour.
            if not args or is_number(args[0]) or next(iter(self.parameters)) != "n_samples":
                raise
            meant = list(self.parameters)[1]
            raise ParameterError(f"{error}; name the argument, as in {meant}=...") from None

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.parameters:  # Forget all that was worked out from the old value.
            for derived in list(vars(self)):
                if isinstance(getattr(type(self), derived, None), cached_property):
                    del vars(self)[derived]
        vars(self)[name] = value

    def states(self, jam: jams.JAMS) -> Iterator[State]:
        return (
            state
            for _, state in Deformer._draws(
                self,
                Recording.of(jam),
                Run(self.generator().bytes(16).hex() if self.rng is None else None),
            )
        )

    def audio(self, mudabox: jams.Sandbox, state: State) -> None:
        y, sr = mudabox._audio["y"], mudabox._audio["sr"]
        signal, effect = Signal.of(y, sr), self.effect(state)
        extent = self._extent_after(signal.extent, state, effect)
        mudabox._audio = {
            "y": self._follow(signal, state, effect, extent, False).take(),
            "sr": extent.sr,
        }

    def n_outputs(self, recording: Recording) -> int:
        return self._n_draws

    @property
    def most_outputs(self) -> float:
        return self._n_draws

    @property
    def _n_draws(self) -> int:
        return math.prod(map(len, self._options.values())) * (self.repeats or self.n_samples)

    @cached_property
    def _options(self) -> dict[str, list[Any]]:
        """The checked options of each variable."""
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

    def _draws(self, recording: Recording, run: Run) -> Iterable[tuple[int, State]]:
        total = self._n_draws
        for index in [run.pick(recording.place, total)] if run.one else range(total):
            rng = run.generator(f"{recording.place}/{index}", self.rng)
            stride, state = total, {}
            for name, options in self._options.items():
                stride //= len(options)
                variable, option = self.variables[name], options[index // stride % len(options)]
                state[variable.state_key(name)] = variable.draw(option, rng)
            yield index, self.draw(recording, self._refitted(state, recording.extent), rng)

    def _refitted(self, state: State, extent: Extent) -> State:
        if not self.needs_extent:
            return state
        return state | {"input_sr": extent.sr, "input_samples": extent.n_samples}

    def _extent_after(self, extent: Extent, state: State, effect: Effect) -> Extent:
        return self.output_extent(super()._extent_after(extent, state, effect), state)

    def _sound(
        self, before: Recording, state: State, effect: Effect, extent: Extent, fuse: bool
    ) -> tuple[Signal, Record]:
        return self._follow(before.signal, state, effect, extent, fuse), before.record

    def _follow(
        self, signal: Signal, state: State, effect: Effect, extent: Extent, fuse: bool
    ) -> Signal:
        sr = signal.extent.sr

        def render(y: Samples) -> Samples:
            y = np.asarray(self.render(y, sr, state))
            if y.shape != extent.shape or y.dtype.kind != "f":
                raise LabelError(
                    f"{type(self).__name__}.render gave {y.dtype} {y.shape}, not floats of the "
                    f"shape {extent.shape}; declare a change of length with effect()"
                )
            return y.astype(np.float32, copy=False)

        return Signal(extent).follow(signal, render)

    @classmethod
    def _for_replay(cls, params: dict[str, Any]) -> BaseTransformer:
        if cls.__init__ is not Deformer.__init__:
            return cls(**params)
        deformer = cls.__new__(cls)
        vars(deformer)["_published_arguments"] = params
        return deformer

    @cached_property
    def _published_arguments(self) -> dict[str, Any]:
        arguments = (
            super()._recorded_arguments()
            if self.__signature__ is None
            else self._plain(self._arguments())
        )
        for name, parameter in self.parameters.items():
            if isinstance(parameter, Files) and self.__signature__:
                given = arguments[name]
                names = [Path(path).absolute().name for path in np.atleast_1d(given)]
                arguments[name] = names if isinstance(given, list) else names[0]
        return arguments

    def _recorded_arguments(self) -> dict[str, Any]:
        return self._published_arguments

    def _recorded(self, state: State) -> State:
        return plain(state)


def _signature(parameters: dict[str, Parameter], positional: Iterable[str]) -> inspect.Signature:
    kinds = inspect.Parameter
    listed = [
        kinds(
            name,
            kinds.POSITIONAL_OR_KEYWORD
            if name in positional and not parameter.keyword_only
            else kinds.KEYWORD_ONLY,
            default=parameter.default,
        )
        for name, parameter in parameters.items()
    ]
    return inspect.Signature(sorted(listed, key=lambda parameter: parameter.kind))
