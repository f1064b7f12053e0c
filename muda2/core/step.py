"""The one step: `transform`, `sample` and `replay` all apply a deformer's state through it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from muda2.core.record import refuse_too_many_steps
from muda2.core.recording import Recording
from muda2.core.signal import refuse_too_long
from muda2.core.warp import Warp
from muda2.errors import naming
from muda2.labels import Effect
from muda2.labels.apply import apply_effect
from muda2.labels.bulk import replaced
from muda2.labels.rules import rule_for
from muda2.labels.transposition import is_whole, step_count

if TYPE_CHECKING:
    from muda2.core.transformer import BaseTransformer

State = dict[str, Any]


def step(
    before: Recording,
    deformer: "BaseTransformer",
    state: State,
    on_unknown: str | None = None,
    fuse: bool = True,
) -> Recording:
    """Apply one state. Labels go first, so that a refusal comes before any rendering."""
    entry: dict[str, Any] = {"transformer": deformer._described, "state": deformer._recorded(state)}
    effect = deformer.effect(state)
    if not isinstance(effect, Effect):
        raise TypeError(f"{type(deformer).__name__}.effect must return a muda2.Effect")
    extent = deformer._extent_after(before.extent, state, effect)
    refuse_too_long(extent, before.extent)
    refuse_too_many_steps(len(before.history) + 1)
    tracks, shell, steps = before.tracks, before.shell, 0
    if effect.shifts_pitch:
        semitones = effect.mean_semitones(before.extent.duration)
        steps = _symbol_steps(before, semitones, entry["state"])
        entry["pitch"] = {"semitones": semitones, "steps": steps}
    if on_unknown in ("drop", "keep"):
        entry["on_unknown"] = on_unknown
    if effect.moves_labels:
        durations = before.extent.duration, extent.duration
        with naming(type(deformer).__name__):
            tracks = apply_effect(
                tracks, effect, *durations, steps=steps, on_unknown=on_unknown or "error"
            )
    signal, record = deformer._sound(before, state, effect, extent, fuse)
    if (
        isinstance(signal, Warp)
        and signal is not before.signal
        and signal.base is not before.signal
    ):
        entry["fused"] = True
    record = {key: value for key, value in record.items() if key != "output"}
    record["history"] = [*before.history, entry]
    owns_signal = signal is not before.signal
    after = Recording(shell, tracks, record, signal, before.origin, before.place, owns_signal)
    after = deformer._after_hooks(before, after, state)
    if after.extent != before.extent:
        metadata = replaced(after.shell.file_metadata, duration=after.extent.duration)
        after = replace(after, shell=replaced(after.shell, file_metadata=metadata))
    return after


def _symbol_steps(before: Recording, semitones: float, recorded_state: State) -> int:
    """The whole steps by which symbols move now, so that they follow the chain's total shift."""
    total, steps_so_far = before.pitch_so_far
    total += semitones
    has_symbols = any(
        len(track) and rule_for(track.namespace).uses_steps for track in before.tracks
    )
    if has_symbols and not is_whole(total) and "tuning" not in recorded_state:
        earlier = [
            e["state"]["tuning"] for e in before.history if "pitch" in e and "tuning" in e["state"]
        ]
        recorded_state["tuning"] = earlier[0] if earlier else before.origin.tuning
    return step_count(total, recorded_state.get("tuning", 0.0)) - steps_so_far
