"""The songs that `Remix` takes stems from: which may be drawn, and their labels and audio."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from muda2 import jams_io
from muda2.deformers.pools import note_once
from muda2.dsp import Samples
from muda2.dsp.gain import fade
from muda2.errors import InputError, LabelError
from muda2.files.assets import Asset, duration_of, read_asset
from muda2.files.identity import same_samples
from muda2.files.label_files import read_labels
from muda2.files.songs import Song, SongPool, with_renamed_stems
from muda2.files.split_names import TRAIN, split_of_path
from muda2.labels import Effect, LabelTable, TimeMap
from muda2.labels.stems import namesake
from muda2.labels.table import last_end
from muda2.labels.time_map import Passage
from muda2.model import AudioShape, Recording, Signal
from muda2.model.audio_loading import read_source
from muda2.model.matching import refuse_other_length, refuse_overrun
from muda2.model.warp import warp_signal

# At a jump, so that it does not click.
FADE_S = 0.002
_FOR_TRAINING = ("", TRAIN)


def donors_of(
    recording: Recording, pool: SongPool, stem: str, rng: np.random.Generator
) -> Iterator[Song]:
    """Yield in random order the other songs of the recording's split that have the stem."""
    paths = recording.history.paths
    own = (recording.corpus and recording.corpus.find(paths)) or pool.find(paths)
    split = (own and own.split) or next(
        filter(None, map(split_of_path, _source_paths(recording))), ""
    )
    for index in rng.permutation(len(pool.songs)):
        song = pool.songs[index]
        # The run may know more of it: its split, its labels, and other names for its stems.
        song = (recording.corpus and recording.corpus.find(song.audio_paths)) or song
        if song.problem:
            note_once(song.problem)
            continue
        is_of_split = _may_mix(song.split, split, pool) and (not own or song.fold in (own.fold, ""))
        is_akin = own and (song is own or (own.group and song.group == own.group))
        if not (files_of(song, stem) and is_of_split) or is_akin:
            continue
        try:
            if not (_is_copy(song, recording) or _shares_source(song, recording)):
                _refuse_other_labels(song)
                yield song
        except (InputError, LabelError) as error:
            note_once(str(error))


def _may_mix(theirs: str, ours: str, pool: SongPool) -> bool:
    """Tell whether a song of the split `theirs` may be heard in one of `ours`; "" is unknown.

    An unknown split is taken for training, unless the user gave a pool of one split alone.
    """
    if theirs == ours or (theirs in _FOR_TRAINING and ours in _FOR_TRAINING):
        return True
    return "" in (theirs, ours) and pool.splits == {theirs}


def files_of(song: Song, stem: str) -> Sequence[Path]:
    """List the files of a song's stem of this name, if it has one."""
    return song.stems.get(namesake(stem, song.stems) or stem, ())


def _source_paths(recording: Recording) -> Iterator[Path]:
    names = {file.name for source in recording.history.sources for file in source.stems}
    return (path for path in map(Path, recording.history.paths) if path.name in names)


def _is_copy(song: Song, recording: Recording) -> bool:
    """Tell whether a song has a stem that sounds and that the recording was made from."""
    for source in recording.history.sources:
        window = source.load.window(source.sr, source.n_samples, source.name)
        for file in source.stems:
            for path in files_of(song, file.stem):
                if round(duration_of(path) * source.sr) == file.n_samples:
                    y, found = read_source(path, *window)
                    if y.any():  # One stem that sounds decides.
                        if same_samples(file, found):
                            return True
                        break
    return False


def _shares_source(song: Song, recording: Recording) -> bool:
    """Tell by its history whether a song is an output of what the recording began as."""
    if not (song.jams and recording.history.sources):
        return False
    history, ours = _jams(song.jams, Asset.of(song.jams).hash).history, recording.history.sources[0]
    if not (history.entries and history.sources):
        return False
    theirs = history.sources[0]
    # A window has a hash of its own, so the name and the length of the whole count too.
    is_alike = ours.name and (ours.name, ours.n_samples) == (theirs.name, theirs.n_samples)
    return bool(is_alike) or ours.hash == theirs.hash


def _refuse_other_labels(song: Song) -> None:
    """Refuse a song whose labels are clearly another recording's, as loading it would."""
    if not (song.jams or song.label_files):
        return
    length = max(map(duration_of, song.audio_paths))
    for each in label_assets(song):
        file = each["file"]
        if each["layout"] is None:
            refuse_other_length(_jams(file.path, file.hash), length, song)
        else:
            refuse_overrun(last_end(read_tables([each], length)), length, file.path)


def label_assets(song: Song) -> list[dict[str, Any]]:
    """Identify the files of a song's labels, for a state."""
    files = [
        {"file": Asset.of_label_file(f.path), "layout": f.layout, "suffix": f.suffix}
        for f in song.label_files
    ]
    renamed = {"renamed": dict(song.renamed)} if song.renamed else {}
    jams = [{"file": Asset.of(song.jams), "layout": None, **renamed}] if song.jams else []
    return [*jams, *files]


def read_tables(files: Sequence[dict[str, Any]], duration: float) -> list[LabelTable]:
    """Read the labels that `label_assets` identifies."""
    tables = []
    for each in files:
        file, suffix = each["file"], each.get("suffix")
        read = _tables(file.path, file.hash, each["layout"], suffix, duration)
        tables += with_renamed_stems(read, each.get("renamed", {}))
    return tables


@lru_cache(maxsize=256)
def _jams(path: Path, content_hash: str) -> Recording:
    return jams_io.load_labels(path)


@lru_cache(maxsize=256)
def _tables(
    path: Path, content_hash: str, layout: str | None, suffix: str | None, duration: float
) -> Sequence[LabelTable]:
    if layout is None:
        return _jams(path, content_hash).labels
    return read_labels(path, layout, suffix=suffix, duration=duration, warn=False)


def render_stem(
    paths: Sequence[Path], time_map: TimeMap, semitones: float, shape: AudioShape
) -> Samples:
    """Sum the files, and play them as the map says. Only what is heard is decoded."""
    out, sr = np.zeros(shape.axes, np.float32), shape.sr
    for passage in time_map.passages:
        first, last = (min(round(time * sr), shape.n_samples) for time in passage.output[[0, -1]])
        start, stop = (round(time * sr) for time in passage.source[[0, -1]])
        if first < last and start < stop:
            window = Signal.from_samples(
                _read_sum(paths, start, shape.with_length(stop - start)), sr
            )
            effect = Effect(
                _from_zero(passage, (stop - start) / sr, (last - first) / sr), semitones
            )
            y = warp_signal(window, shape.with_length(last - first), effect, "vocoder", False).y
            n_fade = round(FADE_S * sr)
            out[..., first:last] = fade(y, n_fade * (first > 0), n_fade * (last < shape.n_samples))
    return out


def _from_zero(passage: Passage, source_s: float, output_s: float) -> TimeMap:
    """Move a passage to start at 0 and to end at these whole samples."""
    source, output = passage.source - passage.source[0], passage.output - passage.output[0]
    return TimeMap.warp([*source[:-1], source_s], [*output[:-1], output_s])


def _read_sum(paths: Sequence[Path], start: int, shape: AudioShape) -> Samples:
    total = np.zeros(shape.axes, np.float32)
    for path in paths:
        n = min(shape.n_samples, round(duration_of(path) * shape.sr) - start)
        if n > 0:
            total[..., :n] += read_asset(path, shape.sr, start, n, channels=shape.channels)
    return total
