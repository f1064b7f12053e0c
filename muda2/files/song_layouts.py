"""Read songs as data sets lay them out. Only names and metadata are read, never audio.

A song is a folder of stems, the folder above a ``stems/``, a ``.stem.mp4``, or a ``take.wav`` with
its ``take.stems/``.
"""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from muda2.errors import InputError, ParameterError
from muda2.files.audio.reader import audio_files, is_audio_file
from muda2.files.folders import composed, files_in, folders_in
from muda2.files.json_reader import read_json
from muda2.files.pairing import Pairing, is_jams_file
from muda2.files.song_metadata import (
    MOISES_METADATA,
    SongFolder,
    read_medleydb,
    read_moisesdb,
    read_slakh,
    refuse_namesakes,
)
from muda2.files.songs import (
    MIXTURE,
    STEMS_SUFFIX,
    LabelFile,
    Song,
    check_stem_names,
    group_files,
    stem_file_name,
)
from muda2.files.split_names import TRAIN, SplitFolders, split_of_path
from muda2.files.stem_streams import is_stem_file, stream_of, stream_paths
lazy from muda2.files.label_files.layout import parse_layout, with_stem_option

_STEMS_FOLDER = re.compile(r"(?i)(.*[_ -])?stems")
# The musdb package writes these sums beside the stems that they are sums of.
_MUSDB_SUMS = {"accompaniment", "linear_mixture", "linear_mix"}
_MUSDB_STEMS = {"drums", "bass", "other"}


def is_song(path: Path) -> bool:
    """Tell whether a path that was given as one recording holds stems."""
    return path.is_dir() or is_stem_file(path)


def is_laid_out_as_song(path: Path) -> bool:
    """Tell whether a file or a folder is clearly one song, and no set of recordings.

    That is a ``.stem.mp4``, the folder of a song of a known data set, or one with ``mixture.*``
    and other audio.
    """
    if not path.is_dir():
        return is_stem_file(path)
    for folder in _song_folders(path):
        audio = {*filter(is_audio_file, folder.files), *folder.stems}
        has_mixture = {file.stem.casefold() for file in audio} > {MIXTURE}
        if has_mixture or _attempt(folder.path, partial(_data_set_song, folder)):
            return True
    return False


