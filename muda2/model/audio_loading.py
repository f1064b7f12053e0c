"""Give labels their audio from a file: decode a window of it, convert it, and cut them to match."""

from dataclasses import replace
from pathlib import Path

from muda2.dsp import Samples
from muda2.dsp.channels import downmix
from muda2.dsp.resample import resample
from muda2.errors import naming
from muda2.files.audio.reader import audio_info, read_audio
from muda2.labels import Effect, TimeMap
from muda2.labels.apply import apply_effect
from muda2.model.history import LoadOptions, SourceInfo
from muda2.model.matching import note_other_length, refuse_other_audio
from muda2.model.recording import Recording
from muda2.model.signal import check_audio


def load_audio(labels: Recording, path: Path, options: LoadOptions) -> Recording:
    """Load a file as the audio of these labels. Only the window that is asked for is decoded."""
    if options.cuts:
        info = audio_info(path)
        start, stop = options.window(info.sr, info.n_samples, path)
        y, info = read_audio(path, start, stop - start)
    else:
        y, info = read_audio(path)
    check_audio(y, info.sr, str(path))
    source = SourceInfo.from_samples(y, info.sr, info, path.name)
    refuse_other_audio(labels, source, y if y.shape[-1] == info.n_samples else None, path)
    history = note_other_length(labels, source)
    history = replace(history, paths=(*history.paths, str(path.absolute())))
    return attach_window(replace(labels, history=history), y, source, options)


def attach_window(
    labels: Recording, y: Samples, source: SourceInfo, options: LoadOptions
) -> Recording:
    """Give the labels `y`, the window of `source` that `options` ask for, as it was decoded."""
    sr = source.sr
    source = replace(source, load=options.in_effect(y, sr, source.n_samples))
    with naming(source.name or "the audio"):
        if y.shape[-1] < source.n_samples:
            start, stop = (n / sr for n in options.window(sr, source.n_samples, source.name))
            cut, durations = Effect(TimeMap.window(start, stop)), (source.duration, stop - start)
            kept = apply_effect(labels.labels, cut, *durations, on_unknown=options.on_unknown)
            labels = labels.with_labels(kept)
        if options.mono:
            y = downmix(y)
    if source.load.sr:
        y, sr = resample(y, sr, source.load.sr), source.load.sr
    return labels.with_audio(y, sr, source)
