"""`BaseTransformer`: muda's hooks, as an adapter onto the protocol of `core.step`.

The hooks take real jams objects and real samples. Each protocol method here calls its hook if a
user has written one, and otherwise passes on to the next class.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from itertools import count, islice

import numpy as np

from muda2 import jams_io
from muda2.core.json_values import to_json_value
from muda2.core.seeding import DrawOptions
from muda2.core.step import BaseDeformer, Change, Signals, State, replace_audio
from muda2.errors import LabelError, ParameterError, naming
from muda2.files.songs import MIXTURE
from muda2.labels import Effect, LabelTable
from muda2.labels.stems import owner_of
from muda2.model import AudioShape, History, Recording, Signal
from muda2.model.signal import check_audio, refuse_nan
from muda2.plain_json import deep_copy

# `sample` picks among this many states at most, as `states` may never end.
MAX_STATES = 10_000
# How far a hook's audio may miss the length that the effect implies.
LENGTH_SLACK_S = 0.002

_generator: ContextVar[np.random.Generator] = ContextVar("generator")


class BaseTransformer(BaseDeformer, abstract=True):
    """Subclass this to write a deformer as in muda.

    Give `states` and `audio`, and `effect` if anything moves. Keep each argument of ``__init__`` in
    an attribute of the same name, so that histories and recipes can make the deformer again.

    Examples
    --------
    >>> import muda2
    >>> class Rectify(muda2.BaseTransformer):
    ...     def states(self, jam):
    ...         yield {}
    ...     def audio(self, mudabox, state):
    ...         mudabox._audio["y"] = abs(mudabox._audio["y"])
    >>> muda2.augment([0.5, -0.25], 8000, Rectify()).y.tolist()
    [0.5, 0.25]
    """

    def states(self, jam: jams_io.JAMS) -> Iterable[State]:
        """Yield one dict of plain JSON for each output. Every random draw belongs here."""
        has_own_rng = getattr(self, "rng", None) is not None
        options = DrawOptions(None if has_own_rng else self.generator().bytes(16).hex())
        return (state for _, state in super().draw_states(jams_io.from_jams(jam), options))

    def audio(self, mudabox: jams_io.Sandbox, state: State) -> None:
        """Change ``mudabox._audio["y"]``, which is this output's own copy."""
        signal = Signal.from_samples(mudabox._audio["y"], mudabox._audio["sr"])
        signal = self.deform_signal(signal, self.plan_change(signal.shape, state))
        mudabox._audio = {"y": signal.take(), "sr": signal.shape.sr}

    def metadata(self, metadata: jams_io.FileMetadata, state: State) -> None:
        """Change the file's metadata. Its duration follows the audio without help."""

    def _register(
        self, pattern: str, function: Callable[[jams_io.Annotation, State], None]
    ) -> None:
        """After the rules, call ``function(annotation, state)`` where the namespace matches."""
        vars(self).setdefault("_label_hooks", {})[pattern] = function

    def generator(self) -> np.random.Generator:
        """Get, within `states`, the source of draws that follows the run's seed."""
        return _generator.get(None) or np.random.default_rng()

    def draw_states(
        self, recording: Recording, options: DrawOptions
    ) -> Iterable[tuple[int, State]]:
        if type(self).states is BaseTransformer.states:
            return super().draw_states(recording, options)
        states = self._call_states(recording, options)
        if not options.one:
            return states
        listed = list(islice(states, MAX_STATES))
        return listed and [listed[options.pick(recording.seed_path, len(listed))]]

    def n_outputs(self, recording: Recording) -> int:
        if self.most_outputs < math.inf:
            return int(self.most_outputs)
        return sum(1 for _ in islice(self.draw_states(recording, DrawOptions()), MAX_STATES))

    @property
    def most_outputs(self) -> float:
        return super().most_outputs if type(self).states is BaseTransformer.states else math.inf

    def checked_effect(self, state: State) -> Effect:
        if not isinstance(effect := self.effect(state), Effect):
            raise TypeError(f"{type(self).__name__}.effect must return a muda2.Effect")
        if all(isinstance(added, LabelTable) for added in effect.added):
            return effect
        return replace(effect, added=list(map(jams_io.table_from_annotation, effect.added)))

    def reaches_stems(self, shape: AudioShape, change: Change) -> bool:
        # A label hook stands for a move that no effect declares.
        return super().reaches_stems(shape, change) or "_label_hooks" in vars(self)

    def deform_recording(self, recording: Recording, change: Change) -> None:
        cls, before, label_hooks = type(self), recording.shape, vars(self).get("_label_hooks", {})
        if cls.audio is BaseTransformer.audio or not recording.mixture.has_samples:
            super().deform_recording(recording, change)
        else:
            replace_audio(recording, change, self._call_audio_on_each)
        if recording.shape != change.shape:
            self._check_length(recording, change, label_hooks)
        if cls.metadata is not BaseTransformer.metadata:
            metadata = jams_io.build_object(
                "file_metadata", recording.metadata.get("file_metadata", {})
            )
            metadata.duration = before.duration
            self.metadata(metadata, deep_copy(change.state))
            recording.metadata = {
                **recording.metadata,
                "file_metadata": jams_io.fields_of(metadata),
            }
            if not recording.mixture.has_samples and recording.shape == before:
                recording.mixture = Signal(before.with_length(metadata.duration * before.sr))
        for pattern, function in label_hooks.items():
            recording.labels = labels = list(recording.labels)
            for index, table in enumerate(labels):
                if re.match(pattern, table.namespace) and _is_reached(table, recording, change):
                    annotation = jams_io.annotation_from_table(table)
                    function(annotation, deep_copy(change.state))
                    labels[index] = jams_io.table_from_annotation(annotation)

    def _call_states(
        self, recording: Recording, options: DrawOptions
    ) -> Iterator[tuple[int, State]]:
        heard = recording.alone(recording.signal) if recording.focus else recording.shared()
        jam, states = jams_io.to_jams(heard), None
        for index in count():
            token = _generator.set(options.generator(f"{recording.seed_path}/{index}"))
            try:
                states = states or iter(self.states(jam))
                state = next(states)
            except StopIteration:
                return
            finally:
                _generator.reset(token)
            with naming(type(self).__name__):
                if not isinstance(state, dict):
                    raise ParameterError("states must yield dicts")
                state = to_json_value(state)
            yield index, self.with_input_length(state, recording.shape)

    def _call_audio_on_each(
        self, recording: Recording, signals: Signals, change: Change
    ) -> Signals:
        made = {name: self._call_audio(recording, s, change.state) for name, s in signals.items()}
        if change.stem == MIXTURE and made[MIXTURE].shape != signals[MIXTURE].shape:
            raise LabelError(
                f"{type(self).__name__} changed the mixture's rate, channels or length, and not "
                "the stems'; give it linear = True, or an effect()"
            )
        return made

    def _call_audio(self, recording: Recording, signal: Signal, state: State) -> Signal:
        name = f"the audio from {type(self).__name__}"
        mudabox = jams_io.to_sandbox(recording.alone(signal))
        self.audio(mudabox, deep_copy(state))
        y, sr = check_audio(mudabox._audio.get("y"), mudabox._audio.get("sr"), name)
        refuse_nan(y, name)
        recording.history = History.from_json(vars(mudabox), name)
        return Signal.from_samples(y.copy(), sr)  # The hook may keep the array that it gave.

    def _check_length(self, recording: Recording, change: Change, patterns: Iterable[str]) -> None:
        """Refuse audio of another length than the effect's, unless hooks move all the labels."""
        made_s, declared_s = recording.shape.duration, change.shape.duration
        hooks_move_all = patterns and all(
            any(re.match(pattern, table.namespace) for pattern in patterns)
            for table in recording.labels
            if len(table)
        )
        is_as_declared = abs(made_s - declared_s) <= LENGTH_SLACK_S
        if not is_as_declared and (change.effect.time_map or not hooks_move_all):
            raise LabelError(
                f"{type(self).__name__} made {made_s:.3f} s of audio where its effect implies "
                f"{declared_s:.3f} s; return the matching Effect(time_map=...) from effect()"
            )


def _is_reached(table: LabelTable, recording: Recording, change: Change) -> bool:
    """Tell whether a label hook applies. It cannot move the whole song's labels for one stem."""
    owner = owner_of(table, recording.stems) or MIXTURE
    if owner == MIXTURE and change.stem not in (None, MIXTURE) and len(table):
        raise LabelError(
            f"{table.namespace!r} labels describe the whole song, and a deformer's hook would "
            f"change them for the stem {change.stem!r} alone; declare its move with effect()"
        )
    return change.stem in (None, owner)
