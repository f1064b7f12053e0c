from fractions import Fraction

import jams
import mir_eval
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from signals import annotation, only, tones

import muda2
from muda2 import to_frames
from muda2.deformers import Crop, Pad, TimeMask, TimeStretch


def labelled(namespace, *tracks, duration=1.0):
    annotations = [annotation(namespace, rows) for rows in tracks]
    return jams.JAMS(annotations=annotations, file_metadata={"duration": duration})


def marked(frames):
    return [tuple(cell) for cell in np.argwhere(frames).tolist()]


@given(
    st.sampled_from([Fraction(100), Fraction(22050, 512), Fraction(125, 4), Fraction(10, 3)]),
    st.integers(0, 60_000),
    st.integers(1, 50),
    st.integers(0, 3),
)
def test_edges_on_a_frame_are_exact(rate, first, length, spare):
    row = float(first / rate), float(length / rate), 60
    jam = labelled("note_midi", [row], duration=float((first + length + spare) / rate))
    roll = to_frames(jam, "note_midi", frame_rate=float(rate))
    assert roll.shape == (first + length + spare, 128)
    assert np.flatnonzero(roll[:, 60]).tolist() == list(range(first, first + length))


def test_notes_between_frames_and_their_onsets():
    jam = labelled("note_hz", [(0.11, 0.2, 440.0), (0.5, 9, 261.0), (0.2, 0.1, 0.0), (0, 1, 2e4)])
    assert marked(to_frames(jam, "note_hz", frame_rate=10)) == [
        *[(1, 69), (2, 69), (3, 69)],
        *[(frame, 60) for frame in range(5, 10)],
    ]
    assert marked(to_frames(jam, "note_hz", frame_rate=10, form="onsets")) == [(1, 69), (5, 60)]


def test_a_note_that_lost_its_attack_has_no_onset():
    jam = only(muda2.Pipeline([Crop(0.5), TimeMask(0.2, 0.8)]), tones())
    roll, onsets = (to_frames(jam, "note_hz", frame_rate=10, form=f) for f in ("roll", "onsets"))
    assert roll[0, 57] == roll[10, 64] == 1
    assert marked(onsets) == [(6, 64), (15, 69)]


def test_f0_agrees_with_the_notes_after_a_stretch_and_padding():
    jam = only(muda2.Pipeline([TimeStretch(0.5), Pad(0.5, 0.5)]), tones())
    f0 = to_frames(jam, "pitch_hz", frame_rate=50)
    roll = to_frames(jam, "note_hz", frame_rate=50)
    assert f0.shape == (350, 2)
    assert np.sum(f0[:, 1] != roll.any(axis=1)) <= 1
    assert set(f0[:, 0]) == {0, 220, np.float32(329.63), 440}
    assert np.abs(to_frames(jam, "pitch_hz", frame_rate=50, form="roll") - roll).sum() <= 1


def test_f0_is_unvoiced_in_gaps_and_where_it_says_so():
    rows = [(0.008 + i / 100, 0, -200.0 if i == 5 else 200.0) for i in [*range(10), *range(30, 40)]]
    f0 = to_frames(labelled("pitch_hz", rows), "pitch_hz", frame_rate=100)
    assert np.flatnonzero(f0[:, 1]).tolist() == [*range(6), *range(7, 11), *range(31, 41)]
    midi = labelled("pitch_midi", [(0, 0, 69), (0.1, 0, 0)], duration=0.2)
    assert to_frames(midi, "pitch_midi", frame_rate=10).tolist() == [[440, 1], [0, 0]]


def test_beats_go_to_the_nearest_frame():
    rows = [(0.04, 0, 1), (0.26, 0, 2), (0.5, 0, None), (0.99, 0, 1), (1.0, 0, 2)]
    beats = to_frames(labelled("beat", rows), "beat", frame_rate=10)
    assert marked(beats) == [(0, 0), (0, 1), (3, 0), (5, 0), (5, 1), (9, 0), (9, 1)]
    assert beats[5, 1] == -1


