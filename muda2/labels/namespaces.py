"""The rules of jams' own namespaces. A value that a rule cannot read is refused, never skipped."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from muda2.errors import LabelError
from muda2.labels import spelling
from muda2.labels.retime import Moved
from muda2.labels.rules import PitchChange, register_rule, transposed
from muda2.labels.values import hertz, midi_number, names_pitch, names_tempo, number, text_of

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


def _scaled(values: Values, factors: np.ndarray, read: Callable[[Any], float]) -> Values:
    return [
        value if value is None or factor == 1 else read(value) * factor
        for value, factor in zip(values, factors.tolist(), strict=True)
    ]


def _fields(value: Any, *names: str) -> dict[str, Any]:
    if not isinstance(value, dict) or not value.keys() >= set(names):
        raise LabelError(f"the value {value!r:.60} lacks the fields of its namespace")
    return value


def _tempos(values: Values, moved: Moved) -> Values:
    return _scaled(values, 1 / moved.stretch, partial(number, unit="bpm"))


def _text_in_time(values: Values, moved: Moved) -> Values:
    for text in filter(names_tempo, dict.fromkeys(map(text_of, values))):
        if not np.allclose(moved.stretch, 1, rtol=0, atol=1e-6):
            raise LabelError(
                f"the text {text!r:.60} states a tempo, which only `tempo` labels follow"
            )
    return values


@continuous_rule(*TAGS, kind="tags", time=_text_in_time)
@continuous_rule(*SEGMENTS, "multi_segment", kind="segments", time=_text_in_time)
@continuous_rule("onset", kind="onsets")
def free_text(values: Values, change: PitchChange) -> Values:
    """Text stays as it is, since ``Am`` may be a word; where it seems a pitch, it is refused."""
    for text in filter(names_pitch, dict.fromkeys(map(text_of, values))):
        if change.steps or np.abs(change.semitones).max() >= 0.5:
            raise LabelError(
                f"the text {text!r:.60} looks like a chord, key or note, and texts do not follow "
                "a pitch shift, as a chord, key_mode or note_midi label would"
            )
    return values


@continuous_rule("beat", "beat_position", kind="beats")
@continuous_rule("lyrics", kind="lyrics")
@continuous_rule("lyrics_bow", kind="summary")
@continuous_rule("mood_thayer", kind="context")
@continuous_rule("tempo", kind="context", time=_tempos)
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
    intervals = (spelling.interval_for_key(key, change.steps) for key in values)
    return [
        transposed(k, i or spelling.Interval(0)) for k, i in zip(values, intervals, strict=True)
    ]


@register_rule("chord_roman", "pitch_class", kind="spans")
def tonics(values: Values, change: PitchChange) -> Values:
    moved = change.transpose(
        [_fields(v, "tonic")["tonic"] if type(v) is dict else v for v in values]
    )
    return [v | {"tonic": t} if type(v) is dict else t for v, t in zip(values, moved, strict=True)]


@continuous_rule("pitch_hz", kind="f0")
@continuous_rule("note_hz", kind="notes")
def frequencies(values: Values, change: PitchChange) -> Values:
    return _scaled(values, change.ratios, hertz)


@continuous_rule("pitch_contour", kind="f0")
def contours(values: Values, change: PitchChange) -> Values:
    try:
        points = list(map(dict.copy, values))
        for point, ratio in zip(points, change.ratios.tolist(), strict=True):
            if hz := point["frequency"]:
                point["frequency"] = (hz if type(hz) is float else hertz(hz)) * ratio
    except (KeyError, TypeError):
        raise LabelError("a contour point has no numeric 'frequency' to shift") from None
    return points


@continuous_rule("note_midi", kind="notes")
def midi_notes(values: Values, change: PitchChange) -> Values:
    return list(map(_plus, values, change.semitones.tolist()))


@continuous_rule("pitch_midi", kind="f0")
def midi_pitches(values: Values, change: PitchChange) -> Values:
    """As for notes, but 0 or less marks an unvoiced frame and stays."""
    return [
        old if old is None or midi_number(old) <= 0 else new
        for old, new in zip(values, midi_notes(values, change), strict=True)
    ]


def _plus(value: Any, shift: float) -> Any:
    """Whole note numbers stay integers under whole shifts, as people index with them."""
    if value is None:
        return None
    note = midi_number(value)
    return note + (int(shift) if type(note) is int and shift.is_integer() else shift)


@register_rule("pattern_jku", kind="notes")
def patterns(values: Values, change: PitchChange) -> Values:
    def moved(value: Any, semitones: float, interval: spelling.Interval) -> Any:
        staff_steps = spelling.diatonic_steps(interval.fifths, change.steps)
        shifts = {"midi_pitch": semitones, "morph_pitch": float(staff_steps)}
        fields = _fields(value, "midi_pitch")
        return fields | {k: _plus(fields[k], by) for k, by in shifts.items() if k in fields}

    return list(map(moved, values, change.semitones.tolist(), change.intervals))


def _scaper_times(values: Values, moved: Moved) -> Values:
    """An event takes `event_duration` of its file, and lasts `time_stretch` times that."""

    def event(value: Any, time: float, duration: float, stretch: float, skipped: float) -> Any:
        stretch *= number(_fields(value).get("time_stretch") or 1)
        new = {"event_time": time}
        if duration > 0:
            new["event_duration"] = duration / stretch
        if value.get("source_time") is not None:
            new["source_time"] = number(value["source_time"]) + skipped / stretch
        new = {key: seconds for key, seconds in new.items() if key in value}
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
        _fields(value) | {"pitch_shift": number(value.get("pitch_shift") or 0) + shift}
        for value, shift in zip(values, change.semitones.tolist(), strict=True)
    ]
