"""Labels as arrays with one row for each frame, to train on."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jams
import numpy as np

from muda2.core.by_label import tag_key
from muda2.core.distributions import is_number
from muda2.core.record import stored_record
from muda2.core.recording import refuse_drift
from muda2.errors import InputError, ParameterError
from muda2.labels.change_points import with_held_spans
from muda2.labels.kinds import KINDS
from muda2.labels.rules import rule_for
from muda2.labels.time_map import Times
from muda2.labels.track import Track
from muda2.labels.values import number
from muda2.training.grid import Cells, Grid, Indices, frames_before
from muda2.training.pitches import frequencies, note_numbers, point_spans
from muda2.training.vocabulary import (
    NO_CLASS,
    chord_classes,
    chroma_of,
    classes_of,
    key_identity,
    listed,
)

N_NOTES = 128
MAX_BEATS_IN_BAR = 32
# A day at 100 frames a second, and then some.
MAX_FRAMES = 10_000_000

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
    """The labels of one namespace, frame by frame: float32, shaped (frames, classes).

    Frame i lies at ``i / frame_rate``. A span marks the frames from its start up to, but not at,
    its end; a beat or an onset marks the nearest frame.

    Parameters
    ----------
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
    tracks = [Track.of(annotation) for annotation in _selected(jam, namespace, select)]
    encode = _encoder(namespace, form, vocabulary is not None)
    grid = _grid(jam, frame_rate, n_frames)
    tracks = [with_held_spans(track, rule_for(namespace).kind, grid.duration) for track in tracks]
    return encode(tracks, grid) if vocabulary is None else encode(tracks, grid, vocabulary)


def _selected(jam: jams.JAMS, namespace: str, select: Selection) -> list[jams.Annotation]:
    found = [annotation for annotation in jam.annotations if annotation.namespace == namespace]
    if not found:
        present = ", ".join(dict.fromkeys(a.namespace for a in jam.annotations)) or "none"
        name = (stored_record(jam).get("sources") or [{}])[-1].get("name", "the JAMS")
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


def _grid(jam: jams.JAMS, frame_rate: Any, n_frames: Any) -> Grid:
    if not is_number(frame_rate) or frame_rate <= 0:
        raise ParameterError(f"frame_rate must be more than 0 a second, not {frame_rate!r:.60}")
    audio = stored_record(jam).get("_audio")
    duration = np.shape(audio["y"])[-1] / audio["sr"] if audio else jam.file_metadata.duration
    if audio:
        refuse_drift(jam, duration)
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


def _encoder(namespace: str, form: str | None, has_vocabulary: bool) -> Callable[..., np.ndarray]:
    kind = next((name for name in KINDS if KINDS[name] is rule_for(namespace).kind), "")
    forms = _FORMS.get(kind, {}) if namespace not in _UNENCODED else {}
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
    return forms[form or fitting[0]]


def _marked(grid: Grid, n_columns: int, marks: list[tuple[Cells, Indices]]) -> np.ndarray:
    """Ones where each (cells, column of each row) says; a negative column is left out."""
    frames = np.zeros((grid.n_frames, n_columns), np.float32)
    for cells, columns in marks:
        columns = columns[cells.rows]
        frames[cells.frames[columns >= 0], columns[columns >= 0]] = 1
    return frames


def _notes_of(track: Track) -> Indices:
    return note_numbers(frequencies(track))


def _note_roll(tracks: list[Track], grid: Grid) -> np.ndarray:
    roll = _marked(grid, N_NOTES, [(grid.covered(t.times, t.ends), _notes_of(t)) for t in tracks])
    return np.maximum(roll, _note_onsets(tracks, grid), out=roll)


def _note_onsets(tracks: list[Track], grid: Grid) -> np.ndarray:
    marks = [(grid.nearest(t.times), np.where(t.no_attack, NO_CLASS, _notes_of(t))) for t in tracks]
    return _marked(grid, N_NOTES, marks)


def _f0_roll(tracks: list[Track], grid: Grid) -> np.ndarray:
    marks = [(grid.covered(*point_spans(t, grid.duration)), _notes_of(t)) for t in tracks]
    return _marked(grid, N_NOTES, marks)


