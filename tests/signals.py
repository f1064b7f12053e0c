"""Synthesized recordings whose labels are true by construction, and ways to hear them again."""

import jams
import numpy as np
import soundfile

import muda2

SR = 22050
CLICK_TIMES = [0.4, 0.95, 1.4, 2.05, 2.6]
NOTES = [(0.2, 0.7, 220.0), (1.1, 0.7, 329.63), (2.0, 0.8, 440.0)]  # time, duration, Hz


def annotation(namespace, rows, **fields):
    made = jams.Annotation(namespace, **fields)
    for time, duration, value in rows:
        made.append(time=time, duration=duration, value=value, confidence=1.0)
    return made


def pack(y, *annotations, sr=SR):
    jam = jams.JAMS()
    jam.annotations.extend(annotations)
    return muda2.jam_pack(jam, _audio={"y": np.asarray(y, np.float32), "sr": sr})


def sine(hz, seconds, sr=SR, level=0.3):
    return (level * np.sin(2 * np.pi * hz * np.arange(round(seconds * sr)) / sr)).astype(np.float32)


def rows(jam, namespace=None):
    """The (time, duration, value) rows of the first annotation, or the first of a namespace."""
    found = next(a for a in jam.annotations if namespace in (None, a.namespace))
    return [tuple(row[:3]) for row in found.data]


def only(recipe, jam, **options):
    (output,) = recipe.transform(jam, **options)
    return output


def samples(jam):
    return muda2.get_audio(jam)[0]


def clicks(channels=None, sr=SR):
    """Three seconds of short bursts, labelled as onsets."""
    y = np.zeros(3 * sr, np.float32)
    t = np.arange(round(0.004 * sr)) / sr
    burst = sum(np.cos(2 * np.pi * hz * t) for hz in (700, 1500, 3100)) * np.exp(-t / 0.001) / 6
    for time in CLICK_TIMES:
        y[round(time * sr) :][: len(t)] = burst
    onsets = annotation("onset", [(time, 0, None) for time in CLICK_TIMES])
    return pack(_spread(y, channels), onsets, sr=sr)


def tones(channels=None, sr=SR):
    """Three seconds of sine notes, labelled as notes, f0, chords, a key and a tag."""
    y = np.zeros(3 * sr, np.float32)
    for time, duration, hz in NOTES:
        tone = sine(hz, duration, sr)
        edge = np.minimum(np.arange(len(tone)), np.arange(len(tone))[::-1]) / (0.01 * sr)
        y[round(time * sr) :][: len(tone)] = tone * np.minimum(edge, 1)
    grid = np.arange(300) / 100
    f0 = [next((hz for t, d, hz in NOTES if t <= time < t + d), 0.0) for time in grid]
    return pack(
        _spread(y, channels),
        annotation("note_hz", NOTES),
        annotation("pitch_hz", zip(grid, [0] * 300, f0, strict=True)),
        annotation("chord", [(0, 1, "A:maj"), (1, 1, "E:7"), (2, 1, "A:maj")]),
        annotation("key_mode", [(0, 3, "A:major")]),
        annotation("tag_open", [(0, 0, "sine")]),
        sr=sr,
    )


def write(folder, name, jam, suffix=".wav", subtype=None):
    """Write a recording and its JAMS with soundfile and jams alone."""
    folder.mkdir(parents=True, exist_ok=True)
    y, sr = muda2.get_audio(jam)
    soundfile.write(folder / f"{name}{suffix}", y.T, sr, subtype)
    plain = jams.JAMS(file_metadata={"duration": y.shape[-1] / sr})
    plain.annotations.extend(jam.annotations)
    plain.save(str(folder / f"{name}.jams"))
    return folder / f"{name}.jams", folder / f"{name}{suffix}"


def write_noise(path, seconds=4.0, seed=0, sr=SR):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.random.default_rng(seed).normal(0, 0.1, round(seconds * sr)), sr)
    return path


def heard_hz(y, sr, start, end):
    """The strongest frequency between two times."""
    span = np.atleast_2d(y)[0, round(start * sr) : round(end * sr)]
    spectrum = np.abs(np.fft.rfft(span * np.hanning(len(span)), 1 << 17))
    return spectrum.argmax() * sr / (1 << 17)


def assert_clicks_are_labelled(jam, within_s=0.004):
    """The level leaps at each onset, and nowhere else."""
    y, sr = muda2.get_audio(jam)
    level = np.abs(np.atleast_2d(y)).max(axis=0)

    def peak(start, end):
        return level[max(0, round(start * sr)) : max(0, round(end * sr))].max(initial=0)

    def leaps(time):
        here = peak(time - within_s, time + within_s)
        return here > 1.5 * peak(time - 0.04, time - within_s) and here > 0.1 * peak(
            time, time + 0.04
        )

    times = [row.time for a in jam.annotations if a.namespace == "onset" for row in a.data]
    inner = [time for time in times if 0.01 < time < len(level) / sr - 0.01]
    for time in inner:
        if sum(abs(other - time) < 0.06 for other in times) == 1:
            assert leaps(time), f"no click at the onset {time}"
    loud = np.flatnonzero(level > 0.6 * level.max()) / sr if inner else []
    for time in np.unique(np.round(loud, 3)):
        is_near_a_label = any(-0.02 < time - onset < 0.05 for onset in [0, *times])
        assert is_near_a_label or peak(time - 0.04, time - within_s) > 0.1 * level.max(), (
            f"no onset at {time}"
        )


def assert_tones_are_labelled(jam, within_cents=12):
    """Each note sounds at its frequency, and the f0 track says the same."""
    y, sr = muda2.get_audio(jam)
    f0 = np.array(rows(jam, "pitch_hz")).reshape(-1, 3)
    for time, duration, hz in rows(jam, "note_hz"):
        if duration > 0.2:
            start, end = time + 0.04, time + duration - 0.04
            assert abs(1200 * np.log2(heard_hz(y, sr, start, end) / hz)) < within_cents
            points = f0[(f0[:, 0] > start) & (f0[:, 0] < end), 2]
            assert len(points) and abs(1200 * np.log2(points.mean() / hz)) < within_cents


def _spread(y, channels):
    return y if channels is None else np.outer(np.linspace(1, 0.5, channels), y)
