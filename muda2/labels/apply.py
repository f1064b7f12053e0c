"""Apply an effect to every track of a recording, or refuse where labels would stop being true."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from muda2.errors import LabelError
from muda2.labels import tempo_curve
from muda2.labels.change_points import as_change_points, marks_changes, with_held_spans
from muda2.labels.effect import Effect, Share
from muda2.labels.kinds import KINDS
from muda2.labels.placement import merged
from muda2.labels.retime import Timeline, fill_silence, move
from muda2.labels.rules import PitchChange, Rule, rule_for
from muda2.labels.track import Track, marked, marks
from muda2.labels.transposition import Transposition

ON_UNKNOWN = ("error", "drop", "keep")


def apply_effect(
    tracks: Sequence[Track],
    effect: Effect,
    source_duration: float,
    duration: float,
    *,
    steps: int = 0,
    on_unknown: str = "error",
) -> list[Track]:
    """The tracks of the output.

    Parameters
    ----------
    source_duration, duration
        The recording's seconds before and after.
    steps
        The whole semitones by which symbols move.
    on_unknown
        What becomes of a track that has no rule for this effect: one of `ON_UNKNOWN`.
    """
    time_map = effect.time_map
    masks = [(max(start, 0.0), min(end, duration)) for start, end in effect.silenced]
    padding = time_map.padding if time_map else []
    timeline = Timeline(time_map, merged([*masks, *padding]), source_duration, duration)
    happens = {
        "reversal": time_map and any(run.is_reversed for run in time_map.runs),
        "a cut": timeline.cuts,
        "a mask": merged(masks),
        "padding": padding,
    }
    changes = [change for change, does in happens.items() if does]
    transposition = Transposition(steps, tracks)

    def survives(track: Track, cause: str) -> bool:
        if on_unknown == "error":
            raise LabelError(
                f"{track.namespace!r} labels cannot be kept true: {cause}; pass on_unknown='drop' "
                "or 'keep' (--on-unknown), or teach muda2 the namespace with register_rule"
            )
        return on_unknown == "keep"

    output = []
    for track in tracks:
        rule = rule_for(track.namespace)
        unruled = [change for change in changes if change in rule.kind.no_rule]
        if unruled and len(track) and not survives(track, f"there is no rule for {unruled[0]}"):
            continue
        if effect.shifts_pitch and len(track):
            try:
                track = _shifted(rule, PitchChange(track, effect, transposition))
            except LabelError as error:
                if not survives(track, str(error)):
                    continue
        if time_map or timeline.silence:
            try:
                track = _retimed(track, rule, timeline)
            except LabelError as error:
                if not survives(track, str(error)):
                    continue
                track = _retimed(track, replace(rule, time=None), timeline)
        output.append(track)
    if effect.share:
        output = [with_share(track, effect.share) for track in output]
    for track in (added if isinstance(added, Track) else Track.of(added) for added in effect.added):
        unites = "mixing" not in rule_for(track.namespace).kind.no_rule
        if unites or not len(track) or survives(track, "there is no rule for mixing in a second"):
            output.append(track)
    return output


def with_share(track: Track, share: Share) -> Track:
    """The track marked as part of a mix; one from an earlier mix keeps its source."""
    noted = marks(track.header)
    source, weight = noted.get("source", share.source), noted.get("weight", 1) * share.weight
    return replace(track, header=marked(track.header, source=source, weight=weight))


def _shifted(rule: Rule, change: PitchChange) -> Track:
    if rule.pitch is None:
        raise LabelError("there is no rule for a pitch change")
    return _with_values(change.track, rule.pitch(change.track.values, change))


def _retimed(track: Track, rule: Rule, timeline: Timeline) -> Track:
    kind = rule.kind
    at_changes = marks_changes(track, kind)
    moved = move(with_held_spans(track, kind, timeline.source_duration), kind, timeline)
    track = moved.track
    if rule.time and len(track):
        track = _with_values(track, rule.time(track.values, moved))
        if kind is KINDS["context"] and timeline.time_map:
            curve = {tempo_curve.MARK: moved.tempo_curves[1].to_mark()}
            track = replace(track, header=marked(track.header, **curve))
    track = fill_silence(track, kind, timeline)
    return as_change_points(track, kind, timeline) if at_changes else track


def _with_values(track: Track, values: Sequence[Any]) -> Track:
    if values is None or len(values) != len(track):
        raise TypeError(f"the rule for {track.namespace!r} must return one value for each row")
    return track if values is track.values else replace(track, values=values)
