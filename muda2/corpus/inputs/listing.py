"""Turn the paths that a user gives into recordings, each with a name within its corpus."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from muda2.corpus.inputs.song_listing import (
    as_song,
    refuse_named_songs,
    refuse_songs,
    song_path,
    song_source,
    without_saved_stems,
)
from muda2.corpus.inputs.source import ListingOptions, Source
from muda2.corpus.manifest import (
    MANIFEST,
    RUN_FILE,
    is_manifest,
    read_manifest,
    split_off_stems,
    user_columns,
)
from muda2.errors import InputError
from muda2.files.audio.reader import AUDIO_SUFFIXES, audio_files, is_audio_file
from muda2.files.folders import spelling_finder
from muda2.files.label_files import read_tag_table
from muda2.files.pairing import jams_files
from muda2.files.song_layouts import find_songs
from muda2.files.songs import MIXTURE, Song, saved_path

_PLAINLY = ListingOptions()
_TABLE_SUFFIXES = (".csv", ".tsv")
_FORMATS = ", ".join(sorted(suffix[1:] for suffix in AUDIO_SUFFIXES))


def absolute(path: str | os.PathLike[str]) -> Path:
    """Make a path absolute and free of "..", and leave its links as they are."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def list_sources(
    inputs: Sequence[Path], exclude: Sequence[Path], options: ListingOptions = _PLAINLY
) -> list[Source]:
    """List the recordings of all inputs, once each."""
    inputs = [p for p in inputs if not (p.is_file() and _is_hidden_audio(p))]
    find_output = output_finder()
    if not options.stems:
        inputs = without_saved_stems(inputs)
    if not (options.stems or options.separate):
        refuse_songs([path for path in inputs if is_audio_file(path) and path.is_file()])
    found = [_sources_in(path, exclude, options) for path in inputs]
    prefixes = folder_names([folder for folder, _ in found])
    sources: dict[Path, Source] = {}
    for path, (root, members), prefix in zip(inputs, found, prefixes, strict=True):
        with_origin = partial(
            replace, listed_in=absolute(path), options=options, root=absolute(root)
        )
        for source in members:
            name = f"{prefix.as_posix()}/{source.name}" if prefix.parts else source.name
            group, columns = source.group or name, source.columns
            # An earlier output keeps the first source and the columns of its manifest.
            if not source.group and (output := find_output(absolute(source.audio_paths[0]))):
                group, columns = output.group, output.columns | columns
            named = with_origin(source, name=name, group=group, columns=columns)
            sources.setdefault(absolute(source.audio), named)
    return list(sources.values())


def list_jams(paths: Sequence[Path], out: Path | None = None) -> dict[str, Path]:
    """List the JAMS of these files, folders and manifests, once each by name, but for `out`'s."""
    found: list[tuple[Path, list[Path]]] = []
    for path in paths:
        if path.is_dir():
            files = jams_files(path)
            if out and path.resolve() in (inner := out.resolve()).parents:
                files = [file for file in files if not file.resolve().is_relative_to(inner)]
            if not files:
                raise InputError(f"{path}: holds no .jams or .jamz files; check the path")
            found.append((path, files))
        elif path.suffix.lower() == ".csv" and is_manifest(path):
            found.append((path.parent, [s.jams for s in _sources_in_manifest(path) if s.jams]))
        else:
            found.append((path.parent, [path]))
    prefixes = folder_names([folder for folder, _ in found])
    named = {
        absolute(file): ((prefix / file.relative_to(folder)).as_posix(), file)
        for (folder, files), prefix in zip(found, prefixes, strict=True)
        for file in files
    }
    return dict(sorted(named.values()))


def folder_names(folders: Sequence[Path]) -> list[Path]:
    """Name each folder by its path below the folder that holds them all.

    Where that would spell out a whole path or a home folder, it is the fewest last parts that
    tell the folders apart.
    """
    whole = [absolute(folder) for folder in folders]
    distinct = set(whole)
    if len(distinct) < 2:
        return [Path() for _ in whole]
    if len({folder.anchor.casefold() for folder in distinct}) == 1:
        common = Path(os.path.commonpath(whole))
        if common != common.parent and common not in Path.home().parents:
            return [folder.relative_to(common) for folder in whole]
    # On Windows, only the drive may tell two folders apart.
    parts = {f: (*re.findall(r"[^\\/:?]+", f.drive), *f.parts[1:]) for f in distinct}
    n_parts = 1
    while len({own[-n_parts:] for own in parts.values()}) < len(set(parts.values())):
        n_parts += 1
    return [Path(*parts[folder][-n_parts:]) for folder in whole]


