"""Write the demo piece and a dozen variants of it, and read back how their labels moved."""

from pathlib import Path
from typing import NamedTuple

from muda2 import deformers
from muda2.core.combinators import Pipeline, Union
from muda2.core.recipe import Recipe
from muda2.corpus.demo import demo_piece
from muda2.corpus.jobs.augment import run_corpus
from muda2.errors import InputError, ParameterError
from muda2.jams_io.reader import read_jams
from muda2.jams_io.saving import save

SOURCE = Path("source", "four-bars.wav")
RUN = Path("variants")


class Labels(NamedTuple):
    """A few labels of one file, as text; empty where it has none."""

    file: str
    change: str
    key: str
    first_chords: str
    bpm: str
    top_note: str
    second_beat: str


def write_demo(out: Path) -> list[Labels]:
    """Write `SOURCE` and `RUN` under `out`, keeping whatever an earlier call left there."""
    if out.exists() and not out.is_dir():
        raise ParameterError(f"{out}: this is a file; give a folder for the demo")
    audio, labels = out / SOURCE, out / SOURCE.with_suffix(".jams")
    if not (audio.exists() and labels.exists()):
        save(audio, labels, demo_piece())
    changes = _changes()
    summary = run_corpus(audio, Union(list(changes.values())), out / RUN, seed=0, workers=1)
    if summary.failures:
        raise InputError(f"{out}: the demo failed; give it a new folder")
    paths = [out / RUN / row["jams"] for row in summary.rows if row["source"] == SOURCE.name]
    variants = [
        _labels(path, path.stem, change) for path, change in zip(paths, changes, strict=True)
    ]
    return [_labels(labels, "source", ""), *variants]


def _changes() -> dict[str, Recipe]:
    return {
        "down 2 semitones": deformers.PitchShift(-2),
        "up 4 semitones": deformers.PitchShift(4),
        "up 30 cents": deformers.PitchShift(0.3),
        "25% faster": deformers.TimeStretch(1.25),
        "20% slower": deformers.TimeStretch(0.8),
        "up 3, 10% faster": Pipeline([deformers.PitchShift(3), deformers.TimeStretch(1.1)]),
        "tape 6% fast": deformers.Speed(1.06),
        "rubato": deformers.TimeWarp(depth=0.2),
        "cut to 2.7-7.7 s": deformers.Crop(start=2.7, duration=5),
        "1 s of silence": deformers.Pad(before=1, after=0),
        "pink noise": deformers.ColoredNoise(color="pink", snr_db=15),
        "reverb": deformers.SyntheticReverb(rt60_s=1.2, direct_to_reverb_db=3),
    }


def _labels(path: Path, file: str, change: str) -> Labels:
    annotations = {annotation.namespace: annotation for annotation in read_jams(path).annotations}
    keys, chords, tempos, notes, beats = (
        list(annotations.get(namespace, ()))
        for namespace in ("key_mode", "chord", "tempo", "note_midi", "beat")
    )
    return Labels(
        file,
        change,
        keys[0].value if keys else "",
        " ".join(chord.value for chord in chords[:3]),
        f"{tempos[0].value:.4g}" if tempos else "",
        f"{max(note.value for note in notes):.4g}" if notes else "",
        f"{beats[1].time:.3f} s" if beats[1:] else "",
    )
