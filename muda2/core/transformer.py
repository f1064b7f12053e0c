"""`BaseTransformer`: muda's hooks, plus `effect`. The base of every deformer."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from itertools import count, islice
from typing import Any

import jams
import numpy as np

from muda2.core.recipe import Recipe, is_built_in
from muda2.core.record import Record
from muda2.core.recording import Recording
from muda2.core.seeding import Run
from muda2.core.signal import Extent, Signal, checked_audio, refuse_nan
from muda2.core.snapshot import plain, without_paths
from muda2.core.step import State, step
from muda2.errors import LabelError, ParameterError, naming
from muda2.labels import Effect
from muda2.labels.bulk import copied, replaced
from muda2.labels.track import Track

# `sample` picks among this many states at most, as `states` may never end.
MAX_STATES = 10_000
# How far a custom deformer's audio may miss the length that its effect implies.
LENGTH_SLACK_S = 0.002

_generator: ContextVar[np.random.Generator] = ContextVar("generator")
_NO_EFFECT = Effect()


class BaseTransformer(Recipe, abstract=True):
    """Subclass this to write a deformer.

    Give `states` and `audio`, and `effect` if anything moves. Keep each argument of ``__init__`` in
    an attribute of the same name, so that histories and recipes can make the deformer again.
    """

    on_unknown: Any = None
    _takes_paths_as_text = True  # in a replayed state, where the built-in ones take an `Asset`

    def states(self, jam: jams.JAMS) -> Iterable[State]:
        """Yield one dict of plain JSON for each output. Every random draw belongs here."""
        raise NotImplementedError(f"{type(self).__name__} needs a states method")

    def audio(self, mudabox: jams.Sandbox, state: State) -> None:
        """Change ``mudabox._audio["y"]``, which is this output's own copy."""

    def effect(self, state: State) -> Effect:
        """Declare how the state moves what is heard. The rules then move every label."""
        return _NO_EFFECT

    def metadata(self, metadata: jams.FileMetadata, state: State) -> None:
        """Change the file's metadata. Its duration follows the audio without help."""

    def _register(self, pattern: str, function: Callable[[jams.Annotation, State], None]) -> None:
        """After the rules, call ``function(annotation, state)`` where the namespace matches."""
        vars(self).setdefault("_label_hooks", {})[pattern] = function

    def generator(self) -> np.random.Generator:
        """Within `states`, the source of draws that follows the run's seed."""
        return _generator.get(None) or np.random.default_rng()

    def walk(self, recording: Recording, run: Run) -> Iterator[Recording]:
        for index, state in self._draws(recording, run):
            yield step(recording.at(index), self, state, run.on_unknown or self.on_unknown)

    def n_outputs(self, recording: Recording) -> int:
        return sum(1 for _ in islice(self._draws(recording, Run()), MAX_STATES))

    @classmethod
    def _for_replay(cls, params: dict[str, Any]) -> "BaseTransformer":
        return cls(**params)

    def _arguments(self) -> dict[str, Any]:
        declared = inspect.signature(type(self)).parameters.values()
        named = [p.name for p in declared if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        if missing := [name for name in named if not hasattr(self, name)]:
            raise ParameterError(
                f"{type(self).__name__} must keep its argument as self.{missing[0]}, to be replayed"
            )
        return {name: getattr(self, name) for name in named}

    @property
    def _described(self) -> dict[str, Any]:
        """The deformer as a history records it."""
        described = {"__class__": type(self).__name__, "params": self._recorded_arguments()}
        return described if is_built_in(type(self)) else described | {"custom": True}

    def _recorded_arguments(self) -> dict[str, Any]:
        return without_paths(self._plain(self._arguments()))

    def _recorded(self, state: State) -> State:
        return without_paths(state)

    def _plain(self, value: Any) -> Any:
        with naming(type(self).__name__):
            return plain(value)

    def _refitted(self, state: State, extent: Extent) -> State:
        """A recorded state, made right for the audio that it is now applied to."""
        return state

    def _draws(self, recording: Recording, run: Run) -> Iterable[tuple[int, State]]:
        """Each state with its index, or the one that a sampling run picks."""
        draws = self._hooked_states(recording, run)
        if not run.one:
            return draws
        listed = list(islice(draws, MAX_STATES))
        return listed and [listed[run.pick(recording.place, len(listed))]]

    def _hooked_states(self, recording: Recording, run: Run) -> Iterator[tuple[int, State]]:
        jam, states = replace(recording, owns_signal=False).to_jams(), None
        for index in count():
            token = _generator.set(run.generator(f"{recording.place}/{index}"))
            try:
                states = states or iter(self.states(jam))
                state = next(states)
            except StopIteration:
                return
            finally:
                _generator.reset(token)
            if not isinstance(state, dict):
                raise ParameterError(f"{type(self).__name__}.states must yield dicts")
            yield index, self._refitted(self._plain(state), recording.extent)

    def _extent_after(self, extent: Extent, state: State, effect: Effect) -> Extent:
        if effect.time_map is None:
            return extent
        return extent.with_length(effect.time_map.output_length(extent.n_samples, extent.sr))

    def _sound(
        self, before: Recording, state: State, effect: Effect, extent: Extent, fuse: bool
    ) -> tuple[Signal, Record]:
        """The output's signal, and the record with whatever the `audio` hook packed into it."""
        name = type(self).__name__
        if not before.signal.has_samples:
            return Signal(extent), before.record
        if type(self).audio is BaseTransformer.audio:
            signal, record = before.signal, before.record
        else:
            box = before.box()
            self.audio(box, copied(state))
            y, sr = checked_audio(vars(box).pop("_audio"), f"the audio from {name}")
            refuse_nan(y, f"the audio from {name}")
            # A copy, as the hook may have handed over an array that it keeps.
            signal, record = Signal.of(y.copy(), sr), vars(box)
        is_as_declared = abs(signal.extent.duration - extent.duration) <= LENGTH_SLACK_S
        patterns = vars(self).get("_label_hooks", {})
        moves_all_itself = patterns and all(
            any(re.match(pattern, track.namespace) for pattern in patterns)
            for track in before.tracks
            if len(track)
        )
        if not is_as_declared and (effect.time_map or not moves_all_itself):
            raise LabelError(
                f"{name} made {signal.extent.duration:.3f} s of audio where its effect implies "
                f"{extent.duration:.3f} s; return the matching Effect(time_map=...) from effect()"
            )
        return signal, record

    def _after_hooks(self, before: Recording, after: Recording, state: State) -> Recording:
        """Run the `metadata` hook and the registered label hooks, each on a copy."""
        if type(self).metadata is not BaseTransformer.metadata:
            metadata = copied(after.shell.file_metadata)
            metadata.duration = before.extent.duration
            self.metadata(metadata, copied(state))
            after = replace(after, shell=replaced(after.shell, file_metadata=metadata))
            if not after.signal.has_samples and after.extent == before.extent:
                extent = after.extent.with_length(metadata.duration * after.extent.sr)
                after = replace(after, signal=Signal(extent))
        for pattern, function in vars(self).get("_label_hooks", {}).items():
            tracks = list(after.tracks)
            for index, track in enumerate(tracks):
                if re.match(pattern, track.namespace):
                    function(annotation := track.to_annotation(), copied(state))
                    tracks[index] = Track.of(annotation)
            after = replace(after, tracks=tracks)
        return after
