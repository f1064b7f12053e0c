"""Read songs as data sets lay them out."""

from pathlib import Path

from muda2.errors import InputError
from muda2.files.audio.reader import audio_files, is_audio_file
from muda2.files.folders import files_in
from muda2.files.pairing import is_jams_file
from muda2.files.songs import Song
from muda2.files.split_names import split_of_path


def is_song(path: Path) -> bool:
    """Tell whether a path that was given as one recording holds stems."""
    return path.is_dir()


def read_song(path: Path) -> Song:
    """List the files of the one song at a path."""
    files = files_in(path)
    if not (stems := {file.stem: (file,) for file in files if is_audio_file(file)}):
        raise InputError(f"{path}: holds no audio files")
    return Song(stems, path, next(filter(is_jams_file, files), None), split=split_of_path(path))


def find_songs(folder: Path) -> list[Song]:
    """List the songs at or under a folder."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    return list(map(read_song, dict.fromkeys(file.parent for file in audio_files(folder))))
