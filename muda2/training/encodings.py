"""The forms in which each kind of label is encoded on a grid of frames."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from muda2.errors import LabelError, ParameterError
from muda2.labels import KINDS, LabelTable, kind_of
from muda2.labels.performance import pedal_spans, velocities
from muda2.labels.spelling import key_identity
from muda2.labels.time_map import SAME_TIME_S, Times
from muda2.labels.values import (
    beat_positions,
    field_of,
    hz_to_midi,
    meant_ends,
    pitches_in_hz,
    tag_key,
)
from muda2.training.grid import Cells, Grid, Indices
from muda2.training.vocabulary import (
    NO_CLASS,
    check_vocabulary,
    chord_classes,
    chroma_of,
    classes_of,
)

N_NOTES = 128
# f0 points further apart than this many hops have silence between them. A warp makes hops uneven.
MAX_GAP_HOPS = 3
# The hop of a contour with too few points to show its own, and the longest that is believed.
LONE_POINT_S = 0.01
MAX_HOP_S = 0.25


def encoder(namespace: str, form: str | None, vocabulary: Any) -> Callable[..., np.ndarray]:
    """Choose the function that turns a namespace's tables and a `Grid` into frames."""
    has_vocabulary = vocabulary is not None
    forms = _FORMS.get(kind_of(namespace).name, {}) if namespace not in _UNENCODED else {}
    if not forms:
        raise ParameterError(
            f"to_frames has no encoding for {namespace!r}; it has for notes, f0, beats, onsets, "
            "chords, keys, segments and tags"
        )
    fitting = [name for name in forms if (name in _WITH_VOCABULARY) == has_vocabulary]
    if form is not None and form not in list(forms):
        raise ParameterError(f"{namespace!r} has the forms {', '.join(forms)}, not {form!r:.60}")
    if not fitting or form not in (None, *fitting):
        fix = "takes no vocabulary" if has_vocabulary else "needs vocabulary=[...], its classes"
        raise ParameterError(f"{namespace!r}{f' as {form}' if form else ''} {fix}")
    encode = forms[form or fitting[0]]
    return partial(encode, vocabulary=vocabulary) if has_vocabulary else encode


def _mark(grid: Grid, n_columns: int, marks: list[tuple[Cells, Indices]]) -> np.ndarray:
    """Put ones where each (cells, column of each row) says; a negative column is left out."""
    frames = np.zeros((grid.n_frames, n_columns), np.float32)
    for cells, columns in marks:
        columns = columns[cells.rows]
        frames[cells.frames[columns >= 0], columns[columns >= 0]] = 1
    return frames


def _notes_of(table: LabelTable) -> Indices:
    """Round each pitch to a MIDI note, halves going up; -1 where unvoiced or outside 0 to 127."""
    with np.errstate(divide="ignore"):
        notes = np.floor(np.round(hz_to_midi(pitches_in_hz(table)), 9) + 0.5)
    return np.where((notes >= 0) & (notes < N_NOTES), notes, NO_CLASS).astype(np.intp)


def _point_spans(table: LabelTable, duration: float) -> tuple[Times, Times]:
    """Let each f0 point last from halfway to the one before to halfway to the next."""
    starts, ends, contours = table.times.copy(), table.ends.copy(), field_of(table, "index", 0)
    is_point = table.durations < KINDS["f0"].instant_below_s  # A held pitch keeps its own span.
    for contour in set(contours.tolist()):
        if not len(rows := np.flatnonzero(is_point & (contours == contour))):
            continue
        times, point = np.unique(table.times[rows], return_inverse=True)
        gaps = np.diff(times)
        hop = min(float(np.median(gaps)), MAX_HOP_S) if len(gaps) else LONE_POINT_S
        joined, middles = gaps <= MAX_GAP_HOPS * hop, times[:-1] + gaps / 2
        before, after = times - hop / 2, times + hop / 2
        before[1:][joined] = after[:-1][joined] = middles[joined]
        # At either end of the recording, the nearer neighbour may have been cut away.
        if times[0] < hop:
            before[0] = 0
        if times[-1] + hop >= duration:
            after[-1] = max(after[-1], duration)
        starts[rows], ends[rows] = before[point], after[point]
    return starts, ends


def _note_roll(tables: list[LabelTable], grid: Grid) -> np.ndarray:
    roll = _mark(grid, N_NOTES, [(grid.covered(t.times, t.ends), _notes_of(t)) for t in tables])
    return np.maximum(roll, _note_onsets(tables, grid), out=roll)


def _note_onsets(tables: list[LabelTable], grid: Grid) -> np.ndarray:
    marks = [(grid.nearest(t.times), np.where(t.no_attack, NO_CLASS, _notes_of(t))) for t in tables]
    return _mark(grid, N_NOTES, marks)


def _note_offsets(tables: list[LabelTable], grid: Grid) -> np.ndarray:
    grid = grid._replace(duration=grid.duration + 2 * SAME_TIME_S)  # The last may end with it.
    marks = [(grid.nearest(t.ends), np.where(t.no_release, NO_CLASS, _notes_of(t))) for t in tables]
    return _mark(grid, N_NOTES, marks)


