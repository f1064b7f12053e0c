"""Read the songs of the data sets whose metadata names their stems: Slakh, MedleyDB and MoisesDB.

Each reader takes a `SongFolder`, and gives None if the folder is not laid out as its data set.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from muda2.errors import InputError, ParameterError
from muda2.files.audio.reader import is_audio_file
from muda2.files.folders import files_in, folders_in
from muda2.files.json_reader import read_json
from muda2.files.opening import read_text_file
from muda2.files.songs import MIXTURE, LabelFile, Song, group_files
lazy from muda2.files.label_files.layout import with_stem_option
lazy from muda2.files.yaml_reader import parse_yaml

MOISES_METADATA = "data.json"
_MAX_YAML_BYTES = 2**20
_SLAKH_STEM = re.compile(r"(?i)S(\d+)")
_MEDLEY_STEM = re.compile(r"(?i)(.+)_STEM_(\d+)")
_NUMBERED_STEM = re.compile(r"(\d+)(?:[_ -].*)?")
_MOISES_FOLDERS = {"bass", "drums", "vocals"}


@dataclass(frozen=True)
class SongFolder:
    """A song's folder with its own `files`, and the audio files of its `stems`."""

    path: Path
    files: list[Path]
    stems: list[Path]

    def find(self, name: str) -> Path | None:
        """Find one of its files by name, in any letter case."""
        return next((file for file in self.files if file.name.casefold() == name.casefold()), None)

    def numbered(self, pattern: re.Pattern[str]) -> dict[Path, int]:
        """Read a number from the name of each stem that fits and lies in a folder of stems."""
        inner = (file for file in self.stems if file.parent != self.path)
        return {file: int(found[1]) for file in inner if (found := pattern.fullmatch(file.stem))}

    def mixture(self, *other_names: str) -> list[tuple[str, Path]]:
        """Find ``mixture.*``, or else the audio of one of the other names, for `group_files`."""
        audio = list(filter(is_audio_file, dict.fromkeys([*self.files, *self.stems])))
        for name in (MIXTURE, *other_names):
            if found := [file for file in audio if file.stem.casefold() == name.casefold()]:
                refuse_namesakes(found)
                return [(MIXTURE, found[0])]
        return []


def refuse_namesakes(files: list[Path]) -> None:
    """Refuse ``bass.wav`` beside ``bass.flac``, whose sum would be twice the bass."""
    seen: dict[str, Path] = {}
    for file in files:
        if (other := seen.setdefault(file.stem.casefold(), file)) != file:
            raise InputError(
                f"{file}: {other.name} may be the same audio; move one away, or rename it"
            )


def read_slakh(folder: SongFolder) -> Song | None:
    """Name each ``stems/S00`` by its ``inst_class``, and give it the notes of ``MIDI/S00.mid``.

    The files say which stems exist: some that are listed were never rendered.
    """
    numbered = folder.numbered(_SLAKH_STEM)
    path = folder.find("metadata.yaml")
    if not numbered or not (path or folder.find("all_src.mid")):
        return None
    path = path or folder.path / "metadata.yaml"
    track = _read_yaml(path)
    with _needing(path, "each stem's inst_class"):
        names = _stem_names(track, numbered, path, _slakh_name)
    stems = group_files([*folder.mixture("mix"), *names])
    midi = {
        file.stem: file
        for inner in folders_in(folder.path)
        if inner.name.upper() == "MIDI"
        for file in files_in(inner)
        if file.suffix.lower() in (".mid", ".midi")
    }
    labels = tuple(
        LabelFile(midi[file.stem], with_stem_option("midi", name), f".{file.stem}.mid")
        for name, files in stems.items()
        for file in files
        if file in numbered and file.stem in midi
    )
    # Some MIDI files were rendered twice, as two tracks.
    return Song(stems, label_files=labels, group=str(track.get("UUID") or ""))


def _slakh_name(stem: dict[str, Any]) -> str:
    return "Drums" if stem.get("is_drum") is True else stem["inst_class"]


