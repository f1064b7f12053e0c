"""Tiny corpora of tones, whose classes any model can tell apart."""

import numpy as np
import soundfile

SR = 12000
# The classes differ in register and in timbre, since the timbre networks pool over pitch.
VOICES = {"buzz": (110, 30), "hum": (440, 3), "whistle": (1760, 1)}


def tone(name, rng, duration_s=1.0):
    hz, n_partials = VOICES[name]
    phase = 2 * np.pi * hz * rng.uniform(0.97, 1.03) * np.arange(round(duration_s * SR)) / SR
    y = sum(np.sin(partial * phase) for partial in range(1, n_partials + 1))
    return 0.5 * y / np.abs(y).max() + rng.normal(0, 0.001, len(y))


def write_audio(path, y):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, y, SR)


def class_folders(root, n_songs=5, seed=0):
    """Two clips of each song."""
    rng = np.random.default_rng(seed)
    for name in VOICES:
        for song, part in np.ndindex(n_songs, 2):
            write_audio(root / name / f"{name}{song}__{part}.wav", tone(name, rng))
    return root


def medleydb(root, n_artists=5):
    """Two tracks of each artist, in which the three stems play one after another for 2 s."""
    rng = np.random.default_rng(0)
    activations = root / "Annotations/Instrument_Activations/ACTIVATION_CONF"
    activations.mkdir(parents=True)
    for artist, number in np.ndindex(n_artists, 2):
        track, order = f"Band{artist}_Song{number}", rng.permutation(list(VOICES))
        folder = root / "Audio" / track
        y = np.concatenate([tone(name, rng, 2.0) for name in order])
        write_audio(folder / f"{track}_MIX.wav", y)
        write_audio(folder / f"{track}_STEMS/{track}_STEM_01.wav", y[:100])
        stems = "".join(f"  S0{i + 1}:\n    instrument: {name}\n" for i, name in enumerate(order))
        (folder / f"{track}_METADATA.yaml").write_text(f"artist: Band {artist}\nstems:\n{stems}")
        times = np.arange(61) / 10
        rows = np.c_[times, np.where(np.minimum(times // 2, 2)[:, None] == range(3), 0.9, 0.1)]
        path = activations / f"{track}_ACTIVATION_CONF.lab"
        np.savetxt(path, rows, "%.4f", ",", header="time,S01,S02,S03", comments="")
    return root
