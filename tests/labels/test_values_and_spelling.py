"""Unvoiced values, several voices, weights in a mix, and the finer points of spelling."""

import numpy as np
import pytest
from signals import annotation, only, pack, rows, sine, write

import muda2
from muda2 import deformers as d


def shifted(semitones, *annotations):
    """The values of the first annotation after a shift."""
    out = only(d.PitchShift(semitones), pack(np.zeros(22050), *annotations), audio=False)
    return [value for _, _, value in rows(out)]


def series(namespace, *values):
    return annotation(namespace, [(index / 10, 0.1, value) for index, value in enumerate(values)])


def key(name):
    return annotation("key_mode", [(0, 1, name)])


def test_a_negative_midi_pitch_is_unvoiced_and_stays():
    assert shifted(2, series("pitch_midi", -1.0, 0.0, 1.0)) == [-1, 0, 3]


def test_the_guess_of_an_unvoiced_contour_point_moves():
    point = {"index": 0, "frequency": 220.0, "voiced": False}
    assert shifted(12, series("pitch_contour", point)) == [point | {"frequency": 440}]


def test_whole_note_numbers_can_still_index_a_list():
    (note,) = shifted(2, series("note_midi", 60))
    assert range(128)[note] == 62


def test_padding_continues_the_grid_of_every_voice():
    points = [
        (time, 0, {"index": voice, "frequency": 220.0, "voiced": True})
        for time in np.arange(10) / 10
        for voice in (0, 1)
    ]
    out = only(d.Pad(after=0.3), pack(sine(220, 1), annotation("pitch_contour", points)))
    added = [(round(time, 9), point["index"]) for time, _, point in rows(out)[20:]]
    assert sorted(added) == [(time, voice) for time in (1, 1.1, 1.2) for voice in (0, 1)]


def test_weights_still_sum_to_one_after_a_second_mix(tmp_path):
    write(tmp_path, "other", pack(sine(440, 1), annotation("note_midi", [(0, 1, 69)])))
    jam = pack(sine(220, 1), annotation("note_midi", [(0, 1, 57)]))
    out = only(muda2.Pipeline([d.Mix(tmp_path), d.Mix(tmp_path)]), jam)
    assert [(a.sandbox.muda["source"], a.sandbox.muda["weight"]) for a in out.annotations] == [
        ("input", 0.25),
        ("other.wav", 0.25),
        ("other.wav", 0.5),
    ]


# The tonics of each mode's keys with five flats and with five sharps. Their other spellings need
# seven accidentals.
@pytest.mark.parametrize(
    ("mode", "plain", "flat", "sharp"),
    [
        ("major", "C", "Db", "B"),
        ("ionian", "C", "Db", "B"),
        ("dorian", "D", "Eb", "C#"),
        ("phrygian", "E", "F", "D#"),
        ("lydian", "F", "Gb", "E"),
        ("mixolydian", "G", "Ab", "F#"),
        ("minor", "A", "Bb", "G#"),
        ("aeolian", "A", "Bb", "G#"),
        ("locrian", "B", "C", "A#"),
    ],
)
def test_a_key_of_any_mode_takes_the_fewest_accidentals(mode, plain, flat, sharp):
    assert shifted(1, key(f"{plain}:{mode}")) == [f"{flat}:{mode}"]
    assert shifted(-1, key(f"{plain}:{mode}")) == [f"{sharp}:{mode}"]


def test_six_flats_are_chosen_over_six_sharps():
    assert shifted(6, series("key_mode", "C:major", "A:minor")) == ["Gb:major", "Eb:minor"]


def test_musical_signs_are_read_and_written_as_ascii():
    assert shifted(2, series("chord", "B♭:maj", "F♯:min"), key("C:major")) == ["C:maj", "G#:min"]


def test_chromatic_chords_keep_their_degrees():
    chords = series("chord", "Db", "Gb", "Ab", "F#", "G#", "D#")
    assert shifted(2, chords, key("C:major")) == ["Eb", "Ab", "Bb", "G#", "A#", "E#"]


def test_a_double_flat_is_respelled():
    assert shifted(1, series("chord", "Ab", "Db"), key("C:major")) == ["A", "D"]


def test_a_chord_just_ahead_of_a_new_key_is_spelled_in_it():
    keys = annotation("key_mode", [(0, 0.5, "C:major"), (0.5, 0.5, "Bb:major")])
    assert shifted(1, annotation("chord", [(0.49, 0.5, "F")]), keys) == ["F#"]


@pytest.mark.parametrize("namespace", ["chord", "chord_harte"])
def test_without_a_key_the_chords_decide_the_spelling(namespace):
    assert shifted(1, series(namespace, "Bb", "Eb", "F")) == ["B", "E", "F#"]
    assert shifted(1, series(namespace, "A", "D", "E")) == ["Bb", "Eb", "F"]
