"""The protocol of every deformer, and the one step that applies it.

A deformer draws a state, declares the state's effect, and renders it. `transform`, `sample`,
`augment` and `replay` all go through `apply_step`.
"""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, NamedTuple, Self

from muda2.core.json_values import replace_paths, to_json_value
from muda2.core.recipe import Recipe, is_built_in
from muda2.core.seeding import DrawOptions
from muda2.errors import naming
from muda2.files.assets import remember_assets
from muda2.labels import Effect
from muda2.labels.apply import apply_effect
from muda2.labels.rules import rule_for
from muda2.labels.transposition import count_steps, is_whole
from muda2.model import AudioShape, Entry, Recording, Signal

State = dict[str, Any]

_NO_EFFECT = Effect()


class Change(NamedTuple):
    """All that a deformer needs in order to render one step."""

    state: State
    effect: Effect
    shape: AudioShape  # of the output
    may_fuse: bool = False  # with the pitch or time step before it


class BaseDeformer(Recipe, abstract=True):
    """The protocol. The defaults change nothing."""

    fewest_steps = 1
    on_unknown: str | None = None
    # A replayed state holds a file as the text of its path, and not as an `Asset`.
    takes_paths_as_text: ClassVar[bool] = True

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

    def deform_recording(self, recording: Recording, change: Change) -> None:
        """Replace the audio of a new recording, whose labels have been moved already."""
        recording.mixture = self.deform_signal(recording.mixture, change)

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
    after, effect, semitones, steps = before.shared(seed_path), change.effect, None, 0
    if effect.shifts_pitch:
        semitones = effect.mean_semitones(before.shape.duration)
        steps = _symbol_steps(before, semitones, recorded_state)
    if effect.added or (before.labels and effect.moves_labels):
        durations = before.shape.duration, change.shape.duration
        with naming(name):
            after.labels = apply_effect(
                before.labels, effect, *durations, steps=steps, on_unknown=on_unknown
            )
    deformer.deform_recording(after, change)
    after.owns_audio = after.mixture is not before.mixture
    entry = Entry(
        name,
        params,
        recorded_state,
        is_custom=not is_built_in(type(deformer)),
        semitones=semitones,
        steps=steps,
        on_unknown=None if on_unknown == "error" else on_unknown,
        fused=after.owns_audio and after.mixture.is_fused,
    )
    after.history = after.history.with_entry(entry, paths)
    remember_assets(paths)
    return after


def _symbol_steps(before: Recording, semitones: float, recorded_state: State) -> int:
    """Count the whole steps by which symbols move now, so that they follow the total shift.

    Where that takes the recording's tuning, it is put in the state.
    """
    total, steps_so_far = before.history.total_shift
    total += semitones
    has_symbols = any(
        len(table) and rule_for(table.namespace).uses_steps for table in before.labels
    )
    if has_symbols and not is_whole(total) and "tuning" not in recorded_state:
        shifts = (entry.state for entry in before.history.entries if entry.semitones is not None)
        earlier = [state["tuning"] for state in shifts if "tuning" in state]
        recorded_state["tuning"] = earlier[0] if earlier else before.tuning.estimate()
    return count_steps(total, recorded_state.get("tuning", 0.0)) - steps_so_far
