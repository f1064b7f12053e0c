"""Give labels their audio from files: decode a window of it, convert it, and cut them to match."""

from dataclasses import replace
from pathlib import Path

from muda2.dsp import Samples
from muda2.dsp.channels import downmix
from muda2.dsp.resample import resample
from muda2.errors import InputError, naming
from muda2.files.assets import info_of
from muda2.files.audio.reader import read_audio
from muda2.files.songs import MIXTURE, Song, saved_path
from muda2.labels import Effect, TimeMap
from muda2.labels.apply import apply_effect
from muda2.model.matching import lengths_differ, note_other_length, refuse_other_audio
from muda2.model.recording import Recording
from muda2.model.signal import AudioShape, check_audio
from muda2.model.sources import LoadOptions, OutputInfo, SourceInfo
from muda2.model.stems import Parts, add_up, residual_db, to_common_shape


def load_audio(labels: Recording, audio: Path | Song, options: LoadOptions) -> Recording:
    """Load a file or a song as the audio of these labels. Only the window asked for is decoded."""
    if isinstance(audio, Path):
        audio = with_saved_stems(audio, labels.history.output)
    if isinstance(audio, Song):
        (parts, source), paths = _read_song(audio, options), audio.audio_paths
    else:
        shape = shape_of(audio) if options.cuts else None
        window = options.window(shape.sr, shape.n_samples, audio) if shape else (0, None)
        y, source = read_source(audio, *window)
        parts, paths = {MIXTURE: y}, [audio]
    is_whole = next(iter(parts.values())).shape[-1] == source.n_samples
    refuse_other_audio(labels, source, parts.get(MIXTURE) if is_whole else None, audio)
    history = note_other_length(labels, source)
    history = replace(history, paths=(*history.paths, *(str(path.absolute()) for path in paths)))
    return attach_window(replace(labels, history=history), parts, source, options)


def with_saved_stems(audio: Path, output: OutputInfo | None) -> Path | Song:
    """Add the stems that were saved with an output's mixture, unless all of them are gone."""
    stems = {name: (saved_path(audio, name),) for name in (output and output.stems) or ()}
    if not any(path.exists() for (path,) in stems.values()):
        return audio
    return Song({MIXTURE: (audio,)} | stems, audio)


def shape_of(audio: Path | Song) -> AudioShape:
    """Find the shape that a file or a song loads with. Refuse stems that cannot belong together."""
    infos = {
        path: info_of(path) for path in (audio.audio_paths if isinstance(audio, Song) else [audio])
    }
    longest = max(infos, key=lambda path: infos[path].n_samples / infos[path].sr)
    sr, n_samples = infos[longest].sr, infos[longest].n_samples
    for path, info in infos.items():
        if info.sr != sr:
            raise InputError(
                f"{path}: its rate is {info.sr} Hz, but that of {longest} is {sr} Hz; the stems of "
                "a song need one rate"
            )
        if lengths_differ(info.n_samples / sr, n_samples / sr):
            raise InputError(
                f"{path}: it lasts {info.n_samples / sr:.1f} s, but {longest} lasts "
                f"{n_samples / sr:.1f} s; check that they are stems of one song"
            )
    channels = max(info.channels for info in infos.values())
    return AudioShape(sr, (channels, n_samples) if channels > 1 else (n_samples,))


def read_source(path: Path, start: int = 0, stop: int | None = None) -> tuple[Samples, SourceInfo]:
    """Decode a window of a file, and identify the file by it."""
    y, info = read_audio(path, start, None if stop is None else stop - start)
    if y.size:  # A stem may end before the window.
        check_audio(y, info.sr, str(path))
    return y, SourceInfo.from_samples(y, info.sr, info, path.name)


def attach_window(
    labels: Recording, parts: Parts, source: SourceInfo, options: LoadOptions
) -> Recording:
    """Give the labels `parts`, the window of `source` that `options` ask for, as it was decoded."""
    sr, first = source.sr, next(iter(parts.values()))
    source = replace(source, load=options.in_effect(first, sr, source.n_samples))
    if source.stems and source.residual_db is None:  # It is summed anew from the converted stems.
        parts = {name: y for name, y in parts.items() if name != MIXTURE}
    with naming(source.name or "the audio"):
        if first.shape[-1] < source.n_samples:
            start, stop = (n / sr for n in options.window(sr, source.n_samples, source.name))
            cut, durations = Effect(TimeMap.window(start, stop)), (source.duration, stop - start)
            kept = apply_effect(labels.labels, cut, *durations, on_unknown=options.on_unknown)
            labels = labels.with_labels(kept)
        if options.mono:
            parts = {name: downmix(y) for name, y in parts.items()}
    if source.load.sr:
        parts = {name: resample(y, sr, source.load.sr) for name, y in parts.items()}
    return labels.with_audio(parts, source.load.sr or sr, source)


def _read_song(song: Song, options: LoadOptions) -> tuple[Parts, SourceInfo]:
    shape = shape_of(song)
    start, stop = options.window(shape.sr, shape.n_samples, song)
    read = {path: read_source(path, start, stop) for path in song.audio_paths}
    fitted = to_common_shape({path: y for path, (y, _) in read.items()}, stop - start)
    parts = {
        name: add_up(*map(fitted.__getitem__, paths)) if len(paths) > 1 else fitted[paths[0]]
        for name, paths in song.stems.items()
    }
    files = [(name, read[path][1]) for name, paths in song.stems.items() for path in paths]
    source = SourceInfo.from_stems(files, residual_db(parts) if MIXTURE in parts else None)
    return parts, replace(source, name=song.path.absolute().name if song.path else None)