def without_outputs(files: Iterable[Path], root: Path, exclude: Sequence[Path] = ()) -> list[Path]:
    """Keep the files under `root` that lie in no folder of our outputs, nor in one of `exclude`."""
    excluded = {path.resolve() for path in exclude}

    @cache
    def is_left_out(folder: Path) -> bool:
        if folder == root:
            return False
        is_ours = (folder / RUN_FILE).is_file() or folder.resolve() in excluded
        return is_ours or is_left_out(folder.parent)

    return [file for file in files if not is_left_out(file.parent)]


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _TABLE_SUFFIXES and path.is_file()


def output_finder() -> Callable[[Path], Source | None]:
    """Make a function that finds an absolute path in the manifest of the run that wrote it."""

    @cache
    def listed_above(folder: Path) -> dict[Path, Source]:
        if (folder / RUN_FILE).is_file() and (folder / MANIFEST).is_file():
            outputs = _sources_in_manifest(folder / MANIFEST)
            return {path: output for output in outputs for path in output.audio_paths}
        return {} if folder == folder.parent else listed_above(folder.parent)

    return lambda audio: listed_above(audio.parent).get(audio)


def _is_hidden_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES and not is_audio_file(path)


def _sources_in(
    path: Path, exclude: Sequence[Path], options: ListingOptions
) -> tuple[Path, list[Source]]:
    """List the recordings of one input, after the folder that their names start from."""
    if path.is_dir() and (path / RUN_FILE).is_file():
        if not (path / MANIFEST).is_file():
            raise InputError(f"{path}: the run that wrote it is not finished; run it again")
        return path, _sources_in_manifest(path / MANIFEST)
    if path.is_dir():
        return _sources_in_folder(path, exclude, options)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    if path.suffix.lower() in _TABLE_SUFFIXES:
        if is_manifest(path):
            return path.parent, _sources_in_manifest(path)
        return path.parent, _sources_in_table(path, options)
    if path.suffix.lower() not in AUDIO_SUFFIXES:
        raise InputError(f"{path}: not an audio file ({_FORMATS}), a folder or a CSV of files")
    if options.stems:
        path = song_path(absolute(path))
        return path.parent, [as_song(Source(path, path.name))]
    return path.parent, [Source(path, path.name)]


def _sources_in_folder(
    folder: Path, exclude: Sequence[Path], options: ListingOptions
) -> tuple[Path, list[Source]]:
    if not (files := without_outputs(audio_files(folder), folder, exclude)):
        raise InputError(f"{folder}: holds no audio files ({_FORMATS}); check the path")
    if not options.stems:
        files = without_saved_stems(files)
        if not options.separate:
            refuse_songs(files, folder)
        return folder, [Source(file, file.relative_to(folder).as_posix()) for file in files]
    root, songs = folder, {song.path: song for song in find_songs(folder) if song.path}
    names = {path: path.relative_to(folder) for path in songs}
    if folder in songs:  # Its name is then part of the corpus.
        whole = absolute(folder)
        root, songs[folder] = whole.parent, replace(songs[folder], path=whole)
        names = {path: whole.name / name for path, name in names.items()}
    # A name within each song shows whether the song's own folder is left out.
    kept = (path.parent for path in without_outputs((p / "_" for p in songs), folder, exclude))
    return root, [song_source(songs[path], names[path].as_posix()) for path in kept]


def _sources_in_manifest(path: Path) -> list[Source]:
    on_disk, sources = spelling_finder(), []
    for stems, row in map(split_off_stems, read_manifest(path)):
        name, group, jams = row.pop("audio"), row.pop("source"), row.pop("jams")
        audio, song = on_disk(path.parent / name), None
        if stems:
            files = {stem: (on_disk(saved_path(audio, stem)),) for stem in [MIXTURE, *stems]}
            if audio.stem == MIXTURE and "/" in name:
                audio, name = audio.parent, name.rpartition("/")[0]
            song = Song(files, audio)
        labels = on_disk(path.parent / jams)
        sources.append(Source(audio, name, group, labels, columns=row, song=song, listed_in=path))
    return sources


def _sources_in_table(path: Path, options: ListingOptions) -> list[Source]:
    rows = read_tag_table(path, file_column=options.audio_column, need_tags=False)
    files = list(map(spelling_finder(), (path.parent / row.file for row in rows)))
    root = absolute(path.parent)
    if options.stems:
        files = list(map(song_path, files))
    elif not options.separate:
        refuse_named_songs(files)
    if all(absolute(file).is_relative_to(root) for file in files):
        names = [absolute(file).relative_to(root) for file in files]
    else:
        folders = folder_names([file.parent for file in files])
        names = [folder / file.name for folder, file in zip(folders, files, strict=True)]
    sources = [
        Source(
            file,
            name.as_posix(),
            tags=tuple(row.tags),
            tag_span_s=row.span_s,
            columns=user_columns(row.columns),
        )
        for row, file, name in zip(rows, files, names, strict=True)
    ]
    return list(map(as_song, sources)) if options.stems else sources
