"""Work out where in a history the given source stands, so that no step is applied twice."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from muda2.dsp.identity import probe
from muda2.errors import InputError, ReplayError
from muda2.files.audio.old_reading import old_reading
from muda2.files.songs import MIXTURE, Song
from muda2.files.stem_streams import is_stem_file
from muda2.from_muda import stated_duration
from muda2.jams_io import load_labels
from muda2.model import LoadOptions, Recording, SourceInfo
from muda2.model.audio_loading import attach_window, load_audio
from muda2.model.history import changed_fields
from muda2.model.matching import lengths_differ
from muda2.model.sources import AS_IT_IS
from muda2.replaying.published import Published
from muda2.replaying.search import ON_PURPOSE, wrong_source_error


class StartingPoint(NamedTuple):
    recording: Recording
    step: int
    source_index: int | None  # into the history's sources; None for audio that it does not know


def load_source(
    path: Path | Song,
    labels: Path | None,
    source: SourceInfo | None,
    options: LoadOptions = AS_IT_IS,
) -> Recording:
    """Load a file as a history says that it was loaded, or else with `options`."""
    return load_audio(load_labels(labels), path, source.load if source else options)


def find_start(published: Published, given: Recording, verify: bool) -> StartingPoint:
    """Find the step of the history from which to go on with the given recording."""
    history, done = published.history, given.history.entries
    if history.sources and given.mixture.has_samples:
        if start := _own_start(published, given):
            return start
        for old in _as_read_before(given):
            if start := _own_start(published, old):
                return start
        if verify:
            raise wrong_source_error(published, given.name or "the given audio")
    if verify and published.is_by_muda and not done:
        _check_muda_duration(published, given)
    return StartingPoint(given, len(done) if done == history.entries[: len(done)] else 0, None)


def _own_start(published: Published, given: Recording) -> StartingPoint | None:
    """Find the start, if the given recording is or comes from one of the history's sources."""
    history, done, ours = published.history, given.history.entries, given.history.sources[-1]
    for index, source in reversed(list(enumerate(history.sources))):
        if ours.step == len(done):
            if loaded := _load_as(source, given):
                entries, sources = history.entries[: source.step], history.sources[: index + 1]
                so_far = replace(loaded.history, entries=entries, sources=sources)
                loaded = replace(loaded, history=so_far)
                start = loaded.with_audio(loaded.source_parts(), loaded.shape.sr)
                return StartingPoint(start, source.step, index)
        elif done == history.entries[: len(done)] and _is_loaded_alike(source, ours):
            if any(entry.fused for entry in history.entries[len(done) :][:1]):
                raise ReplayError(
                    f"{published.name}: its next step ran in one pass with the last; "
                    "replay it from the first source"
                )
            return StartingPoint(given, len(done), index)
    return None


def _is_loaded_alike(source: SourceInfo, ours: SourceInfo) -> bool:
    return (source.step, source.load) == (ours.step, ours.load) and source.matches(ours)


def _load_as(source: SourceInfo, given: Recording) -> Recording | None:
    """Apply the recorded load options to the given recording, if it is that source."""
    ours = given.history.sources[-1]
    if source.load == ours.load:
        return given if source.matches(ours) else None
    if (source.sr, source.n_samples) != (ours.sr, ours.n_samples):
        return None
    if ours.load != AS_IT_IS:
        if source.matches(ours) or source.name == ours.name:
            wanted = ", ".join(f"{k}={value!r}" for k, value in changed_fields(source.load).items())
            raise ReplayError(f"load {ours.name} with {wanted or 'no options'}, or give its path")
        return None
    if source.stems or ours.stems:
        return _reload_song(source, given)
    y = source.load.cut(given.mixture.y, ours.sr, ours.name)
    found = replace(SourceInfo.from_samples(y, ours.sr), n_samples=ours.n_samples, probe=probe(y))
    is_it = source.matches(found)
    return attach_window(given, {MIXTURE: y}, source, source.load) if is_it else None


def _reload_song(source: SourceInfo, given: Recording) -> Recording | None:
    """Load a song's files again, since its window is known by each file and not by their sums."""
    files = given.history.sources[-1].stems
    paths = list(map(Path, given.history.paths[-len(files) :]))
    if not files or [path.name for path in paths] != [file.name for file in files]:
        return None
    pairs = list(zip(files, paths, strict=True))
    song = Song({file.stem: tuple(p for f, p in pairs if f.stem == file.stem) for file in files})
    loaded = load_audio(given, song, source.load)
    return loaded if source.matches(loaded.history.sources[-1]) else None


def _as_read_before(given: Recording) -> Iterator[Recording]:
    """Load a lossy source again as earlier releases did: a ``.stem.mp4`` bare, and as 0.1.0."""
    ours = given.history.sources[-1]
    paths = [path for path in map(Path, given.history.paths) if path.name == ours.name]
    if ours.step != len(given.history.entries) or not paths:
        return
    path, was_song = paths[-1], bool(ours.stems) and is_stem_file(paths[-1])
    if ours.probe is None and not was_song:
        return
    for reading in [path, old_reading(path)] if was_song else [old_reading(path)]:
        try:
            old = load_source(reading, None, ours)
        except InputError:
            return
        yield given.with_audio(old.source_parts(), old.shape.sr, old.history.source)


def _check_muda_duration(published: Published, given: Recording) -> None:
    """Refuse a wrong source by its length, as muda recorded nothing else of it."""
    stated = published.recording.stated_duration
    expected = stated_duration(published.history.entries, given.shape.duration)
    if lengths_differ(stated, expected):
        raise ReplayError(
            f"{published.name}: it lasts {stated:.1f} s, and this source would give "
            f"{expected:.1f} s. {ON_PURPOSE}"
        )
