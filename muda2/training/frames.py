"""Labels as arrays with one row for each frame, to train on."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jams
import numpy as np

from muda2.arguments import is_number
from muda2.errors import InputError, ParameterError
from muda2.files.songs import MIXTURE
from muda2.jams_io.convert import packed_audio, table_from_annotation
from muda2.jams_io.documents import stored_history
from muda2.labels import KINDS, LabelTable, kind_of
from muda2.labels.spelling import key_identity
from muda2.labels.time_map import Times
from muda2.labels.values import (
    beat_positions,
    field_of,
    hz_to_midi,
    meant_ends,
    pitches_in_hz,
    tag_key,
)
from muda2.training.grid import Cells, Grid, Indices, frames_before
from muda2.training.vocabulary import (
    NO_CLASS,
    check_vocabulary,
    chord_classes,
    chroma_of,
    classes_of,
)

N_NOTES = 128
# A day at 100 frames a second, and then some.
MAX_FRAMES = 10_000_000
# f0 points further apart than this many hops have silence between them. A warp makes hops uneven.
MAX_GAP_HOPS = 3
# The hop of a contour with too few points to show its own, and the longest that is believed.
LONE_POINT_S = 0.01
MAX_HOP_S = 0.25

Selection = int | Sequence[int] | Callable[[jams.Annotation], bool] | None


def to_frames(
    jam: jams.JAMS,
    namespace: str,
    *,
    frame_rate: float,
    form: str | None = None,
    vocabulary: Sequence[Any] | str | None = None,
    select: Selection = None,
    n_frames: int | None = None,
) -> np.ndarray:
    """Encode the labels of one namespace frame by frame, as float32 shaped (frames, classes).

    Frame i lies at ``i / frame_rate``. A span marks the frames from its start up to, but not at,
    its end; a beat or an onset marks the nearest frame.

    Parameters
    ----------
    jam, namespace
        A JAMS, and which of its labels.
    frame_rate
        Frames a second: ``sr / hop_length``.
    form
        Notes: "roll" (128 columns) or "onsets" (128; each attack in its nearest frame).
        f0: "f0" (Hz and voicing) or "roll". Beats: "beats" (beat, and downbeat
        or -1 for unknown). Onsets: "onsets"
        (1 column) or "classes". Chords: "chroma" (12) or "index" (int64, shaped (frames,), -1 where
        no class fits). Tags, segments and keys: "classes". The default is the first named, or with
        a vocabulary the one that uses it.
    vocabulary
        The classes, in order; for chords also "majmin" or "sevenths".
    select
        Which of the namespace's annotations: a position, several, or a function that says yes or
        no. By default all are merged. Where only one value fits, the first chord annotation and
        the highest f0 win.
    n_frames
        By default, the number of frames that lie before the end of the recording.

    Examples
    --------
    >>> jam = jams.JAMS(file_metadata={"duration": 1.0})
    >>> jam.annotations.append(chords := jams.Annotation("chord"))
    >>> chords.append(time=0.0, duration=0.5, value="A:min7")
    >>> to_frames(jam, "chord", frame_rate=4, vocabulary=["N", "C:maj", "A:min"]).tolist()
    [2, 2, -1, -1]
    """
    if not isinstance(jam, jams.JAMS):
        raise ParameterError(f"to_frames needs a jams.JAMS, not {type(jam).__name__}")
    name = (stored_history(jam).get("sources") or [{}])[-1].get("name", "the JAMS")
    chosen = select_labels(jam.annotations, namespace, select, name)
    audio = packed_audio(jam)
    duration = audio[0][MIXTURE].shape[-1] / audio[1] if audio else jam.file_metadata.duration
    tables, grid = list(map(table_from_annotation, chosen)), _grid(duration, frame_rate, n_frames)
    return encoder(namespace, form, vocabulary)(tables, grid)


def select_labels(labels: Sequence[Any], namespace: str, select: Selection, name: str) -> list[Any]:
    found = [each for each in labels if each.namespace == namespace]
    if not found:
        present = ", ".join(dict.fromkeys(each.namespace for each in labels)) or "none"
        raise InputError(f"{name} has no {namespace!r:.60} annotation; its namespaces: {present}")
    if select is None:
        return found
    if callable(select):
        if not (chosen := list(filter(select, found))):
            raise ParameterError(f"select turned down every {namespace!r} annotation")
        return chosen
    places: Any = list(select) if isinstance(select, Sequence | np.ndarray) else [select]
    if not places or not all(
        isinstance(p, int | np.integer) and -len(found) <= p < len(found) for p in places
    ):
        raise ParameterError(
            f"select must be a function or positions from 0 to {len(found) - 1} among the "
            f"{namespace!r} annotations, not {select!r:.60}"
        )
    return [found[place] for place in places]


def _grid(duration: Any, frame_rate: Any, n_frames: Any) -> Grid:
    if not is_number(frame_rate) or frame_rate <= 0:
        raise ParameterError(f"frame_rate must be more than 0 a second, not {frame_rate!r:.60}")
    if n_frames is None:
        if not is_number(duration):
            raise InputError(
                "the JAMS has no duration; set file_metadata.duration, or give n_frames"
            )
        n_frames = int(frames_before(np.array(duration), frame_rate))
    if not isinstance(n_frames, int | np.integer) or not 0 <= n_frames <= MAX_FRAMES:
        raise ParameterError(
            f"{n_frames!r:.60} frames: n_frames, or the duration times frame_rate, must be a whole "
            f"number from 0 to {MAX_FRAMES:,}"
        )
    return Grid(
        float(frame_rate), int(n_frames), duration if is_number(duration) else n_frames / frame_rate
    )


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
    "notes": {"roll": _note_roll, "onsets": _note_onsets},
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
