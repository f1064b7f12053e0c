"""A synthesized piece with exact labels, and ways to make those labels wrong."""

import jams
import mir_eval
import numpy as np

from muda2.jams_io.convert import table_from_annotation
from muda2.validation.audit import audit as audit_tables

SR = 22050
NAMES = ["C", "Db", "D", "Eb", "E", "F", "Gb", "G", "Ab", "A", "Bb", "B"]


def annotation(namespace, rows):
    """From (time, duration, value) rows."""
    made = jams.Annotation(namespace)
    made.data.update(jams.Observation(*row, None) for row in rows)
    return made


def hz(midi):
    return 440 * 2 ** ((midi - 69) / 12)


def render(notes, duration_s, n_harmonics=6, detune=0.0):
    """Plucked tones for (time, duration, MIDI pitch) rows."""
    y = np.zeros(round(duration_s * SR))
    for start_s, length_s, pitch in notes:
        t = np.arange(round(length_s * SR)) / SR
        tone = sum(
            np.sin(2 * np.pi * h * hz(pitch + detune) * t) / h for h in range(1, n_harmonics + 1)
        )
        envelope = np.minimum(t / 0.004, 1) * np.minimum((length_s - t) / 0.02, 1) * np.exp(-2 * t)
        y[round(start_s * SR) :][: len(t)] += tone * envelope
    return (0.08 * y).astype(np.float32)


def piece(seed=0, detune=0.0):
    """Eight bars of a melody over triads: the samples, and annotations by namespace."""
    rng, beat_s = np.random.default_rng(seed), 0.56
    melody, backing, chords = [], [], []
    for bar, root in enumerate([0, 5, 7, 9, 2, 7, 0, 5]):
        start_s, is_minor = 0.3 + 4 * bar * beat_s, root in (2, 9)
        tones = [root, root + 4 - is_minor, root + 7]
        chords.append((start_s, 4 * beat_s, f"{NAMES[root]}:{'min' if is_minor else 'maj'}"))
        for beat in range(4):
            time_s = start_s + beat * beat_s
            melody.append((time_s, 0.9 * beat_s, 67 + int(rng.choice([0, 2, 4, 5, 7, 9, 10]))))
            backing += [(time_s, 0.9 * beat_s, 48 + tone) for tone in tones]
    f0 = [(t + step, 0.0, hz(p)) for t, length, p in melody for step in np.arange(0, length, 0.01)]
    beats = [(time_s, 0.0, None) for time_s, _, _ in melody]
    labels = {"note_midi": melody, "pitch_hz": f0, "chord": chords, "beat": beats, "onset": beats}
    y = render(melody + backing, 19, detune=detune)
    return y, {name: annotation(name, rows) for name, rows in labels.items()}


def moved(original, seconds=0.0, semitones=0, end_s=np.inf):
    """An annotation made late and high, without the rows that then start outside the audio."""

    def chord(label):
        root, colon, rest = label.partition(":")
        if not colon:
            return label
        return NAMES[(mir_eval.chord.pitch_class_to_semitone(root) + semitones) % 12] + ":" + rest

    ratio = 2 ** (semitones / 12)
    changes = {
        "chord": chord,
        "note_midi": lambda value: value + semitones,
        "note_hz": lambda value: value * ratio,
        "pitch_hz": lambda value: value * ratio,
        "pitch_contour": lambda value: value | {"frequency": value["frequency"] * ratio},
    }
    change = changes.get(original.namespace if semitones else None, lambda value: value)
    rows = (
        (time + seconds, duration, change(value), confidence)
        for time, duration, value, confidence in original.data
        if 0 <= time + seconds < end_s
    )
    made = jams.Annotation(original.namespace)
    made.data.update(jams.Observation(*row) for row in rows)
    return made


def audit(annotations, spectra):
    return audit_tables(list(map(table_from_annotation, annotations)), spectra)
