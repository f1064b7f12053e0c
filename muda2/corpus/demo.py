"""The demo: a short synthesized piece whose labels are true by construction, and its variants.

The score counts in beats and MIDI numbers. The audio and the labels are both made from it.
"""

from collections import defaultdict
from pathlib import Path

import jams
import numpy as np

from muda2 import deformers
from muda2.core.combinators import Pipeline, Union
from muda2.core.recipe import Recipe
from muda2.corpus.jobs.augment import augment_corpus
from muda2.errors import InputError, ParameterError
from muda2.jams_io.loading import jam_pack, load_labels
from muda2.jams_io.saving import save

SOURCE = Path("source", "four-bars.wav")
RUN = Path("variants")
SR = 22050
TEMPO_BPM = 100.0
BEAT_S = 60 / TEMPO_BPM
BEATS_PER_BAR = 4
N_BEATS = 16

# First beat, length, label, and the notes of the left hand from the bass up.
_CHORDS = [
    (0, 4, "C:maj", (48, 55, 64)),
    (4, 4, "A:min", (45, 52, 60)),
    (8, 2, "F:maj", (41, 57, 60)),
    (10, 2, "G:7", (43, 53, 59)),
    (12, 4, "C:maj", (48, 55, 64)),
]
# First beat, length, note.
_MELODY = [
    *[(0, 1, 76), (1, 1, 79), (2, 1, 76), (3, 0.5, 74), (3.5, 0.5, 72)],
    *[(4, 1, 72), (5, 1, 76), (6, 2, 69)],
    *[(8, 1, 69), (9, 0.5, 72), (9.5, 0.5, 77), (10, 1, 74), (11, 1, 71)],
    *[(12, 1, 72), (13, 1, 67), (14, 2, 72)],
]
_SEGMENTS = [(0, 8, "question"), (8, 8, "answer")]
_ATTACK_S, _RELEASE_S = 0.004, 0.06
_PEAK = 0.6


def demo_piece() -> jams.JAMS:
    """Synthesize four bars in C major, with their labels.

    Returns
    -------
    jams.JAMS
        With the audio packed, and chords, a key, beats, a tempo, notes, segments and a tag.

    Examples
    --------
    >>> demo_piece().file_metadata.duration
    9.6
    """
    left_hand = [(start, length, note) for start, length, _, notes in _CHORDS for note in notes]
    y = _play(_MELODY) + 0.6 * _play(left_hand) + _ticks()
    jam = jams.JAMS(file_metadata={"title": "Four bars", "artist": "muda2"})
    score: dict[str, list] = {
        "chord": [chord[:3] for chord in _CHORDS],
        "key_mode": [(0, N_BEATS, "C:major")],
        "beat": [(beat, 0, beat % BEATS_PER_BAR + 1) for beat in range(N_BEATS)],
        "tempo": [(0, N_BEATS, TEMPO_BPM)],
        "note_midi": _MELODY + left_hand,
        "segment_open": _SEGMENTS,
        "tag_open": [(0, N_BEATS, "electric piano")],
    }
    for namespace, rows in score.items():
        annotation = jams.Annotation(namespace, time=0.0, duration=_seconds(N_BEATS))
        annotation.annotation_metadata.data_source = "the score that the audio is synthesized from"
        for start, length, value in rows:
            time, end = _seconds(start), _seconds(start + length)
            annotation.append(time=time, duration=end - time, value=value, confidence=1.0)
        jam.annotations.append(annotation)
    return jam_pack(jam, _audio={"y": (y * _PEAK / np.abs(y).max()).astype(np.float32), "sr": SR})


def _seconds(beats: float) -> float:
    return round(beats * BEAT_S, 6)


def _sample(beats: float) -> int:
    return round(beats * BEAT_S * SR)


def _play(notes: list) -> np.ndarray:
    """Synthesize struck tones whose higher partials die sooner, silent outside their labels."""
    y = np.zeros(_sample(N_BEATS))
    for start, length, note in notes:
        span = y[_sample(start) : _sample(start + length)]
        t = np.arange(len(span)) / SR
        partial = np.arange(1, 7)[:, None]
        hz = 440 * 2 ** ((note - 69) / 12) * partial
        tone = np.sin(2 * np.pi * hz * t) * np.exp(-t * (0.2 + 0.7 * partial)) / partial**1.7
        span += tone.sum(axis=0) * np.minimum(1, np.minimum(t / _ATTACK_S, t[::-1] / _RELEASE_S))
    return y


def _ticks() -> np.ndarray:
    """Synthesize a soft wood block on every beat, louder on the first of a bar."""
    y = np.zeros(_sample(N_BEATS))
    t = np.arange(_sample(0.1)) / SR
    tick = sum(np.sin(2 * np.pi * hz * t) for hz in (1870, 2930, 4410)) * np.exp(-t / 0.005)
    for beat in range(N_BEATS):
        y[_sample(beat) :][: len(t)] = tick * (0.12 if beat % BEATS_PER_BAR else 0.2)
    return y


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
