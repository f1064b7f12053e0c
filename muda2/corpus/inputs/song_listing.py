"""Take inputs for songs where that was asked for, and refuse to guess where it was not."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from muda2.corpus.inputs.source import ListingOptions, Source
from muda2.errors import InputError, MudaError, ParameterError
from muda2.files.audio.reader import is_audio_file
from muda2.files.folders import files_in
from muda2.files.song_layouts import is_laid_out_as_song, is_song, read_song, regroup
from muda2.files.songs import MIXTURE, STEMS_SUFFIX, Song, check_stem_names
from muda2.jams_io.loading import load_labels
from muda2.model.audio_loading import with_saved_stems

type Stems = bool | Mapping[str, str | Sequence[str]] | Sequence[str]


def parse_listing_options(stems: Stems, separate: bool, audio_column: str | None) -> ListingOptions:
    """Check the options of `find_sources`, and list the globs of `stems` in their order."""
    globs = tuple(_name_and_glob(stems)) if stems and stems is not True else ()
    if names := {name for name, _ in globs} - {MIXTURE}:
        check_stem_names(names)
    if stems and separate:
        raise ParameterError("--stems and --separate say the opposite of each other; give one")
    return ListingOptions(bool(stems), globs, bool(separate), audio_column)


def _name_and_glob(stems: Any) -> Iterable[tuple[str, str]]:
    if isinstance(stems, Mapping):
        given = list(stems.items())
    else:
        texts = stems if isinstance(stems, list | tuple) else [stems]
        given = [str(text).partition("=")[::2] for text in texts]
    for name, globs in given:
        globs = globs if isinstance(globs, list | tuple) else [globs]
        if not globs or not all(isinstance(glob, str) and glob for glob in globs):
            raise ParameterError(
                f"--stem takes NAME=GLOB, such as 'drums=*drum*', and {name!r:.60} has no glob"
            )
        yield from ((name, glob) for glob in globs)


def refuse_songs(files: Sequence[Path], root: Path | None = None) -> None:
    """Refuse files that are stems of a song: those under `root`, or several that were named."""
    refuse_named_songs(files)
    counts = Counter(file.parent for file in files)
    if root is None:
        folders = {folder for folder, count in counts.items() if count > 1}
    else:
        folders = {up for f in counts for up in [f, *f.parents] if up.is_relative_to(root)}
    if song := next(filter(is_laid_out_as_song, sorted(folders)), None):
        raise _unasked_error(song)


def refuse_named_songs(paths: Iterable[Path]) -> None:
    """Refuse a path that is given as one recording, and holds stems."""
    if song := next((p for p in paths if is_song(p) and is_laid_out_as_song(p)), None):
        raise _unasked_error(song)


def _unasked_error(song: Path) -> ParameterError:
    return ParameterError(
        f"{song}: it holds the stems of one song; pass --stems (stems=True) to deform them "
        "together, or --separate (separate=True) to take each file as a recording of its own"
    )


def without_saved_stems(files: Sequence[Path]) -> list[Path]:
    """Leave out ``take.stems/`` and its files, where they were saved with a ``take.wav``."""

    @cache
    def saved_in(folder: Path) -> set[Path]:
        return {file.with_suffix(STEMS_SUFFIX) for file in files_in(folder) if is_audio_file(file)}

    def is_saved(folder: Path) -> bool:
        return folder.suffix == STEMS_SUFFIX and folder in saved_in(folder.parent)

    return [file for file in files if not (is_saved(file) or is_saved(file.parent))]


def song_path(path: Path) -> Path:
    """Give the folder of a ``mixture.wav``, by which a song may be named, or else the path."""
    return path.parent if path.stem.lower() == MIXTURE and path.is_file() else path


def song_source(song: Song, name: str) -> Source:
    assert song.path
    return Source(song.path, name, label_files=song.label_files, problem=song.problem, song=song)


def as_song(source: Source) -> Source:
    """Read the layout of a recording that was named as a song. If it is none, it fails alone."""
    try:
        song = read_song(source.audio)
    except InputError as error:
        return replace(source, problem=str(error))
    return replace(source, label_files=song.label_files, song=song)


def with_stems_named(source: Source, options: ListingOptions) -> Source:
    """Give a saved recording the stems that its JAMS names, and sum files as the globs say."""
    song, audio = source.song, source.audio
    if (
        not song
        and source.jams
        and (audio.stem == MIXTURE or audio.with_suffix(STEMS_SUFFIX).is_dir())
    ):
        with suppress(MudaError):  # Loading says what is wrong with it.
            saved = with_saved_stems(audio, load_labels(source.jams).history.output)
            song = saved if isinstance(saved, Song) else None
    if not song:
        return source
    song = regroup(song, options.globs)
    problem = source.problem or song.problem
    return replace(source, song=song, label_files=song.label_files, problem=problem)