def read_medleydb(folder: SongFolder) -> Song | None:
    """Name each ``NAME_STEM_01``, or ``01_drum_set`` in a copy, by its ``instrument``."""
    official = {f: found for f in folder.stems if (found := _MEDLEY_STEM.fullmatch(f.stem))}
    if official:
        title = next(iter(official.values()))[1]
        numbered = {file: int(found[2]) for file, found in official.items()}
        if not (path := _medleydb_metadata(folder, title)):
            raise InputError(
                f"{folder.path}: it needs {title}_METADATA.yaml to name its stems; copy it here "
                "from the medleydb package"
            )
        track = _read_yaml(path)
    else:
        title, path = folder.path.name, folder.find("metadata.yaml")
        numbered = folder.numbered(_NUMBERED_STEM)
        if not (path and numbered):
            return None
        if not isinstance(track := _read_yaml(path), dict) or "stem_dir" not in track:
            return None
    with _needing(path, "each stem's instrument"):
        names = _stem_names(track, numbered, path, _medleydb_name)
    return Song(group_files([*folder.mixture(f"{title}_MIX"), *names]))


def _medleydb_metadata(folder: SongFolder, title: str) -> Path | None:
    """Find a track's metadata beside its mix or, for version 2, in a folder of all tracks'."""
    name = f"{title}_METADATA.yaml"
    shared = (above / "Metadata" / name for above in folder.path.absolute().parents[:2])
    own = folder.find(name) or folder.find("metadata.yaml")
    return own or next(filter(Path.is_file, shared), None)


def _medleydb_name(stem: dict[str, Any]) -> str:
    played = stem["instrument"]  # Later releases list several for some stems.
    return " + ".join(sorted(set(played))) if isinstance(played, list) else played


def _stem_names(
    track: Any, numbered: dict[Path, int], path: Path, name_of: Callable[[Any], str]
) -> list[tuple[str, Path]]:
    """Name files by their numbers, from the entries ``S01``, ``S02``... of a track's metadata."""
    refuse_namesakes(list(numbered))
    listed = {int(key[1:]): stem for key, stem in track["stems"].items()}
    for file, number in numbered.items():
        if number not in listed:
            raise InputError(f"{file}: {path.name} lists no such stem; add it, or move it away")
    return [(" ".join(name_of(listed[n]).split()), file) for file, n in numbered.items()]


def read_moisesdb(folder: SongFolder) -> Song | None:
    """Sum the tracks that ``data.json`` lists for each stem, with pitched percussion apart."""
    if not (path := folder.find(MOISES_METADATA)):
        return None
    try:
        song = read_json(path)
    except InputError:
        if _MOISES_FOLDERS.isdisjoint(inner.name for inner in folders_in(folder.path)):
            return None
        raise
    stems = song.get("stems") if isinstance(song, dict) else None
    if not isinstance(stems, list) or not any(isinstance(s, dict) and "tracks" in s for s in stems):
        return None
    # Only what the folder lists is opened, whatever path the metadata spells.
    on_disk = {
        (inner.name.replace(" ", "_"), file.stem): file
        for inner in folders_in(folder.path)
        for file in filter(is_audio_file, files_in(inner))
    }
    names = {}
    with _needing(path, "each stem's stemName, and the id of each of its tracks"):
        for stem in stems:
            name = "_".join(stem["stemName"].split())
            for track in stem["tracks"]:
                if not (file := on_disk.get((name, track["id"]))):
                    raise InputError(
                        f"{path}: its track {name}/{track['id']!s:.80} is missing; copy it again"
                    )
                is_tuned = name == "percussion" and track.get("trackType", "").startswith("pitched")
                names[file] = "pitched_percussion" if is_tuned else name
    return Song(group_files([*folder.mixture(), *((names[file], file) for file in sorted(names))]))


def _read_yaml(path: Path) -> Any:
    try:
        return parse_yaml(read_text_file(path, _MAX_YAML_BYTES))
    except ParameterError as error:
        raise InputError(f"{path}: {error}") from None


@contextmanager
def _needing(path: Path, wanted: str) -> Iterator[None]:
    """Turn what goes wrong on metadata of another shape into one error."""
    try:
        yield
    except InputError:
        raise
    except LookupError, TypeError, AttributeError, ValueError:
        raise InputError(f"{path}: it must give {wanted}; copy it again") from None