def _f0(tracks: list[Track], grid: Grid) -> np.ndarray:
    hz = np.zeros(grid.n_frames)
    for track in tracks:
        cells = grid.covered(*point_spans(track, grid.duration))
        np.maximum.at(hz, cells.frames, frequencies(track)[cells.rows])
    return np.stack([hz, hz > 0], axis=1).astype(np.float32)


def _beats(tracks: list[Track], grid: Grid) -> np.ndarray:
    """Mark beats and downbeats; a downbeat is -1 where the beats are not numbered."""
    beats = [(grid.nearest(track.times), _beat_positions(track)) for track in tracks]
    frames = np.zeros((grid.n_frames, 2), np.float32)
    if any(map(len, tracks)) and all(np.isnan(positions).all() for _, positions in beats):
        frames[:, 1] = NO_CLASS
    for cells, positions in beats:
        frames[cells.frames, 0] = 1
        frames[cells.frames[np.isnan(positions[cells.rows])], 1] = NO_CLASS
    for downbeat in (0, 1):  # What one annotation knows prevails over what another does not.
        for cells, positions in beats:
            known = positions[cells.rows] == 1 if downbeat else positions[cells.rows] > 1
            frames[cells.frames[known], 1] = downbeat
    return frames


def _beat_positions(track: Track) -> Times:
    """Each beat's place in its bar, from 1; NaN where it has none."""
    cells = [value.get("position") if isinstance(value, dict) else value for value in track.values]
    positions = np.array([np.nan if cell is None else number(cell) for cell in cells], float)
    if (odd := positions[(positions % 1 > 0) | (positions > MAX_BEATS_IN_BAR)]).size:
        raise InputError(
            f"the beat value {odd[0]:g} is no place in a bar, so the downbeats cannot be read; "
            "number the beats of each bar from 1, or leave their values null"
        )
    return np.where(positions > 0, positions, np.nan)


def _onsets(tracks: list[Track], grid: Grid) -> np.ndarray:
    return _marked(grid, 1, [(grid.nearest(t.times), np.zeros(len(t), np.intp)) for t in tracks])


def _chroma(tracks: list[Track], grid: Grid) -> np.ndarray:
    return _first_wins(tracks, grid, chroma_of, np.zeros((grid.n_frames, 12), np.float32))


def _chord_index(tracks: list[Track], grid: Grid, vocabulary: Any) -> np.ndarray:
    frames = np.full(grid.n_frames, NO_CLASS, np.int64)
    return _first_wins(tracks, grid, lambda labels: chord_classes(labels, vocabulary), frames)


def _first_wins(
    tracks: list[Track], grid: Grid, encode: Callable[[Any], np.ndarray], frames: np.ndarray
) -> np.ndarray:
    """One value a frame: the first annotation's, and where its rows overlap, the later row's."""
    for track in reversed(tracks):
        cells = grid.covered(track.times, track.ends)
        rows = np.full(grid.n_frames, -1)
        np.maximum.at(rows, cells.frames, cells.rows)
        frames[rows >= 0] = encode(track.values)[rows[rows >= 0]]
    return frames


def _classes(tracks: list[Track], grid: Grid, vocabulary: Any) -> np.ndarray:
    names, marks = listed(vocabulary), []
    for track in tracks:
        key = key_identity if track.namespace == "key_mode" else tag_key
        columns, ends = classes_of(track.values, names, key), _meant_ends(track, grid.duration)
        marks += [
            (grid.covered(track.times, ends), columns),
            (grid.nearest(track.times), np.where(ends == track.times, columns, NO_CLASS)),
        ]
    return _marked(grid, len(names), marks)


def _meant_ends(track: Track, duration: float) -> Times:
    """Where each row ends, given what a duration of 0 means for its kind of label."""
    kind, times, ends = rule_for(track.namespace).kind, track.times, track.ends
    if kind.instant_below_s == math.inf:
        return times
    return np.where((times == 0) & (ends == 0), duration, ends) if kind.whole_track else ends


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