def test_onsets_alone_or_by_name():
    jam = labelled("onset", [(0.1, 0.3, "kick"), (0.2, 0, "Snare"), (0.3, 0, "tom")])
    assert marked(to_frames(jam, "onset", frame_rate=10)) == [(1, 0), (2, 0), (3, 0)]
    named = to_frames(jam, "onset", frame_rate=10, vocabulary=["snare", "kick"])
    assert marked(named) == [(1, 1), (2, 0)]


CHORDS = ["C:maj", "A#:min7", "G:7/3", "N", "X", "D:sus4", "E:aug", "Cb:maj9", "F:hdim7"]


def test_chroma_is_mir_evals():
    jam = labelled("chord", [(i, 1, chord) for i, chord in enumerate(CHORDS)], duration=10)
    roots, bitmaps, _ = mir_eval.chord.encode_many([*CHORDS, "N"])
    expected = mir_eval.chord.rotate_bitmaps_to_roots(bitmaps.clip(0), roots)
    assert np.array_equal(to_frames(jam, "chord", frame_rate=1), expected)


@pytest.mark.parametrize(
    ("vocabulary", "expected"),
    [
        ("majmin", [1, 23, 8, 0, -1, -1, -1, 12, -1, -1]),
        ("sevenths", [1, 59, 32, 0, -1, -1, -1, 48, -1, -1]),
        (["X", "G", "G:7", "G:7/3", "C:7", "Bb:min"], [0, 5, 3, 0, 0, 0, 0, 0, 0, -1]),
    ],
)
def test_a_chord_takes_the_fullest_class_that_is_true_of_it(vocabulary, expected):
    jam = labelled("chord", [(i, 1, chord) for i, chord in enumerate(CHORDS)], duration=10)
    assert to_frames(jam, "chord", frame_rate=1, vocabulary=vocabulary).tolist() == expected


def test_two_chord_annotations_never_blend():
    jam = labelled("chord", [(0, 0.5, "C")], [(0, 1, "D")])
    assert to_frames(jam, "chord", frame_rate=2, vocabulary=["C", "D"]).tolist() == [0, 1]
    assert to_frames(jam, "chord", frame_rate=2).sum(axis=1).tolist() == [3, 3]


def test_tags_and_keys():
    jam = labelled("tag_open", [(0, 0, "Rock"), (0.25, 0.5, "voice"), (0, 1, "other")])
    tags = to_frames(jam, "tag_open", frame_rate=4, vocabulary=["voice", "rock"])
    assert tags.T.tolist() == [[0, 1, 1, 0], [1, 1, 1, 1]]
    jam = labelled("key_mode", [(0, 0, "Bb"), (0.5, 0, "C#:minor")])
    for names in ["A#:major", "Db:minor"], ["Bb major", "c# minor"], ["Bb", "C#m"]:
        keys = to_frames(jam, "key_mode", frame_rate=4, vocabulary=names)
        assert keys.T.tolist() == [[1, 1, 0, 0], [0, 0, 1, 1]]


@pytest.mark.parametrize(
    ("namespace", "options", "shape"),
    [
        ("note_midi", {}, (7, 128)),
        ("pitch_contour", {}, (7, 2)),
        ("beat", {}, (7, 2)),
        ("chord", {}, (7, 12)),
        ("tag_open", {"vocabulary": ["a"]}, (7, 1)),
    ],
)
def test_an_empty_annotation_gives_zeros(namespace, options, shape):
    frames = to_frames(labelled(namespace, []), namespace, frame_rate=4, n_frames=7, **options)
    assert (frames.shape, frames.dtype, frames.any()) == (shape, np.float32, False)


def test_the_length_is_the_audios():
    jam = labelled("beat", [], duration=30)
    muda2.jam_pack(jam, _audio={"y": np.zeros(22051), "sr": 22050})
    assert jam.file_metadata.duration == 30
    assert len(to_frames(jam, "beat", frame_rate=100)) == 101


