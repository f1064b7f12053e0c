"""No rule skips a value that it cannot read: the value is moved, or the step is refused."""

import numpy as np
import pytest
from signals import annotation, only, pack, rows

import muda2
from muda2 import deformers as d


def after(recipe, namespace, value, **options):
    jam = pack(np.zeros(22050), annotation(namespace, [(0.25, 0.5, value)]))
    return [row[2] for row in rows(only(recipe, jam, audio=False, **options), namespace)]


@pytest.mark.parametrize(
    ("namespace", "value", "moved"),
    [
        ("note_midi", "60", 62),
        ("note_midi", " 60.5", 62.5),
        ("note_midi", "C4", 62),
        ("note_midi", "Bb3", 60),
        ("note_midi", None, None),
        ("pitch_midi", "60", 62),
        ("pitch_midi", "0", "0"),
        ("pitch_hz", "440", 493.883),
        ("note_hz", "440 Hz", 493.883),
        ("note_hz", "A4", 493.883),
        ("pitch_contour", {"frequency": "440"}, {"frequency": 493.883}),
        ("chord_roman", "C:I", "D:I"),
        ("chord_roman", "bVII", "bVII"),
        ("pitch_class", "C", "D"),
        ("pattern_jku", {"midi_pitch": "60"}, {"midi_pitch": 62}),
        ("scaper", {"pitch_shift": "1"}, {"pitch_shift": 3}),
        ("chord", "N.C.", "N.C."),
        ("chord", "&pause", "&pause"),
        ("key_mode", "Silence", "Silence"),
    ],
)
def test_a_value_whose_meaning_is_plain_is_shifted(namespace, value, moved):
    assert after(d.PitchShift(2), namespace, value) == [pytest.approx(moved, abs=1e-3)]


@pytest.mark.parametrize(
    ("namespace", "value"),
    [
        ("note_midi", "middle C"),
        ("note_midi", [60, 64]),
        ("note_midi", {"pitch": 60}),
        ("note_midi", "440 Hz"),
        ("pitch_hz", True),
        ("pitch_contour", 440.0),
        ("chord", 5),
        ("chord", "Sol"),
        ("chord", ["C", "E", "G"]),
        ("key_mode", 7),
        ("key_mode", {"tonic": "C"}),
        ("key_mode", "8A"),
        ("chord_roman", {"key": "C", "chord": "I"}),
        ("pitch_class", {"tonic": 0, "pitch": 4}),
        ("pitch_class", 4),
        ("pattern_jku", 60),
        ("scaper", "dog"),
    ],
)
def test_any_other_value_has_no_rule(namespace, value):
    with pytest.raises(muda2.LabelError, match=namespace):
        after(d.PitchShift(2), namespace, value)
    assert after(d.PitchShift(2), namespace, value, on_unknown="keep") == [value]


@pytest.mark.parametrize("value", ["120", "120 BPM", 120])
def test_a_tempo_in_text_follows_a_stretch(value):
    assert after(d.TimeStretch(1.25), "tempo", value) == [pytest.approx(150)]


def test_a_tempo_in_words_is_refused_only_where_the_tempo_changes():
    with pytest.raises(muda2.LabelError, match="allegro"):
        after(d.TimeStretch(1.25), "tempo", "allegro")
    assert after(d.Crop(0.3), "tempo", "allegro") == ["allegro"]
    assert after(d.TimeStretch(2), "tempo", "allegro", on_unknown="keep") == ["allegro"]
    jam = pack(np.zeros(22050), annotation("tempo", [(0, 1, "allegro")]))
    assert not only(d.TimeStretch(2), jam, on_unknown="drop").annotations


@pytest.mark.parametrize("namespace", ["tag_open", "segment_open", "onset"])
@pytest.mark.parametrize(
    "text",
    ["Am", "C:maj", "D minor", "d Minor", "F#", "Bb3", "C sharp minor", "Em7", "Sonata in A major"],
)
def test_text_that_names_a_pitch_is_refused_under_a_shift(namespace, text):
    with pytest.raises(muda2.LabelError, match="looks like a chord"):
        after(d.PitchShift(2), namespace, text)
    assert after(d.PitchShift(0.1), namespace, text) == [text]
    assert after(d.TimeStretch(2), namespace, text) == [text]


@pytest.mark.parametrize("namespace", ["tag_open", "segment_open"])
@pytest.mark.parametrize("text", ["120bpm", "fast (140 BPM)", "tempo=90"])
def test_text_that_states_a_tempo_is_refused_under_a_stretch(namespace, text):
    with pytest.raises(muda2.LabelError, match="states a tempo"):
        after(d.Speed(1.01), namespace, text)
    assert after(muda2.Pipeline([d.PitchShift(2), d.Crop(0.3)]), namespace, text) == [text]


@pytest.mark.parametrize(
    "text", ["A", "B", "C'", "A1", "A:verse", "80s", "Cb", "Bass", "ambient", "a major hit", "EDM"]
)
def test_other_text_stays(text):
    assert after(d.Speed(1.2), "segment_open", text) == [text]


def test_the_label_of_a_multi_segment_is_text_too():
    with pytest.raises(muda2.LabelError, match="'Am'"):
        after(d.PitchShift(2), "multi_segment", {"label": "Am", "level": 0})
