"""Apply an effect to all the labels of a recording, or refuse where they would stop being true."""

from collections.abc import Sequence
from dataclasses import replace

from muda2.errors import LabelError, ParameterError
from muda2.labels.effect import Effect, MixShare
from muda2.labels.midi_part import MidiPart
from muda2.labels.midi_timing import can_reverse
from muda2.labels.performance import contours_last
from muda2.labels.placement import merge_spans
from muda2.labels.retime import Timeline, retime
from muda2.labels.rules import kind_of, rule_for
from muda2.labels.table import LabelTable
from muda2.labels.transposition import PitchChange, Transposition

ON_UNKNOWN = ("error", "drop", "keep")


def check_on_unknown(on_unknown: object) -> None:
    if on_unknown is not None and on_unknown not in ON_UNKNOWN:
        raise ParameterError(f"on_unknown must be one of {', '.join(ON_UNKNOWN)}")


def apply_effect(
    tables: Sequence[LabelTable],
    effect: Effect,
    source_duration: float,
    duration: float,
    *,
    steps: int = 0,
    on_unknown: str | None = None,
) -> list[LabelTable]:
    """Compute the labels of the output.

    Parameters
    ----------
    source_duration, duration
        The recording's seconds before and after.
    steps
        The whole semitones by which symbols move.
    on_unknown
        "drop" or "keep" a table that has no rule for this effect, in place of refusing it.
    """
    time_map = effect.time_map
    masks = merge_spans([(max(start, 0.0), min(end, duration)) for start, end in effect.silenced])
    padding = time_map.padding if time_map else []
    timeline = Timeline(time_map, merge_spans([*masks, *padding]), source_duration, duration)
    happens = {
        "reversal": time_map and any(passage.is_reversed for passage in time_map.passages),
        "a cut": timeline.cuts,
        "a mask": masks,
        "padding": padding,
    }
    changes = [change for change, does in happens.items() if does]
    transposition = Transposition(effect.semitones, steps, tables)

    output = []
    for table in tables:
        rule = rule_for(table.namespace)
        unruled = [change for change in changes if change in rule.kind.no_rule and len(table)]
        if unruled and not survives(table, f"there is no rule for {unruled[0]}", on_unknown):
            continue
        if table.midi:
            table = _with_midi_after(table, table.midi, effect, "reversal" in changes, on_unknown)
        if effect.shifts_pitch and len(table):
            try:
                if rule.pitch is None:
                    raise LabelError("there is no rule for a pitch change")
                values = rule.pitch(table.values, PitchChange(table, transposition))
                table = table if values is table.values else replace(table, values=values)
            except LabelError as error:
                if not survives(table, str(error), on_unknown):
                    continue
        if time_map or timeline.silence:
            try:
                table = retime(table, rule.kind, timeline, rule.time)
            except LabelError as error:
                if not survives(table, str(error), on_unknown):
                    continue
                table = retime(table, rule.kind, timeline)
        output.append(with_share(table, effect.share) if effect.share else table)
    for table in effect.added:
        unites = "mixing" not in kind_of(table.namespace).no_rule or not len(table)
        if unites or survives(table, "there is no rule for mixing in a second", on_unknown):
            output.append(table)
    return contours_last(output) if effect.added else output


def _with_midi_after(
    table: LabelTable, part: MidiPart, effect: Effect, reverses: bool, on_unknown: str | None
) -> LabelTable:
    """Shift the MIDI events of notes. Where they cannot be kept true, "drop" leaves the notes."""
    if rule_for(table.namespace).is_custom:  # The events could not follow what it does.
        return replace(table, midi=None)
    if reverses and len(table) and not can_reverse(table, part):
        cause = "there is no rule for reversal of their MIDI controllers, bends or other events"
        if not survives(table, cause, on_unknown):
            return replace(table, midi=None)
    return replace(table, midi=part.shifted(effect.semitones)) if effect.shifts_pitch else table


def survives(table: LabelTable, cause: str, on_unknown: str | None) -> bool:
    """Decide about labels that cannot be kept true: True keeps them, and False drops them."""
    if on_unknown not in ("keep", "drop"):
        raise LabelError(
            f"{table.namespace!r} labels cannot be kept true: {cause}; pass on_unknown='drop' "
            "or 'keep' (--on-unknown), or teach muda2 the namespace with register_rule"
        )
    return on_unknown == "keep"


def with_share(table: LabelTable, share: MixShare) -> LabelTable:
    """Mark labels as part of a mix; those from an earlier mix keep their source."""
    weight = table.marks.get("weight", 1) * share.weight
    return table.with_marks(source=table.marks.get("source", share.source), weight=weight)