def test_guitarsets_strings_merge_or_are_picked(data):
    jam = muda2.load_jam_audio(data / "annotated/guitarset/00_BN1-129-Eb_comp.jams", None)
    roll = to_frames(jam, "note_midi", frame_rate=100)
    strings = [to_frames(jam, "note_midi", frame_rate=100, select=i) for i in range(6)]
    assert np.array_equal(roll, np.max(strings, axis=0))
    third = to_frames(
        jam, "note_midi", frame_rate=100, select=lambda a: a.annotation_metadata.data_source == "2"
    )
    assert np.array_equal(third, strings[2]) and 0 < third.sum() < roll.sum()
    points = next(a for a in jam.annotations if a.namespace == "pitch_contour").data
    times, hz = np.array([(point.time, point.value["frequency"]) for point in points]).T
    distances = np.abs(np.arange(len(roll))[:, None] / 100 - times)
    nearest = np.where(distances.min(axis=1) < 128 / 44100, hz[distances.argmin(axis=1)], 0)
    assert np.allclose(to_frames(jam, "pitch_contour", frame_rate=100, select=0)[:, 0], nearest)
    assert to_frames(jam, "beat_position", frame_rate=100).sum(axis=0).tolist() == [48, 12]


@pytest.mark.parametrize(
    ("namespace", "options", "message"),
    [
        ("note_midi", {}, "no 'note_midi' annotation; its namespaces: note_hz, pitch_hz"),
        ("chord", {"frame_rate": 0}, "frame_rate must be"),
        ("chord", {"frame_rate": float("nan")}, "frame_rate must be"),
        ("chord", {"frame_rate": 1e9}, "10,000,000"),
        ("chord", {"n_frames": 2.5}, "whole number"),
        ("chord", {"form": "roll"}, "has the forms chroma, index"),
        ("chord", {"form": "index"}, "needs vocabulary"),
        ("chord", {"vocabulary": "triads"}, "majmin, sevenths"),
        ("chord", {"vocabulary": ["Am"]}, "'Am' is not a chord"),
        ("chord", {"select": 1}, "positions from 0 to 0"),
        ("chord", {"select": lambda annotation: False}, "turned down"),
        ("note_hz", {"vocabulary": ["a"]}, "takes no vocabulary"),
        ("tag_open", {}, "needs vocabulary"),
        ("tag_open", {"vocabulary": {"a", "b"}}, "must be a list"),
        ("tag_open", {"vocabulary": {"a": 1, "b": 0}}, "must be a list"),
        ("tag_open", {"vocabulary": ["a", "A"]}, "twice"),
        ("tempo", {}, "no encoding for 'tempo'"),
    ],
)
def test_mistakes_are_named(namespace, options, message):
    jam = tones()
    jam.annotations.append(annotation("tempo", [(0, 0, 120)]))
    with pytest.raises(muda2.MudaError, match=message):
        to_frames(jam, namespace, **{"frame_rate": 10} | options)


def test_onsets_mark_the_nearest_frame_and_the_roll_includes_it():
    times = np.random.default_rng(0).uniform(0, 0.95, 60)
    jam = labelled("note_midi", [(time, 0.005, 30 + index) for index, time in enumerate(times)])
    onsets = to_frames(jam, "note_midi", frame_rate=31.25, form="onsets")
    assert onsets[:, 30:90].argmax(axis=0).tolist() == np.rint(times * 31.25).tolist()
    assert (to_frames(jam, "note_midi", frame_rate=31.25) >= onsets).all()


@pytest.mark.parametrize(
    ("values", "downbeats"),
    [
        ([None, None], [-1] * 4),
        ([0, 0], [-1] * 4),
        (["1", "2"], [1, 0, 0, 0]),
        ([1, None], [1, 0, -1, 0]),
    ],
)
def test_downbeats_are_unknown_where_beats_are_not_numbered(values, downbeats):
    jam = labelled("beat", [(0, 0, values[0]), (0.5, 0, values[1])])
    assert to_frames(jam, "beat", frame_rate=4).T.tolist() == [[1, 0, 1, 0], downbeats]


@pytest.mark.parametrize("values", [[2.0, 2.25], [384, 48]])
def test_beat_values_that_are_no_places_in_a_bar_are_named(values):
    jam = labelled("beat", [(0, 0, values[0]), (0.5, 0, values[1])])
    with pytest.raises(muda2.LabelError, match="no place in a bar"):
        to_frames(jam, "beat", frame_rate=4)