def read_song(path: Path) -> Song:
    """List the files of the one song at a path."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    if path.is_dir():
        songs = list(_folder_songs(path))
    else:
        songs = list(_file_songs([path], Pairing.beside(path)))
    if len(songs) != 1:
        what = "several songs" if songs else "no stems of its own"
        raise InputError(f"{path}: holds {what}; give the folder of one song")
    if songs[0].problem:
        raise InputError(songs[0].problem)
    return _with_split(songs[0], split_of_path)


def find_songs(folder: Path) -> list[Song]:
    """List the songs at or under a folder, by path. One that cannot be read has a `problem`."""
    if folder.is_file():
        return [read_song(folder)]
    with_audio = {file.parent for file in audio_files(folder)}
    places = with_audio | {place.parent for place in with_audio if place != folder}
    above_audio = {outer for place in with_audio for outer in place.parents}
    songs: list[Song] = []
    taken: set[Path] = set()
    for place in sorted(places, key=lambda place: place.parts):
        if not taken.isdisjoint([place, *place.parents]):
            continue
        files = files_in(place)
        in_files = list(_file_songs(files, Pairing(filter(is_jams_file, files))))
        for song in _folder_songs(place):
            is_alone = [file.parent for file in song.audio_paths] == [place]
            if not (is_alone and (in_files or place in above_audio)):  # or else a stray file
                songs.append(song)
                taken.update(_folders_of(song, place))
        songs += in_files
    splits = SplitFolders([folder.absolute(), folder.resolve()])
    songs.sort(key=lambda song: Path(str(song)).parts)
    return [_with_split(song, splits.split_of) for song in _without_omitted(songs, folder)]


def regroup(song: Song, globs: Mapping[str, Sequence[str]] | Sequence[tuple[str, str]]) -> Song:
    """Sum a song's files into the stems that `globs` name, and let their labels follow.

    A file goes to the first name with a glob that matches, in any letter case, its name with or
    without the suffix, or its stem's name. If none does, it stays in its stem. The mixture matches
    nothing, and gives way to files that are named as the mixture.
    """
    if song.problem or not globs:
        return song
    if isinstance(globs, Mapping):
        globs = [(name, glob) for name, own in globs.items() for glob in own]

    def new_name(stem: str, file: Path) -> str:
        # The name of a stream's file is the song's title.
        names = [stem] if stream_of(file) else [stem, file.name, file.stem]
        for name, glob in globs:
            if any(fnmatchcase(_folded(n), _folded(glob)) for n in names):
                return name
        return spelled.get(stem.casefold(), stem)

    spelled = {name.casefold(): name for name, _ in globs}
    old = {file: stem for stem, files in song.stems.items() if stem != MIXTURE for file in files}
    new = {file: new_name(old[file], file) for file in sorted(old, key=lambda file: file.parts)}
    mixture = () if MIXTURE in new.values() else song.stems.get(MIXTURE, ())
    stems = group_files([*((MIXTURE, f) for f in mixture), *((new[f], f) for f in new)])
    owner = {file: name for name, files in stems.items() if name != MIXTURE for file in files}
    went_to = {stem: {owner.get(file) for file in song.stems[stem]} for stem in old.values()}
    # The labels of a stem that was divided are of no one stem.
    renamed = {stem: names.pop() if len(names) == 1 else None for stem, names in went_to.items()}

    def follow(labels: LabelFile) -> LabelFile:
        if (stem := parse_layout(labels.layout).stem) not in renamed:
            return labels
        own = [file for file in song.stems[stem] if file.stem == labels.path.stem]
        name = owner.get(own[0]) if own else renamed[stem]
        return replace(labels, layout=with_stem_option(labels.layout, name))

    marks = renamed | {mark: renamed.get(now or "", now) for mark, now in song.renamed.items()}
    regrouped = replace(
        song,
        stems=stems,
        label_files=tuple(map(follow, song.label_files)),
        renamed={mark: name for mark, name in marks.items() if mark != name},
    )
    return _attempt(Path(str(song)), lambda: regrouped) or song


def _folded(name: str) -> str:
    return composed(name).casefold()


def _with_split(song: Song, split_of: Callable[[Path], str]) -> Song:
    """Give a song the split of the folders above it or else, as in ``test/stems/``, of its own."""
    places = [Path(str(song)), *song.audio_paths[-1:]]
    return replace(song, split=next(filter(None, (split_of(p.absolute()) for p in places)), ""))


def _attempt(path: Path, read: Callable[[], Song | None]) -> Song | None:
    """Read a song and check its names, keeping what goes wrong as its `problem`."""
    try:
        if song := read():
            check_stem_names(song.stems)
        return song and replace(song, path=path)
    except InputError as error:
        return Song({}, path, problem=str(error))
    except ParameterError as error:
        return Song({}, path, problem=f"{path}: {error}")


def _file_songs(files: Iterable[Path], pairing: Pairing) -> Iterator[Song]:
    """Yield the songs that some files of one folder are."""

    def read(file: Path) -> Song:
        if streams := stream_paths(file):
            jams = pairing.find(file) or pairing.find(file.with_suffix(""))
            return Song(group_files([(MIXTURE, file), *streams.items()]), jams=jams)
        stems = list(filter(is_audio_file, files_in(file.with_suffix(STEMS_SUFFIX))))
        # ``take.flac`` may have been saved after ``take.wav``.
        stems = [stem for stem in stems if stem.suffix == file.suffix] or stems
        return _named_by_files([(MIXTURE, file)], stems, pairing.find(file))

    for file in filter(_is_file_song, files):
        if song := _attempt(file, partial(read, file)):
            yield song


def _is_file_song(file: Path) -> bool:
    return is_audio_file(file) and (is_stem_file(file) or file.with_suffix(STEMS_SUFFIX).is_dir())


def _loose_audio(files: Iterable[Path]) -> list[Path]:
    return [file for file in files if is_audio_file(file) and not _is_file_song(file)]


def _stems_in(folder: Path) -> list[Path]:
    """List the audio of a folder such as ``stems/``, unless it holds songs and a stray file."""
    stems = _loose_audio(files_in(folder)) if _STEMS_FOLDER.fullmatch(folder.name) else []
    return stems if len(stems) != 1 or not folders_in(folder) else []


def _song_folders(path: Path) -> list[SongFolder]:
    """List a folder as a song: once for each folder of stems in it, or else with its own audio."""
    files = files_in(path)
    of_stems = list(filter(None, map(_stems_in, folders_in(path))))
    return [SongFolder(path, files, stems) for stems in of_stems or [_loose_audio(files)]]


def _folder_songs(path: Path) -> Iterator[Song]:
    """Yield the song that a folder is or, if it has several folders of stems, one for each."""
    folders = _song_folders(path)
    for folder in folders:
        own = folder.stems[0].parent if len(folders) > 1 else path
        if own != path:  # What lies above may be any song's, unless it bears this one's name.
            title = own.name[: -len("stems")].casefold()
            named = [file for file in folder.files if file.name.casefold().startswith(title)]
            folder = replace(folder, files=[*(named if title else ()), *files_in(own)])
        elif stems := _stems_in(path):
            above = SongFolder(path.parent, files_in(path.parent), stems)
            if any(file.name.lower().endswith("metadata.yaml") for file in above.files):
                folder = above
        if song := _attempt(own, partial(_folder_song, folder)):
            yield song


def _folder_song(folder: SongFolder) -> Song | None:
    song = _data_set_song(folder)
    if not (song or folder.stems):
        return None
    of_others = {stem for f in folder.files if _is_file_song(f) for stem in (f.stem, f.stem[:-5])}
    near = dict.fromkeys(
        [*folder.files, *(files_in(folder.stems[0].parent) if folder.stems else ())]
    )
    jams = [file for file in near if is_jams_file(file) and file.stem not in of_others]
    if len(jams) > 1:
        raise InputError(
            f"{folder.path}: both {jams[0].name} and {jams[1].name} could be its labels; a song "
            "has one JAMS, so move the other away"
        )
    if song:
        return replace(song, jams=next(iter(jams), None))
    # A lone mix.wav is no mixture of anything.
    mixture = folder.mixture("mix") if len({*folder.stems, *_loose_audio(folder.files)}) > 1 else []
    stems = [file for file in folder.stems if (MIXTURE, file) not in mixture]
    return _named_by_files(mixture, stems, next(iter(jams), None))


def _data_set_song(folder: SongFolder) -> Song | None:
    return read_moisesdb(folder) or read_slakh(folder) or read_medleydb(folder)


def _named_by_files(mixture: list[tuple[str, Path]], stems: list[Path], jams: Path | None) -> Song:
    """Name each stem as its file is named or, in an output of ours, as it was before saving."""
    refuse_namesakes(stems)
    saved, group = _saved_stems(jams) if jams and mixture else ({}, "")
    names = {composed(file.stem): file for file in stems}
    if names.keys() >= _MUSDB_STEMS and not saved:
        names = {name: file for name, file in names.items() if name not in _MUSDB_SUMS}
    named = [(saved.get(name, name), file) for name, file in names.items()]
    return Song(group_files([*mixture, *named]), jams=jams, group=group)


def _saved_stems(jams: Path) -> tuple[dict[str, str], str]:
    """Read from an output's history its stems' names by their files', and its first source."""
    try:
        history = read_json(jams)["sandbox"]["muda"]
        names = {composed(stem_file_name(name)): name for name in history["output"]["stems"]}
        return names, str(history["sources"][0].get("name") or history["sources"][0]["hash"])
    except InputError, LookupError, TypeError, AttributeError:
        return {}, ""  # It is no output, or else loading it will say what is wrong.


def _folders_of(song: Song, place: Path) -> list[Path]:
    """List the folders within `place` that hold parts of a song, and so no songs of their own."""
    inner = folders_in(place)
    if song.problem and any(file.name == MOISES_METADATA for file in files_in(place)):
        return inner
    own = {file.parent for file in song.audio_paths}
    return [
        folder
        for folder in inner
        if folder in own or folder.name.upper().endswith("_RAW") or _stems_in(folder)
    ]


def _without_omitted(songs: list[Song], root: Path) -> list[Song]:
    """Leave out Slakh's ``omitted/``, whose tracks repeat the music of tracks in other splits."""
    folders = {folder for song in songs if (folder := Path(str(song)).parent).name == "omitted"}
    omitted = {f for f in folders if root in f.parents and (f.parent / TRAIN).is_dir()}
    for folder in sorted(omitted):
        logging.getLogger("muda2").warning(
            "%s is left out, as its songs may repeat those of any split; name it to use it", folder
        )
    return [song for song in songs if Path(str(song)).parent not in omitted]
