"""Test signals, and measurements of audio effects that owe nothing to muda2."""

import subprocess

import numpy as np
import scipy.signal

SR = 22050


def noise(*shape, level=0.1, seed=0):
    """Read-only white noise."""
    y = level * np.random.default_rng(seed).standard_normal(shape, np.float32)
    y.flags.writeable = False
    return y


def sine(frequency_hz, seconds=1.0, sr=SR, level=0.5):
    return (level * np.sin(2 * np.pi * frequency_hz * np.arange(seconds * sr) / sr)).astype("f4")


def impulse(n=SR, at=SR // 2):
    return scipy.signal.unit_impulse(n, at, np.float32)


def level_db(y):
    return 10 * np.log10(np.mean(np.square(y, dtype=float)) + 1e-300)


def error_db(y, truth):
    assert y.shape == truth.shape
    return level_db(y - truth) - level_db(truth)


def response_db(taps, frequencies_hz, sr=SR):
    _, response = scipy.signal.freqz(taps, worN=np.array(frequencies_hz, float, ndmin=1), fs=sr)
    return 20 * np.log10(np.abs(response) + 1e-300)


def lag(y, reference):
    """How many samples `y` is later than `reference`."""
    return int(np.argmax(scipy.signal.correlate(y, reference))) - len(reference) + 1


def rt60_s(taps, sr=SR):
    """From the slope of Schroeder's decay curve between -5 and -35 dB."""
    remaining = np.cumsum(np.square(taps[::-1], dtype=float))[::-1] + 1e-300
    decay_db = 10 * np.log10(remaining / remaining[0])
    span = np.flatnonzero((decay_db < -5) & (decay_db > -35))
    return -60 / np.polyfit(span / sr, decay_db[span], 1)[0]


def through_sox(sox, y, sr, effect):
    """`y` after a sox effect, in float throughout."""
    channels = np.atleast_2d(y)
    raw = ["-t", "f32", "-r", str(sr), "-c", str(len(channels)), "-"]
    done = subprocess.run(
        [sox, *raw, *raw, *effect.split()], input=channels.T.tobytes(), capture_output=True
    )
    assert done.returncode == 0 and b"clipped" not in done.stderr, done.stderr
    return np.frombuffer(done.stdout, np.float32).reshape(-1, len(channels)).T.reshape(y.shape)
