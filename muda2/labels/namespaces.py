"""The rules of jams' own namespaces. A value that a rule cannot read is refused, never skipped."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from muda2.errors import LabelError
from muda2.labels import spelling
from muda2.labels.kinds import KINDS
from muda2.labels.retime import TimeChange
from muda2.labels.rules import RULES, Rule
from muda2.labels.table import Column, as_column
from muda2.labels.transposition import PitchChange
from muda2.labels.values import names_pitch, names_tempo, read_hz, read_midi, read_number, read_text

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


def rule(*namespaces: str, kind: str, time: Any = None, uses_steps: bool = False) -> Callable:
    """Register a built-in rule. It takes columns, and must say `uses_steps` if it moves symbols."""

    def register(pitch: Callable[[Column, PitchChange], Column]) -> Callable:
        RULES.update(dict.fromkeys(namespaces, Rule(KINDS[kind], pitch, time, uses_steps)))
        return pitch

    return register


def _scale(values: Column, factors: Column, read: Callable[[Any], float]) -> Column:
    if values.dtype.kind in "fi":
        return values * factors
    pairs = zip(values.tolist(), factors.tolist(), strict=True)
    return as_column([v if v is None or factor == 1 else read(v) * factor for v, factor in pairs])


def _add(value: Any, semitones: float) -> Any:
    """Shift a MIDI number. Whole ones stay integers under whole shifts, as people index by them."""
    if value is None:
        return None
    note = read_midi(value)
    return note + (int(semitones) if type(note) is int and semitones.is_integer() else semitones)


def _fields(value: Any, *names: str) -> dict[str, Any]:
    if not isinstance(value, dict) or not value.keys() >= set(names):
        raise LabelError(f"the value {value!r:.60} lacks the fields of its namespace")
    return value


def _distinct_texts(values: Column) -> list[str]:
    if values.dtype != object:
        return []
    try:
        return list(map(read_text, dict.fromkeys(values.tolist())))
    except TypeError:  # Objects with a label cannot be hashed.
        return list(map(read_text, values))


def _stretch_tempos(values: Column, change: TimeChange) -> Column:
    return _scale(values, 1 / change.stretch, partial(read_number, unit="bpm"))


def _stretch_text(values: Column, change: TimeChange) -> Column:
    for text in filter(names_tempo, _distinct_texts(values)):
        if not np.allclose(change.stretch, 1, rtol=0, atol=1e-6):
            raise LabelError(f"the text {text!r:.60} states a tempo, as only a tempo label may")
    return values


@rule(*TAGS, kind="tags", time=_stretch_text)
@rule(*SEGMENTS, "multi_segment", kind="segments", time=_stretch_text)
@rule("onset", kind="onsets")
def free_text(values: Column, change: PitchChange) -> Column:
    """Leave text as it is, and refuse any that names a pitch: ``Am`` may also be a word."""
    for text in filter(names_pitch, _distinct_texts(values)):
        if change.steps or np.abs(change.semitones).max() >= 0.5:
            raise LabelError(
                f"the text {text!r:.60} looks like a chord, key or note, and texts do not follow "
                "a pitch shift, as a chord, key_mode or note_midi label would"
            )
    return values


@rule("beat", "beat_position", kind="beats")
@rule("lyrics", kind="lyrics")
@rule("lyrics_bow", kind="summary")
@rule("mood_thayer", kind="context")
@rule("tempo", kind="context", time=_stretch_tempos)
def unpitched(values: Column, change: PitchChange) -> Column:
    return values


@rule("chord", "chord_harte", kind="chords", uses_steps=True)
def chords(values: Column, change: PitchChange) -> Column:
    return as_column(change.transpose(values.tolist()))


@rule("key_mode", kind="context", uses_steps=True)
def keys(values: Column, change: PitchChange) -> Column:
    """Give each key its own best spelling, also where annotators disagree on the key."""
    if change.steps % 12 == 0:
        return values
    intervals = [spelling.interval_for_key(key, change.steps) for key in values]
    known = [interval or spelling.Interval(0) for interval in intervals]
    return as_column(spelling.transpose_all(values.tolist(), known))


@rule("chord_roman", "pitch_class", kind="spans", uses_steps=True)
def tonics(values: Column, change: PitchChange) -> Column:
    old = [_fields(v, "tonic")["tonic"] if type(v) is dict else v for v in values.tolist()]
    pairs = zip(values.tolist(), change.transpose(old), strict=True)
    return as_column([v | {"tonic": tonic} if type(v) is dict else tonic for v, tonic in pairs])


@rule("pitch_hz", kind="f0")
@rule("note_hz", kind="notes")
def frequencies(values: Column, change: PitchChange) -> Column:
    return _scale(values, change.ratios, read_hz)


@rule("pitch_contour", kind="f0")
def contours(values: Column, change: PitchChange) -> Column:
    if values.dtype.names:
        points = values.copy()
        points["frequency"] *= change.ratios
        return points
    old = as_column([_fields(point, "frequency")["frequency"] for point in values.tolist()])
    pairs = zip(values, _scale(old, change.ratios, read_hz).tolist(), strict=True)
    return as_column([point | {"frequency": hz} for point, hz in pairs])


@rule("note_midi", kind="notes")
def midi_notes(values: Column, change: PitchChange) -> Column:
    semitones = change.semitones
    if values.dtype.kind not in "fi":
        return as_column(list(map(_add, values.tolist(), semitones.tolist(), strict=True)))
    stays_whole = values.dtype.kind == "i" and not np.count_nonzero(semitones % 1)
    return values + (semitones.astype(np.int64) if stays_whole else semitones)


@rule("pitch_midi", kind="f0")
def midi_pitches(values: Column, change: PitchChange) -> Column:
    """Shift as notes are shifted, but 0 or less marks an unvoiced frame and stays."""
    numbers = values if values.dtype.kind in "fi" else np.array([read_midi(v or 0) for v in values])
    return np.where(numbers > 0, midi_notes(values, change), values)


@rule("pattern_jku", kind="notes", uses_steps=True)
def patterns(values: Column, change: PitchChange) -> Column:
    def shift(value: Any, semitones: float, interval: spelling.Interval) -> Any:
        staff_steps = spelling.diatonic_steps(interval.fifths, change.steps)
        shifts = {"midi_pitch": semitones, "morph_pitch": float(staff_steps)}
        fields = _fields(value, "midi_pitch")
        return fields | {key: _add(fields[key], by) for key, by in shifts.items() if key in fields}

    return as_column(
        list(map(shift, values, change.semitones.tolist(), change.intervals, strict=True))
    )


def _stretch_events(values: Column, change: TimeChange) -> Column:
    """A scaper event takes `event_duration` of its file, and lasts `time_stretch` times that."""

    def move(event: Any, time: float, duration: float, stretch: float, skipped: float) -> Any:
        stretch *= read_number(_fields(event).get("time_stretch") or 1)
        new = {"event_time": time}
        if duration > 0:
            new["event_duration"] = duration / stretch
        if event.get("source_time") is not None:
            new["source_time"] = read_number(event["source_time"]) + skipped / stretch
        new = {key: seconds for key, seconds in new.items() if key in event}
        if stretch != 1 or event.get("time_stretch"):
            new["time_stretch"] = stretch
        return event | new

    columns = change.table.times, change.table.durations, change.stretch, change.placed.skipped
    return as_column(list(map(move, values, *(column.tolist() for column in columns), strict=True)))


@rule("scaper", kind="tags", time=_stretch_events)
def scaper_events(values: Column, change: PitchChange) -> Column:
    def shift(event: Any, semitones: float) -> Any:
        earlier = read_number(_fields(event).get("pitch_shift") or 0)
        return event | {"pitch_shift": earlier + semitones}

    return as_column(list(map(shift, values, change.semitones.tolist(), strict=True)))
