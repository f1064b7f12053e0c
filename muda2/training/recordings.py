"""The recordings of a data set, on disk or in memory, and a window of each.

A window is a start and a length in samples at the recording's own rate.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import cachetools
import jams

from muda2.core.combinators import Pipeline
from muda2.core.recipe import Recipe
from muda2.core.seeding import DrawOptions
from muda2.corpus.discovery import Source, find_sources
from muda2.corpus.inputs.listing import absolute
from muda2.corpus.inputs.song_pools import SongPools
from muda2.deformers import Crop, Downmix, Resample
from muda2.errors import InputError, ParameterError
from muda2.files.audio.reader import is_audio_file
from muda2.files.identity import FileVersion
from muda2.files.pairing import is_jams_file
from muda2.files.songs import MIXTURE, Song, SongPool
from muda2.files.split_names import split_of_path
from muda2.jams_io import from_jams
from muda2.model import AudioShape, LoadOptions, Recording
from muda2.training.targets import Targets

# Per process. It holds the notes of MAESTRO.
CACHE_BYTES = 2**29
_ROW_BYTES, _OBJECT_BYTES, _RECORDING_BYTES = 56, 100, 10_000

Original = Source | Recording
Window = tuple[int, int]


def list_originals(corpus: Any, **options: Any) -> list[Original]:
    """List the recordings of a path or a list, in the list's order and as often as it has them."""
    is_one = isinstance(corpus, str | PathLike | jams.JAMS | Source)
    if not is_one and (not isinstance(corpus, Iterable) or isinstance(corpus, set | Mapping)):
        raise ParameterError(f"corpus must be a folder, a manifest or a list, not {corpus!r:.60}")
    entries = [corpus] if is_one else list(corpus)
    if not entries:
        raise InputError("the corpus is an empty list; give it a recording")
    if any(options[name] for name in ("labels", "annotations", "tags", "only")):
        if not all(map(_is_path, entries)):
            raise ParameterError("labels, annotations, tags and only need a corpus of paths")
        return _found_together(entries, options)
    find: Callable[..., list[Source]] = partial(find_sources, **options)
    stems = options["stems"]
    # All at once, so that a folder is searched for JAMS only once.
    files = [] if stems else [absolute(entry) for entry in entries if _is_audio_path(entry)]
    found = {source.audio: source for source in find(files)} if files else {}
    return [original for entry in entries for original in _expand(entry, found, find)]


def _found_together(paths: list[Any], options: dict[str, Any]) -> list[Original]:
    """Find all at once, as a table or a condition may leave nothing of one path; keep the order."""
    sources = find_sources(list(dict.fromkeys(map(absolute, paths))), **options)
    by_entry = defaultdict[Path | None, list[Original]](list)
    for source in sources:
        by_entry[source.listed_in or source.audio].append(source)
    return [source for path in paths for source in by_entry[absolute(path)]]


def _expand(
    entry: Any, found: dict[Path, Source], find: Callable[..., list[Source]]
) -> Iterable[Original]:
    if isinstance(entry, Source):
        return [entry]
    if isinstance(entry, jams.JAMS):
        recording = from_jams(entry)
        if not recording.mixture.has_samples:
            raise InputError("a JAMS in the corpus was loaded without audio; load it with its file")
        return [recording]
    if _is_path(entry):
        return [found[path]] if (path := absolute(entry)) in found else find(path)
    if isinstance(entry, tuple | list) and len(entry) == 2 and all(map(_is_path, entry)):
        labels, audio = map(absolute, sorted(entry, key=_may_be_audio))
        if _may_be_audio(audio) and not is_audio_file(labels):
            return find(audio, annotations=labels)
    raise ParameterError(
        f"the corpus holds {entry!r:.60}; list paths, (JAMS file, audio file) pairs or loaded JAMS"
    )


def _is_path(entry: Any) -> bool:
    return isinstance(entry, str | PathLike)


def _may_be_audio(path: Any) -> int:
    """Rank a pair's paths: an audio file, a song's folder, or neither."""
    return 2 if is_audio_file(path) else Path(path).is_dir()


def _is_audio_path(entry: Any) -> bool:
    return _is_path(entry) and is_audio_file(entry) and not Path(entry).is_dir()


