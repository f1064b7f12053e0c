"""The rules of jams' own namespaces.

Published corpora break their schemas, so a value of the wrong type passes through unchanged.
"""

from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Any

from muda2.errors import LabelError
from muda2.labels import spelling
from muda2.labels.retime import Moved
from muda2.labels.rules import PitchChange, register_rule

Values = Sequence[Any]
continuous_rule = partial(register_rule, uses_steps=False)

TAGS = [
    f"tag_{name}"
    for name in (
        *("audioset", "audioset_genre", "audioset_instruments", "cal10k", "cal500", "fma_genre"),
        *("fma_subgenre", "gtzan", "medleydb_instruments", "msd_tagtraum_cd1", "msd_tagtraum_cd2"),
        *("open", "urbansound"),
    )
]
SEGMENTS = [
    f"segment_{name}" for name in ("open", "salami_function", "salami_lower", "salami_upper", "tut")
]


def _is_number(value: Any) -> bool:
    return type(value) in (float, int) or isinstance(value, Real)


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def _scaled(values: Values, factors: list[float]) -> Values:
    return [float(v) * f if _is_number(v) else v for v, f in zip(values, factors, strict=True)]


def _slower_tempo(values: Values, moved: Moved) -> Values:
    return _scaled(values, (1 / moved.stretch).tolist())


@continuous_rule(*TAGS, kind="tags")
@continuous_rule(*SEGMENTS, "multi_segment", kind="segments")
@continuous_rule("beat", "beat_position", kind="beats")
@continuous_rule("onset", kind="onsets")
@continuous_rule("lyrics", kind="lyrics")
@continuous_rule("lyrics_bow", kind="summary")
@continuous_rule("mood_thayer", kind="context")
@continuous_rule("tempo", kind="context", time=_slower_tempo)
def unpitched(values: Values, change: PitchChange) -> Values:
    return values


@register_rule("chord", "chord_harte", kind="chords")
def chords(values: Values, change: PitchChange) -> Values:
    return change.transpose(values)


@register_rule("key_mode", kind="context")
def keys(values: Values, change: PitchChange) -> Values:
    """Each key takes its own best spelling, also where annotators disagree on the key."""
    if change.steps % 12 == 0:
        return values
    return [
        spelling.transposed(
            key, spelling.interval_for_key(key, change.steps) or spelling.Interval(0)
        )
        if isinstance(key, str)
        else key
        for key in values
    ]


@register_rule("chord_roman", "pitch_class", kind="spans")
def tonics(values: Values, change: PitchChange) -> Values:
    moved = change.transpose([_field(value, "tonic") for value in values])
    return [v if t is None else v | {"tonic": t} for v, t in zip(values, moved, strict=True)]


@continuous_rule("pitch_hz", kind="f0")
@continuous_rule("note_hz", kind="notes")
def frequencies(values: Values, change: PitchChange) -> Values:
    return _scaled(values, change.ratios.tolist())


@continuous_rule("pitch_contour", kind="f0")
def contours(values: Values, change: PitchChange) -> Values:
    try:
        points = list(map(dict.copy, values))
        for point, ratio in zip(points, change.ratios.tolist(), strict=True):
            hz = point["frequency"]
            if hz:
                point["frequency"] = hz * ratio
    except (KeyError, TypeError):
        raise LabelError("a contour point has no numeric 'frequency' to shift") from None
    return points


@continuous_rule("note_midi", kind="notes")
def midi_notes(values: Values, change: PitchChange) -> Values:
    shifts = zip(values, change.semitones.tolist(), strict=True)
    return [_plus(value, shift) if _is_number(value) else value for value, shift in shifts]


@continuous_rule("pitch_midi", kind="f0")
def midi_pitches(values: Values, change: PitchChange) -> Values:
    """As for notes, but 0 or less marks an unvoiced frame and stays."""
    return [
        old if _is_number(old) and old <= 0 else new
        for old, new in zip(values, midi_notes(values, change), strict=True)
    ]


def _plus(number: Any, shift: float) -> float:
    """Whole note numbers stay integers under whole shifts, as people index with them."""
    return (
        number + int(shift) if type(number) is int and shift.is_integer() else float(number) + shift
    )


@register_rule("pattern_jku", kind="notes")
def patterns(values: Values, change: PitchChange) -> Values:
    def moved(value: Any, semitones: float, interval: spelling.Interval) -> Any:
        staff_steps = spelling.diatonic_steps(interval.fifths, change.steps)
        shifts = {"midi_pitch": semitones, "morph_pitch": float(staff_steps)}
        new = {k: _plus(value[k], by) for k, by in shifts.items() if _is_number(_field(value, k))}
        return value | new if new else value

    return list(map(moved, values, change.semitones.tolist(), change.intervals))


def _scaper_times(values: Values, moved: Moved) -> Values:
    """An event takes `event_duration` of its file, and lasts `time_stretch` times that."""

    def event(value: Any, time: float, duration: float, stretch: float, skipped: float) -> Any:
        if not isinstance(value, dict):
            return value
        stretch *= value.get("time_stretch") or 1
        new = {"event_time": time}
        if duration > 0:
            new["event_duration"] = duration / stretch
        if _is_number(value.get("source_time")):
            new["source_time"] = value["source_time"] + skipped / stretch
        new = {key: number for key, number in new.items() if key in value}
        return (
            value
            | new
            | ({"time_stretch": stretch} if stretch != 1 or value.get("time_stretch") else {})
        )

    columns = (moved.track.times, moved.track.durations, moved.stretch, moved.placed.skipped)
    return list(map(event, values, *(column.tolist() for column in columns)))


@continuous_rule("scaper", kind="tags", time=_scaper_times)
def scaper_events(values: Values, change: PitchChange) -> Values:
    return [
        value | {"pitch_shift": (value.get("pitch_shift") or 0) + shift}
        if isinstance(value, dict)
        else value
        for value, shift in zip(values, change.semitones.tolist(), strict=True)
    ]
