"""Find and read the audio that a JAMS is checked against: its mixture, and any stems."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from muda2.dsp import Samples
from muda2.errors import InputError
from muda2.files.audio.reader import is_audio_file, read_audio
from muda2.files.folders import files_in
from muda2.files.pairing import audio_for, is_jams_file
from muda2.files.song_layouts import is_song, read_song
from muda2.files.songs import MIXTURE, STEMS_SUFFIX, Song, saved_path
from muda2.jams_io.convert import check_packed
from muda2.model import History, Recording
from muda2.model.audio_loading import load_audio, read_source, shape_of
from muda2.model.sources import AS_IT_IS
from muda2.model.stems import Parts, check_parts


@dataclass(frozen=True)
class FoundAudio:
    """A mixture, with the stems that could be read and the `faults` of those that could not."""

    mixture: Samples
    sr: int
    stems: Parts = field(default_factory=dict)
    faults: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_parts(cls, parts: Parts, sr: int) -> FoundAudio:
        """Take arrays by name. Without a mixture, they are summed as `jam_pack` sums them."""
        if MIXTURE not in parts:
            parts = Recording.from_samples(parts, sr).parts()
        y = parts[MIXTURE]
        stems = {name: stem for name, stem in parts.items() if name != MIXTURE}
        faults = {
            name: f"the stem {name!r} has the shape {stem.shape}, and the mixture {y.shape}"
            for name, stem in stems.items()
            if stem.shape != y.shape
        }
        return cls(y, sr, {name: stems[name] for name in stems if name not in faults}, faults)

    @classmethod
    def from_packed(cls, packed: Any) -> FoundAudio:
        return cls.from_parts(*check_packed(packed, "the packed audio"))

    @classmethod
    def from_argument(cls, audio: Any, history: History) -> FoundAudio:
        """Read a file with the stems saved beside it, a song, a dict of files, or ``(y, sr)``."""
        if isinstance(audio, tuple):
            return cls.from_parts(*check_parts(audio[0], audio[1], "the audio"))
        if isinstance(audio, Mapping):
            audio = Song.from_files(audio)
        elif isinstance(audio, str | PathLike):
            path = Path(audio)
            if path.is_dir() and history.output and history.output.stems:
                path = _mixture_in(path) or path
            if not is_song(path):
                return _read_with_saved_stems(path, history)
            audio = read_song(path)
        song = load_audio(Recording.from_labels([], History(), {}), audio, AS_IT_IS)
        return cls.from_parts(song.parts(), song.shape.sr)


def audio_beside(path: Path, history: History, named: Collection[str]) -> Path | Song | None:
    """Find the recording of a JAMS file's name, or else the song whose folder has no other JAMS.

    `named` are the stems that its labels name.
    """
    folder, output = path.parent, history.output
    namesake = audio_for(path) or audio_for(path.with_suffix(".stem.jams"))  # for a .stem.mp4
    is_output = bool(history.entries or (output and output.hash))
    if namesake and not is_output and namesake.with_suffix(STEMS_SUFFIX).is_dir():
        return read_song(namesake)
    if namesake and (namesake.stem != MIXTURE or is_output):
        is_a_stem = output and namesake.stem in (output.stems or ())
        return (is_a_stem and _mixture_in(folder)) or namesake
    if sum(map(is_jams_file, files_in(folder))) > 1:
        return namesake
    if is_output:
        mixture = _mixture_in(folder) if output and output.hash else None
        return None if mixture and _is_source(mixture, history) else mixture
    try:
        song = read_song(folder)
        if song.jams is None or not song.stems.keys() - {MIXTURE}:
            return namesake
        if not song.stems.keys() & {MIXTURE, *named}:
            shape_of(song)  # Clips that could not be stems are no song.
            return song if len(song.audio_paths) > 1 else None
    except InputError:
        return namesake
    return song


def _mixture_in(folder: Path) -> Path | None:
    return next((p for p in files_in(folder) if p.stem == MIXTURE and is_audio_file(p)), None)


def _is_source(mixture: Path, history: History) -> bool:
    """Tell whether an output was saved without audio, in the folder of the song it came from."""
    source, output = history.source, history.output
    if not (source and output) or source.name != mixture.absolute().parent.name:
        return False
    window = source.load.window(source.sr, source.n_samples, source.name)
    return read_source(mixture, *window)[1].hash == source.hash != output.hash


def _read_with_saved_stems(path: Path, history: History) -> FoundAudio:
    y, info = read_audio(path)
    parts, faults = {MIXTURE: y}, {}
    for name in (history.output and history.output.stems) or ():
        try:
            parts[name], stem_info = read_audio(saved_path(path, name))
        except InputError as error:
            faults[name] = f"the stem {name!r} cannot be read; muda2 replay rebuilds it ({error})"
            continue
        if stem_info.sr != info.sr:
            faults[name] = (
                f"the stem {name!r} is at {stem_info.sr} Hz, and the mixture at {info.sr}"
            )
            del parts[name]
    found = FoundAudio.from_parts(parts, info.sr)
    return FoundAudio(y, info.sr, found.stems, {**faults, **found.faults})
