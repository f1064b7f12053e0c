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
from muda2.core.loading import LoadOptions
from muda2.core.recipe import Recipe
from muda2.core.recording import Recording
from muda2.core.seeding import Run
from muda2.core.signal import Extent
from muda2.corpus.discovery import Source, find_sources
from muda2.corpus.inputs.listing import absolute
from muda2.deformers import Crop, Downmix, Resample
from muda2.errors import InputError, ParameterError
from muda2.files.audio_reader import audio_info, is_audio_file

# Per process. A row takes 100 to 400 bytes, and a recording without any as much as 50 rows.
CACHE_ROWS = 500_000
_ROWS_PER_RECORDING = 50

Member = Source | Recording
Window = tuple[int, int]


def members_of(corpus: Any) -> list[Member]:
    """The recordings of a path or a list, in the list's order and as often as it has them."""
    is_one = isinstance(corpus, str | PathLike | jams.JAMS | Source)
    if not is_one and (not isinstance(corpus, Iterable) or isinstance(corpus, set | Mapping)):
        raise ParameterError(f"corpus must be a folder, a manifest or a list, not {corpus!r:.60}")
    entries = [corpus] if is_one else list(corpus)
    if not entries:
        raise InputError("the corpus is an empty list; give it a recording")
    # All at once, so that a folder is searched for JAMS only once.
    files = [absolute(entry) for entry in entries if _is_audio_path(entry)]
    found = {source.audio: source for source in find_sources(files)} if files else {}
    return [member for entry in entries for member in _members(entry, found)]


def _members(entry: Any, found: dict[Path, Source]) -> Iterable[Member]:
    if isinstance(entry, Source):
        return [entry]
    if isinstance(entry, jams.JAMS):
        recording = Recording.of(entry)
        if not recording.signal.has_samples:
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


def name_of(member: Member) -> str:
    if isinstance(member, Source):
        return str(member.audio)
    return member.record["sources"][-1].get("name", "a loaded JAMS")


def outline(member: Member) -> tuple[Recording, Extent]:
    """All of a member's labels and the extent of all its audio."""
    return _read(member) if isinstance(member, Source) else (member, member.extent)


def loaded(member: Member, window: Window | None, options: LoadOptions) -> Recording:
    """A window of a member, converted as `options` say, with a history that replays."""
    labels, extent = outline(member)
    if window and window[1] < extent.n_samples:
        options = replace(options, offset=window[0] / extent.sr, duration=window[1] / extent.sr)
    if isinstance(member, Source):
        return member.load(options, labels)
    # It may have a history, or a window, already; steps can follow either.
    steps: list[Recipe] = [Crop(options.offset, options.duration)] if options.duration else []
    if options.mono and len(extent.shape) > 1:
        steps.append(Downmix())
    if options.sr not in (None, extent.sr):
        steps.append(Resample(options.sr))
    return next(Pipeline(steps).walk(member, Run(0, options.on_unknown))) if steps else member


def _version(source: Source) -> tuple[Any, ...]:
    """Changes when one of the files does. Reading says what is wrong with a missing one."""
    found = [path.stat() for path in source.paths if path.exists()]
    stamps = [(status.st_size, status.st_mtime_ns) for status in found]
    return source.audio, source.jams, source.label_files, source.tags, source.problem, *stamps


def _n_rows(entry: tuple[Recording, Extent]) -> int:
    """One recording past the limit takes the whole cache, as its rows are in memory anyway."""
    return min(CACHE_ROWS, _ROWS_PER_RECORDING + sum(map(len, entry[0].tracks)))


@cachetools.cached(cachetools.LRUCache(CACHE_ROWS, _n_rows), _version, threading.Lock())
def _read(source: Source) -> tuple[Recording, Extent]:
    labels, info = source.labels(), audio_info(source.audio)
    shape = (info.channels, info.n_samples) if info.channels > 1 else (info.n_samples,)
    return labels, Extent(info.sr, shape)
