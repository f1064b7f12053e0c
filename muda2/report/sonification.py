"""Make an excerpt's labels audible, as clicks and tones at `SR`."""

from collections.abc import Iterable

import mir_eval
import numpy as np

from muda2.dsp import Samples
from muda2.labels.values import midi_to_hz
from muda2.report.excerpt import Excerpt
from muda2.validation.pitch_evidence import chord_tones

SR = 16000
_BEAT_HZ, _DOWNBEAT_HZ, _ONSET_HZ = 880, 1320, 1000
_CHORD_OCTAVES = (48, 60)  # the MIDI numbers of C3 and C4
_FADE_SAMPLES = 16
_MOST_VOICES = 32


def sonify(excerpt: Excerpt) -> Samples | None:
    """Render clicks for beats and onsets, and tones for chords and for notes or else f0."""
    if excerpt.duration < 0.1:
        return None
    notes = [np.array([(start, pitch), (end, pitch)]) for start, end, pitch in excerpt.notes]
    beats = _clicks(excerpt, (time for time, is_first in excerpt.beats if not is_first), _BEAT_HZ)
    beats += _clicks(excerpt, (time for time, is_first in excerpt.beats if is_first), _DOWNBEAT_HZ)
    parts = [
        (0.6, beats),
        (0.6, _clicks(excerpt, excerpt.onsets, _ONSET_HZ)),
        (0.3, _tones(excerpt, _chord_lines(excerpt))),
        (0.6, _tones(excerpt, notes or excerpt.f0_lines)),
    ]
    heard = [gain * y / np.abs(y).max() for gain, y in parts if y.any()]
    return np.sum(heard, axis=0, dtype=np.float32) if heard else None


def _clicks(excerpt: Excerpt, times: Iterable[float], hz: float) -> np.ndarray:
    seconds = np.arange(SR // 10) / SR
    click = np.sin(2 * np.pi * hz * seconds) * np.exp(-100 * seconds)
    starts = np.sort(list(times)) - excerpt.start
    return mir_eval.sonify.clicks(starts, SR, click, int(excerpt.duration * SR))


def _chord_lines(excerpt: Excerpt) -> list[np.ndarray]:
    """List a line for each tone of each chord. (mir_eval cannot sound a single chord.)"""
    return [
        np.array([(start, octave + tone), (end, octave + tone)])
        for start, end, name in excerpt.lane("chords")
        for tone in chord_tones(name)
        for octave in _CHORD_OCTAVES
    ]


def _tones(excerpt: Excerpt, lines: list[np.ndarray]) -> np.ndarray:
    """Render a sine for each line of time and pitch, unless too many are sounding already."""
    y, n_voices = np.zeros((2, int(excerpt.duration * SR)))
    for line in sorted(lines, key=lambda line: line[0, 0]):
        places = (line[:, 0] - excerpt.start) * SR
        first, stop = places[[0, -1]].clip(0, len(y)).astype(int)
        if first < stop and n_voices[first] < _MOST_VOICES:
            samples = np.arange(first, stop)
            hz = midi_to_hz(np.interp(samples, places, line[:, 1]))
            fade = np.minimum(np.minimum(samples - first, stop - samples) / _FADE_SAMPLES, 1)
            y[first:stop] += np.sin(2 * np.pi * hz.cumsum() / SR) * fade * (hz < SR / 2)
            n_voices[first:stop] += 1
    return y
