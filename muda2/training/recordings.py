"""The recordings of a data set, on disk or in memory, and a window of each.

A window is a start and a length in samples at the recording's own rate.
"""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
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
from muda2.deformers import Crop, Downmix, Resample
from muda2.errors import InputError, ParameterError
from muda2.files.audio.reader import audio_info, is_audio_file
from muda2.files.identity import FileVersion
from muda2.jams_io import from_jams
from muda2.model import AudioShape, LoadOptions, Recording

# Per process. A row takes 100 to 400 bytes, and a recording without any as much as 50 rows.
CACHE_ROWS = 500_000
_ROWS_PER_RECORDING = 50

Original = Source | Recording
Window = tuple[int, int]


def list_originals(corpus: Any) -> list[Original]:
    """List the recordings of a path or a list, in the list's order and as often as it has them."""
    is_one = isinstance(corpus, str | PathLike | jams.JAMS | Source)
    if not is_one and (not isinstance(corpus, Iterable) or isinstance(corpus, set | Mapping)):
        raise ParameterError(f"corpus must be a folder, a manifest or a list, not {corpus!r:.60}")
    entries = [corpus] if is_one else list(corpus)
    if not entries:
        raise InputError("the corpus is an empty list; give it a recording")
    # All at once, so that a folder is searched for JAMS only once.
    files = [absolute(entry) for entry in entries if _is_audio_path(entry)]
    found = {source.audio: source for source in find_sources(files)} if files else {}
    return [original for entry in entries for original in _expand(entry, found)]


def _expand(entry: Any, found: dict[Path, Source]) -> Iterable[Original]:
    if isinstance(entry, Source):
        return [entry]
    if isinstance(entry, jams.JAMS):
        recording = from_jams(entry)
        if not recording.mixture.has_samples:
            raise InputError("a JAMS in the corpus was loaded without audio; load it with its file")
        return [recording]
    if _is_audio_path(entry):
        return [found[absolute(entry)]]
    if _is_path(entry):
        return find_sources(absolute(entry))
    if isinstance(entry, tuple | list) and len(entry) == 2 and all(map(_is_path, entry)):
        labels, audio = map(absolute, sorted(entry, key=is_audio_file))
        if is_audio_file(audio) and not is_audio_file(labels):
            return find_sources(audio, annotations=labels)
    raise ParameterError(
        f"the corpus holds {entry!r:.60}; list paths, (JAMS file, audio file) pairs or loaded JAMS"
    )


def _is_path(entry: Any) -> bool:
    return isinstance(entry, str | PathLike)


def _is_audio_path(entry: Any) -> bool:
    return _is_path(entry) and is_audio_file(entry) and not Path(entry).is_dir()


def name_of(original: Original) -> str:
    if isinstance(original, Source):
        return str(original.audio)
    return original.name or "a loaded JAMS"


def labels_and_shape(original: Original) -> tuple[Recording, AudioShape]:
    """Get all of an original's labels and the shape of all its audio."""
    return _read(original) if isinstance(original, Source) else (original, original.shape)


def load_window(original: Original, window: Window | None, options: LoadOptions) -> Recording:
    """Load a window of an original, converted as `options` say, with a history that replays."""
    labels, shape = labels_and_shape(original)
    if window and window[1] < shape.n_samples:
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
    return Pipeline(steps).first_output(original, draws) if steps else original


def _version(source: Source) -> tuple[Any, ...]:
    """Make a key that changes when a file does. Reading says what is wrong with a missing one."""
    stamps = [FileVersion.of(path) for path in source.paths if path.exists()]
    return source.audio, source.jams, source.label_files, source.tags, source.problem, *stamps


def _n_rows(entry: tuple[Recording, AudioShape]) -> int:
    """Count rows. A recording past the limit takes the whole cache, as it is in memory anyway."""
    return min(CACHE_ROWS, _ROWS_PER_RECORDING + sum(map(len, entry[0].labels)))


@cachetools.cached(cachetools.LRUCache(CACHE_ROWS, _n_rows), _version, threading.Lock())
def _read(source: Source) -> tuple[Recording, AudioShape]:
    labels, info = source.labels(), audio_info(source.audio)
    axes = (info.channels, info.n_samples) if info.channels > 1 else (info.n_samples,)
    return labels, AudioShape(info.sr, axes)
