import librosa
import mir_eval
import numpy as np
from signals import rows

import muda2
from muda2.corpus.demo import demo_piece


def test_jams_and_mir_eval_accept_the_piece():
    jam = demo_piece()
    assert jam.validate()
    intervals, labels = jam.annotations["chord", 0].to_interval_values()
    assert mir_eval.chord.evaluate(intervals, labels, intervals, labels)["sevenths"] == 1


def test_every_labelled_note_stands_out_in_the_audio():
    jam = demo_piece()
    y, sr = muda2.get_audio(jam)
    for time, duration, note in rows(jam, "note_midi"):
        span = y[round(time * sr) : round((time + duration) * sr)]
        wave = np.outer(librosa.midi_to_hz(note + np.array([-0.5, 0, 0.5])), range(len(span)))
        flat, labelled, sharp = np.abs(np.exp(2j * np.pi * wave / sr) @ span)
        assert labelled > 3 * max(flat, sharp)


def test_the_notes_under_each_chord_spell_it():
    jam = demo_piece()
    for time, duration, chord in rows(jam, "chord"):
        root, degrees, _ = mir_eval.chord.encode(chord)
        notes = [row for row in rows(jam, "note_midi") if time <= row[0] < time + duration - 0.01]
        held = {note % 12 for _, length, note in notes if length > 0.5}
        assert held == set((root + np.flatnonzero(degrees)) % 12)


def test_the_beats_are_heard():
    jam = demo_piece()
    y, sr = muda2.get_audio(jam)
    treble = np.abs(np.diff(y, 4))
    for time, _, _ in rows(jam, "beat")[1:]:
        near = treble[round((time - 0.2) * sr) : round((time + 0.2) * sr)]
        assert abs(near.argmax() / sr - 0.2) < 0.005
