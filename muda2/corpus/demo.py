"""A short synthesized piece whose labels are true by construction.

The score counts in beats and MIDI numbers. The audio and the labels are both made from it.
"""

import jams
import numpy as np

from muda2.jams_io.loading import jam_pack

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