def _velocity(tables: list[LabelTable], grid: Grid) -> np.ndarray:
    """Give each attack its velocity; of two in one frame, the higher."""
    frames = np.zeros((grid.n_frames, N_NOTES), np.float32)
    for table in filter(len, tables):
        if (levels := velocities(table)) is None:
            raise LabelError(
                "these notes did not come from MIDI, and an ordinary confidence is no velocity"
            )
        rows, places = grid.nearest(table.times)
        notes = np.where(table.no_attack, NO_CLASS, _notes_of(table))[rows]
        np.maximum.at(frames, (places[notes >= 0], notes[notes >= 0]), levels[rows][notes >= 0])
    return frames


def _pedal(tables: list[LabelTable], grid: Grid) -> np.ndarray:
    frames = np.zeros((grid.n_frames, 1), np.float32)
    for table in tables:
        if (spans := pedal_spans(table, grid.duration)) is None:
            raise LabelError("these notes did not come with MIDI's events, so the pedal is unknown")
        frames[grid.covered(*spans).frames] = 1
    return frames


def _f0_roll(tables: list[LabelTable], grid: Grid) -> np.ndarray:
    marks = [(grid.covered(*_point_spans(t, grid.duration)), _notes_of(t)) for t in tables]
    return _mark(grid, N_NOTES, marks)


def _f0(tables: list[LabelTable], grid: Grid) -> np.ndarray:
    hz = np.zeros(grid.n_frames)
    for table in tables:
        cells = grid.covered(*_point_spans(table, grid.duration))
        np.maximum.at(hz, cells.frames, pitches_in_hz(table)[cells.rows])
    return np.stack([hz, hz > 0], axis=1).astype(np.float32)


def _beats(tables: list[LabelTable], grid: Grid) -> np.ndarray:
    """Mark beats and downbeats; a downbeat is -1 where the beats are not numbered."""
    beats = [(grid.nearest(table.times), beat_positions(table)) for table in tables]
    frames = np.zeros((grid.n_frames, 2), np.float32)
    if any(map(len, tables)) and all(np.isnan(positions).all() for _, positions in beats):
        frames[:, 1] = NO_CLASS
    for cells, positions in beats:
        frames[cells.frames, 0] = 1
        frames[cells.frames[np.isnan(positions[cells.rows])], 1] = NO_CLASS
    for downbeat in (0, 1):  # What one annotation knows prevails over what another does not.
        for cells, positions in beats:
            known = positions[cells.rows] == 1 if downbeat else positions[cells.rows] > 1
            frames[cells.frames[known], 1] = downbeat
    return frames


def _onsets(tables: list[LabelTable], grid: Grid) -> np.ndarray:
    return _mark(grid, 1, [(grid.nearest(t.times), np.zeros(len(t), np.intp)) for t in tables])


def _chroma(tables: list[LabelTable], grid: Grid) -> np.ndarray:
    return _first_wins(tables, grid, chroma_of, np.zeros((grid.n_frames, 12), np.float32))


def _chord_index(tables: list[LabelTable], grid: Grid, vocabulary: Any) -> np.ndarray:
    frames = np.full(grid.n_frames, NO_CLASS, np.int64)
    return _first_wins(tables, grid, lambda labels: chord_classes(labels, vocabulary), frames)


def _first_wins(
    tables: list[LabelTable], grid: Grid, encode: Callable[[Any], np.ndarray], frames: np.ndarray
) -> np.ndarray:
    """Give each frame one value: the first table's, and where rows overlap, the later row's."""
    for table in reversed(tables):
        cells = grid.covered(table.times, meant_ends(table, grid.duration))
        rows = np.full(grid.n_frames, -1)
        np.maximum.at(rows, cells.frames, cells.rows)
        frames[rows >= 0] = encode(table.values)[rows[rows >= 0]]
    return frames


def _classes(tables: list[LabelTable], grid: Grid, vocabulary: Any) -> np.ndarray:
    names, marks = check_vocabulary(vocabulary), []
    for table in tables:
        key = key_identity if table.namespace == "key_mode" else tag_key
        columns, ends = classes_of(table.values, names, key), meant_ends(table, grid.duration)
        marks += [
            (grid.covered(table.times, ends), columns),
            (grid.nearest(table.times), np.where(ends == table.times, columns, NO_CLASS)),
        ]
    return _mark(grid, len(names), marks)


_FORMS: dict[str, dict[str, Callable[..., np.ndarray]]] = {
    "notes": {
        "roll": _note_roll,
        "onsets": _note_onsets,
        "offsets": _note_offsets,
        "velocity": _velocity,
        "pedal": _pedal,
    },
    "f0": {"f0": _f0, "roll": _f0_roll},
    "beats": {"beats": _beats},
    "onsets": {"onsets": _onsets, "classes": _classes},
    "chords": {"chroma": _chroma, "index": _chord_index},
    "tags": {"classes": _classes},
    "segments": {"classes": _classes},
    "context": {"classes": _classes},
}
_WITH_VOCABULARY = ("classes", "index")
# Their values are neither one pitch nor a class.
_UNENCODED = ("pattern_jku", "tempo", "mood_thayer")
