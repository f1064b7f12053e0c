"""Replace stems by their namesakes from other songs, on the beat and in key if asked to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from muda2 import json_schema as js
from muda2.arguments import Paths
from muda2.core.deformer import Deformer
from muda2.core.parameters import Data, Files, switch
from muda2.core.seeding import DrawOptions
from muda2.core.step import Change, Signals, State
from muda2.deformers.donors import donors_of, files_of, label_assets, read_tables, render_stem
from muda2.deformers.pools import note_once
from muda2.deformers.stems import as_sum_of_stems, matches
from muda2.errors import InputError, LabelError, ParameterError, naming
from muda2.files.assets import Asset, duration_of
from muda2.files.song_layouts import find_songs
from muda2.files.songs import Song, SongPool
from muda2.labels import Effect, LabelTable, TimeMap, kind_of
from muda2.labels.apply import apply_effect
from muda2.labels.beat_matching import BeatGrid, match_beats
from muda2.labels.spelling import semitones_to_key
from muda2.labels.stems import Steps, is_harmony, is_metre, is_pitched, keep_true, owner_of
from muda2.labels.values import meant_ends
from muda2.model import AudioShape, Recording, Signal

_NAMES = {"anyOf": [js.TEXT, js.array(js.TEXT, 1)]}
_LABEL_FILE = js.fields(
    {
        "file": js.fields({"asset": js.TEXT, "hash": js.HASH}),
        "layout": {"type": ["string", "null"]},
        "suffix": js.TEXT,
        "renamed": {"type": "object", "additionalProperties": {"type": ["string", "null"]}},
    },
    optional=["suffix", "renamed"],
)
_REPLACEMENT = js.fields(
    {
        "stem": js.TEXT,
        "song": js.TEXT,
        "files": js.array(js.ASSET, 1),
        "labels": js.array(_LABEL_FILE),
        "pieces": js.array(js.array(js.SECONDS, 4, 4), 1),
        "semitones": js.number(-12, 12),
        "steps": js.integer(-6, 6),
        "in_key": {"type": "boolean"},
    }
)


@dataclass(frozen=True)
class SongFolders(Files):
    """A folder of songs, or a list of folders, as one pool."""

    def options(self, given: Any) -> list[Any]:
        if given is None:
            return [None]
        folders = given if isinstance(given, list | tuple) else [given]
        if not folders or not all(isinstance(f, str | PathLike) and str(f) for f in folders):
            raise ParameterError(f"must name folders of songs, not {given!r:.60}")
        return [SongPool(song for f in folders for song in find_songs(Path(f).absolute()))]


class Remix(Deformer):
    """Replace stems by their namesakes from other songs of the same split, with their labels.

    Each comes from a song of its own drawing, starts at a random place and loops if it is short.

    Parameters
    ----------
    files
        A folder of songs, or a list of folders. By default, the corpus of the run or data set.
    stems
        The names or globs of the stems to replace. By default all but one, which is drawn.
    match
        Warp each onto this song's beats, bar to bar, and transpose a pitched one to its key.
    """

    files: Paths | None = SongFolders(default=None, is_kept=False)
    stems: str | Sequence[str] | None = Data(None, _NAMES)
    match: bool = switch(False)

    linear = True
    drawn = {"replaced": js.array(_REPLACEMENT)}

    def iter_outputs(self, recording: Recording, options: DrawOptions) -> Iterator[Recording]:
        options = replace(options, on_unknown=options.on_unknown or self.on_unknown)
        with naming("Remix"):
            summed = as_sum_of_stems(recording, options)
        return super().iter_outputs(summed, options)

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        pool = state.pop("file") or recording.corpus
        if not recording.mixture.has_samples:
            return state | {"replaced": []}
        with naming("Remix"):
            if pool is None:
                raise ParameterError("outside a run or a data set, it needs a folder as files")
            stems = _choose_stems(recording, state["stems"], rng)
            if state["match"] and not _beat_tables(recording.labels):
                raise LabelError("match=True needs beats, and this song has none")
            ours = _grid(_nearest_first(recording.labels)) if state["match"] else None
            if state["match"] and not ours:  # An excerpt may have too few.
                stems = []
            found = [_replacement(recording, pool, stem, ours, rng) for stem in stems]
            if stems and not any(found):
                wanted = " or ".join(map(repr, stems)) + (" and beats" if ours else "")
                raise InputError(f"no other song of this one's split has the stem {wanted}")
        return state | {"replaced": list(filter(None, found))}

    def deform_signals(self, recording: Recording, signals: Signals, change: Change) -> Signals:
        shape, made = recording.shape, {}
        for each in change.state["replaced"]:
            paths, time_map = [file.path for file in each["files"]], _time_map(each, shape)
            render = partial(render_stem, paths, time_map, each["semitones"], shape)
            made[each["stem"]] = Signal(shape, render)
        return made

    def move_labels(
        self, before: Recording, change: Change, steps: Steps, on_unknown: str | None
    ) -> Sequence[LabelTable]:
        if not (replaced := change.state["replaced"]):
            return before.labels
        names = [each["stem"] for each in replaced]
        pitched = [each for each in replaced if is_pitched(each["stem"])]

        def is_true(table: LabelTable) -> bool:
            if is_harmony(table):
                is_key = table.namespace == "key_mode"
                return all(is_key and each["in_key"] for each in pitched)
            if is_metre(table):
                return bool(change.state["match"])
            return kind_of(table.namespace).name == "segments" and before.sounds_without(*names)

        kept = [table for table in before.labels if owner_of(table, before.stems) not in names]
        what = f"{', '.join(map(repr, names))} now comes from another song"
        labels = keep_true(kept, before.stems, is_true, what, on_unknown)
        for each in replaced:
            length = max(file.n_samples / file.sr for file in each["files"])
            tables = _of_stem(read_tables(each["labels"], length), each["stem"])
            effect = Effect(_time_map(each, before.shape), each["semitones"])
            durations = length, before.shape.duration
            moved = apply_effect(
                tables, effect, *durations, steps=each["steps"], on_unknown=on_unknown
            )
            labels += [table.with_marks(stem=each["stem"], source=each["song"]) for table in moved]
        return labels


def _choose_stems(recording: Recording, names: Any, rng: np.random.Generator) -> list[str]:
    stems = sorted(recording.stems)
    if names is None:
        stems.pop(rng.integers(len(stems)))
        return stems
    names = [names] if isinstance(names, str) else names
    for name in names:
        if not any(matches(stem, name) for stem in stems):
            note_once(f"Remix's {name!r} for songs that have no such stem")
    return [stem for stem in stems if any(matches(stem, name) for name in names)]


def _replacement(
    recording: Recording, pool: SongPool, stem: str, ours: BeatGrid | None, rng: np.random.Generator
) -> State | None:
    """Draw a song to take a stem from. One that cannot be read is passed over, with one note."""
    for song in donors_of(recording, pool, stem, rng):
        try:
            if replacement := _take_from(song, stem, recording, ours, rng.random()):
                return replacement
        except (InputError, LabelError) as error:
            note_once(str(error))
    return None


def _take_from(
    song: Song, stem: str, recording: Recording, ours: BeatGrid | None, start: float
) -> State | None:
    """Plan how a song's stem replaces ours: its files, its time map's pieces and its interval."""
    length, labels = max(map(duration_of, files_of(song, stem))), label_assets(song)
    tables, shape = _nearest_first(read_tables(labels, length), stem), recording.shape
    if ours is None:
        pieces = _looped(round(length * shape.sr), shape, start)
    else:
        theirs = _grid([table.take(table.times <= length) for table in _beat_tables(tables)])
        pieces = match_beats(ours, theirs, shape.duration, start) if theirs else []
    if not pieces:
        return None
    heard = min(piece[0] for piece in pieces), max(piece[1] for piece in pieces)
    steps, semitones, intervals = 0, 0.0, []
    if ours and is_pitched(stem):
        our_keys = _keys(_nearest_first(recording.labels), (0, shape.duration), shape.duration)
        pairs = ((key, target) for key in _keys(tables, heard, length) for target in our_keys)
        intervals = [semitones_to_key(*pair) for pair in pairs]
    if intervals and intervals[0] is not None:
        # This song may have been shifted by a fraction, which its key does not show.
        total, total_steps = recording.history.total_shift(None)
        steps, semitones = intervals[0], intervals[0] + total - total_steps
    place = Path(str(song))
    return {
        "stem": stem,
        # An output's folder has only a number for a name.
        "song": f"{place.parent.name}/{place.name}" if place.name.isdigit() else place.name,
        "files": [Asset.of(path, *heard) for path in files_of(song, stem)],
        "labels": [each for each in labels if _of_stem(read_tables([each], length), stem)],
        "pieces": pieces,
        "semitones": semitones,
        "steps": steps,
        "in_key": set(intervals) == {steps},
    }


def _looped(length: int, shape: AudioShape, start: float) -> list[list[float]]:
    """Fill `shape` with a recording of `length` samples, from the share `start` of its room on."""
    n = shape.n_samples
    offset = int(start * (length - n + 1 if length >= n else length))
    places = range(-offset, n, length)
    spans = [(max(place, 0), min(place + length, n), place) for place in places]
    return (np.array([(a - place, b - place, a, b) for a, b, place in spans]) / shape.sr).tolist()


def _time_map(replacement: State, shape: AudioShape) -> TimeMap:
    return TimeMap(replacement["pieces"], max(shape.duration, replacement["pieces"][-1][-1]))


def _of_stem(tables: Sequence[LabelTable], stem: str) -> list[LabelTable]:
    return [table for table in tables if owner_of(table, [stem])]


def _nearest_first(tables: Sequence[LabelTable], *stems: str) -> list[LabelTable]:
    """Order tables: these stems' own, the whole song's, and then those of other stems."""
    return sorted(tables, key=lambda table: (not owner_of(table, stems), "stem" in table.marks))


def _beat_tables(tables: Sequence[LabelTable]) -> list[LabelTable]:
    return [table for table in tables if kind_of(table.namespace).name == "beats"]


def _grid(tables: Sequence[LabelTable]) -> BeatGrid | None:
    return next(filter(None, map(BeatGrid.of, _beat_tables(tables))), None)


def _keys(tables: Sequence[LabelTable], span: tuple[float, float], duration: float) -> list[Any]:
    """List the keys that are heard in a span, the longest first."""
    for table in (table for table in tables if table.namespace == "key_mode" and len(table)):
        heard = np.minimum(meant_ends(table, duration), span[1]) - np.maximum(table.times, span[0])
        rows = np.argsort(-heard, kind="stable")
        return [table.values[row] for row in rows if heard[row] > 0 and table.values[row] != "N"]
    return []
