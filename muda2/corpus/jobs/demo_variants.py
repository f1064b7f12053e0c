"""Write the demo piece and a dozen variants of it, and read back how their labels moved."""

from collections import defaultdict
from pathlib import Path

from muda2 import deformers
from muda2.core.combinators import Pipeline, Union
from muda2.core.recipe import Recipe
from muda2.corpus.demo import demo_piece
from muda2.corpus.jobs.augment import augment_corpus
from muda2.errors import InputError, ParameterError
from muda2.jams_io.loading import load_labels
from muda2.jams_io.saving import save

SOURCE = Path("source", "four-bars.wav")
RUN = Path("variants")


def write_demo(out: Path) -> list[dict[str, str]]:
    """Write `SOURCE` and `RUN` under `out`, keeping whatever an earlier call left there."""
    if out.exists() and not out.is_dir():
        raise ParameterError(f"{out}: this is a file; give a folder for the demo")
    audio, labels = out / SOURCE, out / SOURCE.with_suffix(".jams")
    if not (audio.exists() and labels.exists()):
        save(audio, labels, demo_piece())
    changes = _changes()
    frame = augment_corpus(audio, Union(list(changes.values())), out / RUN, seed=0, workers=1)
    if frame.attrs["failures"]:
        raise InputError(f"{out}: the demo failed; give it a new folder")
    paths = [out / RUN / name for name in frame["jams"][frame["source"] == SOURCE.name]]
    variants = [
        _describe(path, path.stem, change) for path, change in zip(paths, changes, strict=True)
    ]
    return [_describe(labels, "source", ""), *variants]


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


def _describe(path: Path, file: str, change: str) -> dict[str, str]:
    """Give a few labels of one file as text, by their headings; empty where it has none."""
    tables = load_labels(path).labels
    values = defaultdict(list, {table.namespace: table.values.tolist() for table in tables})
    keys, chords, tempos, notes = (values[n] for n in ("key_mode", "chord", "tempo", "note_midi"))
    beats = [time for table in tables if table.namespace == "beat" for time in table.times]
    return {
        "file": file,
        "change": change,
        "key": keys[0] if keys else "",
        "first chords": " ".join(chords[:3]),
        "BPM": f"{tempos[0]:.4g}" if tempos else "",
        "top note": f"{max(notes):.4g}" if notes else "",
        "2nd beat": f"{beats[1]:.3f} s" if beats[1:] else "",
    }
