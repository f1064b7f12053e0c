"""The protocol of every deformer, and the one step that applies it.

A deformer draws a state, declares the state's effect, and renders it. `transform`, `sample`,
`augment` and `replay` all go through `apply_step`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

from muda2.core.json_values import replace_paths, to_json_value
from muda2.core.recipe import Recipe, is_built_in
from muda2.core.seeding import DrawOptions
from muda2.errors import ParameterError, naming
from muda2.files.assets import remember_assets
from muda2.files.songs import MIXTURE
from muda2.labels import Effect, LabelTable
from muda2.labels.rules import rule_for
from muda2.labels.stems import StemStep, Steps, move_together, move_with_mixture
from muda2.labels.transposition import is_whole
from muda2.model import AudioShape, Entry, Recording, Signal
from muda2.model.stems import scaled

State = dict[str, Any]

_NO_EFFECT = Effect()


class Change(NamedTuple):
    """All that a deformer needs in order to render one step."""

    state: State
    effect: Effect
    shape: AudioShape  # of the output
    may_fuse: bool = False  # with the pitch or time step before it
    stem: str | None = None  # the one stem that it changes, or `MIXTURE`; None for all
    stem_gain: float = 1.0  # what the stems take of a change of the mixture alone

    def moves(self, shape: AudioShape) -> bool:
        """Tell whether audio of this shape changes in time, pitch, rate or channels."""
        return bool(self.effect.time_map or self.effect.shifts_pitch or self.shape != shape)


Signals = Mapping[str, Signal]


class BaseDeformer(Recipe, abstract=True):
    """The protocol. The defaults change nothing."""

    fewest_steps = 1
    on_unknown: str | None = None
    # A replayed state holds a file as the text of its path, and not as an `Asset`.
    takes_paths_as_text: ClassVar[bool] = True
    # Deforming each stem and then summing gives the deformed mixture, so the stems are deformed.
    linear: ClassVar[bool] = False

    def draw_states(
        self, recording: Recording, options: DrawOptions
    ) -> Iterable[tuple[int, State]]:
        """Yield each state with its index; under ``options.one``, only one of them."""
        raise NotImplementedError(f"{type(self).__name__} needs a states method")

    def effect(self, state: State) -> Effect:
        """Declare how the state moves what is heard. The rules then move every label."""
        return _NO_EFFECT

    def checked_effect(self, state: State) -> Effect:
        """Give the `effect` in the form that the rules take."""
        return self.effect(state)

    def shape_after(self, shape: AudioShape, state: State) -> AudioShape:
        """Override where the rate, channels or length change in a way that no time map says."""
        return shape

    def plan_change(self, shape: AudioShape, state: State, may_fuse: bool = False) -> Change:
        """Work out what a state does to audio of this shape."""
        effect = self.checked_effect(state)
        if effect.time_map:
            shape = shape.with_length(effect.time_map.output_length(shape.n_samples, shape.sr))
        return Change(state, effect, self.shape_after(shape, state), may_fuse)

    def deform_signal(self, signal: Signal, change: Change) -> Signal:
        """Give the deformed signal, which need not be rendered yet."""
        return signal if signal.has_samples else Signal(change.shape)

    def deform_signals(self, recording: Recording, signals: Signals, change: Change) -> Signals:
        """Deform those signals of a recording that the step reaches."""
        return {name: self.deform_signal(signal, change) for name, signal in signals.items()}

    def deform_recording(self, recording: Recording, change: Change) -> None:
        """Replace the audio of a new recording, whose labels have been moved already."""
        replace_audio(recording, change, self.deform_signals)

    def reaches_stems(self, shape: AudioShape, change: Change) -> bool:
        """Tell whether the stems are deformed too. Otherwise they stay as clean targets."""
        # A subclass that renders in its own way must say for itself that it is linear.
        speaking = (c for c in type(self).__mro__ if vars(c).keys() & {"linear", "render", "audio"})
        is_linear = vars(next(speaking)).get("linear", False)
        return is_linear or change.moves(shape) or len(change.effect.silenced) > 0

    def music_gain(self, state: State) -> float:
        """Give the gain that a step on the mixture alone gives the music. The stems take it too."""
        return 1.0

    def move_labels(
        self, before: Recording, change: Change, steps: Steps, on_unknown: str | None
    ) -> Sequence[LabelTable]:
        """Compute the labels after the step."""
        effect, stem = change.effect, change.stem
        if not effect.added and not (before.labels and effect.moves_labels):
            return before.labels
        durations = before.shape.duration, change.shape.duration
        if stem is None:
            return move_together(before.labels, before.stems, effect, durations, steps, on_unknown)
        if stem == MIXTURE:
            return move_with_mixture(before.labels, before.stems, effect, durations[0], on_unknown)
        song = before.mixture.shape.duration, before.history.total_shift(stem)[0]
        harmony_remains = partial(before.keeps_harmony_without, stem)
        step = StemStep(stem, effect, *durations, *song, harmony_remains)
        return step.move_labels(before.labels, before.stems, steps.get(stem, 0), on_unknown)

    def describe_step(self, state: State, paths: list[str]) -> tuple[State, State]:
        """Give the arguments and the state as a history holds them, and add to the `paths` read."""
        with naming(type(self).__name__):
            described = to_json_value([self.init_arguments(), state], paths)
        params, state = replace_paths(described, paths)
        return params, state

    @classmethod
    def from_history(cls, params: State) -> Self:
        """Make a deformer that can apply a recorded state."""
        return cls(**params)

    def with_input_length(self, state: State, shape: AudioShape) -> State:
        """Fit a state to the audio that it is applied to, which need not be the recorded one."""
        return state

    def iter_outputs(self, recording: Recording, options: DrawOptions) -> Iterator[Recording]:
        on_unknown = options.on_unknown or self.on_unknown
        for index, state in self.draw_states(recording, options):
            yield apply_step(recording, self, state, on_unknown, f"{recording.seed_path}/{index}")


def apply_step(
    before: Recording,
    deformer: BaseDeformer,
    state: State,
    on_unknown: str | None = None,
    seed_path: str | None = None,
    may_fuse: bool = True,
) -> Recording:
    """Apply one state. Labels go first, so that a refusal comes before any rendering."""
    name, paths = type(deformer).__name__, list[str]()
    params, recorded_state = deformer.describe_step(state, paths)
    change = deformer.plan_change(before.shape, state, may_fuse)
    before.shape.refuse_growth_to(change.shape)
    after, semitones, steps = before.shared(seed_path), None, Steps()
    with naming(name):
        change = _with_reach(change, before, deformer)
        if change.effect.shifts_pitch:
            semitones = change.effect.mean_semitones(before.shape.duration)
            steps = _symbol_steps(before, semitones, recorded_state)
        after.labels = deformer.move_labels(before, change, steps, on_unknown)
    deformer.deform_recording(after, change)
    after.owns_audio = after.mixture is not before.mixture
    reached = after.stems.get(change.stem or min(after.stems, default=""), after.mixture)
    entry = Entry(
        name,
        params,
        recorded_state,
        is_custom=not is_built_in(type(deformer)),
        semitones=semitones,
        steps=steps.get(change.stem, 0),
        on_unknown=None if on_unknown == "error" else on_unknown,
        fused=after.owns_audio and reached.is_fused,
        stem=change.stem,
        stem_gain=None if change.stem_gain == 1 else change.stem_gain,
    )
    after.history = after.history.with_entry(entry, paths)
    remember_assets(paths)
    return after


def replace_audio(
    recording: Recording, change: Change, deform: Callable[[Recording, Signals, Change], Signals]
) -> None:
    """Replace the signals that a change reaches by what `deform` makes of them."""
    reached = {change.stem: recording.signal} if change.stem else recording.signals()
    signals = deform(recording, reached, change)
    if change.stem_gain != 1:
        stems = {name: scaled(y, change.stem_gain) for name, y in recording.stems.items()}
        signals = {**signals, **stems}
    recording.replace_signals(signals)


def _with_reach(change: Change, before: Recording, deformer: BaseDeformer) -> Change:
    """Say which audio a change reaches: all of it, the stem in focus, or the mixture alone."""
    if before.focus == MIXTURE and change.moves(before.shape):
        raise ParameterError(
            "it changes the time, pitch, rate or channels, so the stems would no longer match; "
            "put it outside OnMixture"
        )
    if before.stems and before.focus:
        return change._replace(stem=before.focus)
    if before.stems and not deformer.reaches_stems(before.shape, change):
        return change._replace(stem=MIXTURE, stem_gain=deformer.music_gain(change.state))
    return change


def _symbol_steps(before: Recording, semitones: float, recorded_state: State) -> Steps:
    """Count the whole steps by which symbols move now, so that they follow the total shift.

    Where that takes the recording's tuning, it is put in the state.
    """
    history, stems = before.history, (None, *before.stems)
    has_symbols = any(
        len(table) and rule_for(table.namespace).uses_steps for table in before.labels
    )
    totals = (history.total_shift(None, stem)[0] + semitones for stem in stems)
    if has_symbols and not all(map(is_whole, totals)) and "tuning" not in recorded_state:
        known = history.tuning
        recorded_state["tuning"] = before.tuning.estimate() if known is None else known
    tuning = recorded_state.get("tuning", 0.0)
    return {stem: history.symbol_steps(stem, semitones, tuning) for stem in stems}
