"""Synthesized songs in stems, whose labels are true by construction."""

import jams
import numpy as np
import signals
import soundfile

import muda2

SR = signals.SR
KEYS = {"A:minor": 110.0, "C:major": 130.81, "D:major": 146.83, "E:minor": 164.81}


def of_stem(annotation, stem):
    annotation.sandbox.muda = {"stem": stem}
    return annotation


def make(bpm=120, seconds=8.0, first=0.25, metre=4, key="A:minor", seed=0, channels=None):
    """Give stems and annotations: a click on each beat, a bass on the tonic, and soft noise.

    The click of a downbeat is at 3 kHz, and the others at 1 kHz.
    """
    n, rng = round(seconds * SR), np.random.default_rng(seed)
    times = np.arange(first, seconds - 0.05, 60 / bpm)
    places = [index % metre + 1 for index in range(len(times))]
    drums, t = np.zeros(n, np.float32), np.arange(round(0.02 * SR)) / SR
    for time, place in zip(times, places, strict=True):
        click = 0.4 * np.cos(2 * np.pi * (3000 if place == 1 else 1000) * t) * np.exp(-t / 0.003)
        drums[round(time * SR) :][: len(t)] = click
    stems = {
        "drums": drums,
        "bass": signals.sine(KEYS[key], seconds, level=0.2 + 0.001 * seed),
        "other": rng.normal(0, 0.01, n).astype(np.float32),
    }
    if channels:
        stems = {name: np.stack([y, 0.5 * y]) for name, y in stems.items()}
    beats = [(time, 0, place) for time, place in zip(times.tolist(), places, strict=True)]
    return stems, [
        signals.annotation("beat", beats),
        signals.annotation("key_mode", [(0, seconds, key)]),
        of_stem(signals.annotation("onset", beats), "drums"),
        of_stem(signals.annotation("note_hz", [(0, seconds, KEYS[key])]), "bass"),
    ]


def pack(*extra, mixture=None, **options):
    stems, annotations = make(**options)
    jam = jams.JAMS()
    jam.annotations.extend([*annotations, *extra])
    return muda2.jam_pack(jam, _audio={"stems": stems, "y": mixture, "sr": SR})


def write(folder, *extra, with_mixture=False, without=(), subtype="FLOAT", **options):
    """Write a song's folder with soundfile and jams alone."""
    stems, annotations = make(**options)
    stems = {name: y for name, y in stems.items() if name not in without}
    if with_mixture:
        stems["mixture"] = sum(stems.values())
    folder.mkdir(parents=True)
    for name, y in stems.items():
        soundfile.write(folder / f"{name}.wav", y.T, SR, subtype)
    plain = jams.JAMS(file_metadata={"duration": y.shape[-1] / SR})
    plain.annotations.extend([*annotations, *extra])
    plain.save(str(folder / "song.jams"))
    return folder


def load(folder, **options):
    return muda2.load_jam_audio(folder / "song.jams", folder, **options)


def residual_db(jam):
    """How far the mixture is from the sum of the stems, relative to its level."""
    y = muda2.get_audio(jam)[0].astype(float)
    rest = y - sum(stem.astype(float) for stem in muda2.get_stems(jam).values())
    return 10 * np.log10(max(np.sum(rest**2), 1e-30) / max(np.sum(y**2), 1e-30))