def song_pools(recipe: Recipe | None, originals: Sequence[Original]) -> list[SongPool | None]:
    """Give each original that has stems the songs of the data set that it may be remixed with."""
    sources = [o if isinstance(o, Source) else _as_loaded(o) for o in originals]
    songs = [source for source in sources if source and source.song]
    pools = SongPools(recipe, songs, songs)
    return [pools.pool_of(source) if source else None for source in sources]


def _as_loaded(recording: Recording) -> Source | None:
    """Name the files of a loaded song. Others draw on it only if those hold all of it as it is."""
    history = recording.history
    if not recording.stems or not history.source:
        return None
    files, paths = history.source.stems, list(map(Path, history.paths))
    names, wanted = [path.name for path in paths], [file.name for file in files]
    starts = (at for at in range(len(paths)) if names[at : at + len(files)] == wanted)
    if (start := next(starts, None)) is None:
        return None
    stems = defaultdict[str, tuple[Path, ...]](tuple)
    for file, path in zip(files, paths[start:], strict=False):
        stems[file.stem] += (path,)
    jams_file = paths[0] if start and is_jams_file(paths[0]) else None
    is_whole = history.source.step == len(history.entries) and not history.source.load.cuts
    problem = None if is_whole and (jams_file or not recording.labels) else "its files differ"
    first = paths[start]
    song = Song(dict(stems), first.parent, split=split_of_path(first))
    return Source(first, str(first), str(first), jams_file, problem=problem, song=song)


def stem_names(original: Original) -> list[str]:
    song = original.song if isinstance(original, Source) else original
    return [name for name in song.stems if name != MIXTURE] if song else []


def all_stem_names(originals: Iterable[Original]) -> list[str]:
    """List each stem's name once, as the first song that has it spells it."""
    spelled: dict[str, str] = {}
    for original in originals:
        for name in stem_names(original):
            spelled.setdefault(name.casefold(), name)
    return sorted(spelled.values())


def name_of(original: Original) -> str:
    if isinstance(original, Source):
        return str(original.audio)
    return original.name or "a loaded JAMS"


def labels_and_shape(original: Original, targets: Targets | None) -> tuple[Recording, AudioShape]:
    """Get an original's labels, as far as the targets need them, and the shape of all its audio."""
    if isinstance(original, Source):
        return _read(original, targets)
    return original, original.shape


def load_window(
    original: Original, labels: Recording, shape: AudioShape, window: Window, options: LoadOptions
) -> Recording:
    """Load a window of an original, converted as `options` say, with a history that replays."""
    if window[1] < shape.n_samples:
        options = replace(options, offset=window[0] / shape.sr, duration=window[1] / shape.sr)
    if isinstance(original, Source):
        return original.load(options, labels)
    # It may have a history, or a window, already; steps can follow either.
    steps: list[Recipe] = [Crop(options.offset, options.duration)] if options.duration else []
    if options.mono and len(shape.axes) > 1:
        steps.append(Downmix())
    if options.sr not in (None, shape.sr):
        steps.append(Resample(options.sr))
    draws = DrawOptions(0, options.on_unknown)
    return Pipeline(steps).first_output(labels, draws) if steps else labels


def _version(source: Source, targets: Targets | None) -> tuple[Any, ...]:
    """Make a key that changes when a file does. Reading says what is wrong with a missing one."""
    stamps = [FileVersion.of(path) for path in source.paths if path.exists()]
    labels = source.jams, source.label_files, source.tags
    return source.audio, targets, *labels, source.problem, *source.stem_of_each_file(), *stamps


def _size(entry: tuple[Recording, AudioShape]) -> int:
    """Estimate bytes. A recording past the limit takes the whole cache, as it is held anyway."""
    sizes = (
        len(table)
        * (_ROW_BYTES + _OBJECT_BYTES * (table.values.dtype == object or bool(table.midi)))
        for table in entry[0].labels
    )
    return min(CACHE_BYTES, _RECORDING_BYTES + sum(sizes))


@cachetools.cached(cachetools.LRUCache(CACHE_BYTES, _size), _version, threading.Lock())
def _read(source: Source, targets: Targets | None) -> tuple[Recording, AudioShape]:
    return targets.reduce(source.labels()) if targets else source.labels(), source.shape()
