"""Signals whose stretched and shifted forms are known, and ways to measure them."""

import numpy as np

SR = 22050


def tone(hz, seconds=1.0, sr=SR):
    return (0.5 * np.sin(2 * np.pi * hz * np.arange(round(seconds * sr)) / sr)).astype(np.float32)


def noise(*shape):
    return np.random.default_rng(0).normal(0, 0.1, shape).astype(np.float32)


def bursts(onsets, n):
    """Short decaying noises that start at the samples `onsets`."""
    y = np.zeros(n, np.float32)
    for onset in onsets:
        y[round(onset) :][:200] = 4 * noise(200) * np.exp(-np.arange(200) / 50)
    return y


def change(warp, y, rate=1.0, semitones=0.0, sr=SR):
    """A plain stretch and shift through an engine's `warp`."""
    n = y.shape[-1]
    anchors = np.array([0.0, n]), np.array([0.0, n / rate])
    return warp(y, sr, *anchors, max(1, round(n / rate)), semitones)


def level_db(y):
    return 10 * np.log10(np.mean(np.square(y, dtype=float)) + 1e-30)


def cents_off(y, hz, sr=SR):
    """How far the middle of a tone lies from `hz`, by its zero crossings."""
    y = y[len(y) // 4 : -len(y) // 4].astype(float)
    rising = np.flatnonzero((y[:-1] < 0) & (y[1:] >= 0))
    crossings = rising + y[rising] / (y[rising] - y[rising + 1])
    return abs(1200 * np.log2(sr / np.polyfit(np.arange(len(rising)), crossings, 1)[0] / hz))


def worst_onset_ms(y, onsets):
    """The largest distance from an onset to where a tenth of the energy around it has arrived."""
    errors = []
    for onset in np.rint(onsets).astype(int):
        first = max(0, onset - SR // 6)
        energy = np.cumsum(y[first : onset + SR // 6] ** 2)
        errors.append(abs(first + np.searchsorted(energy, energy[-1] / 10) - onset))
    return 1000 * max(errors) / SR
