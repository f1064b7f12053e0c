from itertools import pairwise

import jams
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from signals import annotation, only, pack, rows

import muda2
from muda2 import deformers as d

SR = 1000


def moved(recipe, *annotations, seconds=10, **options):
    return only(recipe, pack(np.zeros(seconds * SR), *annotations, sr=SR), audio=False, **options)


def assert_rows(jam, expected):
    found = rows(jam)
    assert [row[2] for row in found] == [row[2] for row in expected]
    assert np.allclose([row[:2] for row in found], [row[:2] for row in expected], atol=1e-9)


def instants(namespace, times, value=None):
    return annotation(namespace, [(time, 0, value) for time in times])


@given(st.lists(st.floats(0.001, 9), min_size=3, max_size=40, unique=True), st.floats(0.3, 3))
def test_intervals_that_touched_still_touch(edges, rate):
    edges = sorted({round(edge, 6) for edge in edges})
    chords = annotation("chord", [(a, b - a, "C") for a, b in pairwise(edges)])
    recipe = muda2.Pipeline([d.TimeStretch(rate), d.TimeWarp(), d.Shift(-0.0004), d.Pad(0.37, 0.1)])
    for each in d.TimeStretch(rate), recipe:
        intervals, _ = moved(each, chords, seed=0).annotations[0].to_interval_values()
        inner = intervals[1:-1] if each is recipe else intervals
        assert np.array_equal(inner[:-1, 1], inner[1:, 0])


@pytest.mark.parametrize(
    "edit",
    [d.Shift(rollover=True), d.Repeat(3), d.RepeatPart(), d.Pad(muda2.Uniform(0, 1), 0.3)],
    ids=["rollover", "repeat", "part", "pad"],
)
def test_chords_touch_across_the_seams_of_an_edit(edit):
    chords = annotation("chord", [(second, 1, "C") for second in range(10)])
    recipe = muda2.Pipeline([d.RandomCrop(3), d.TimeWarp(), edit])
    for seed in range(150):
        intervals, _ = moved(recipe, chords, seed=seed).annotations[0].to_interval_values()
        assert np.array_equal(intervals[:-1, 1], intervals[1:, 0]), seed


def test_a_stretch_keeps_what_lies_past_the_end_and_all_extras():
    beats = instants("beat", [0, 10, 12])
    beats.time, beats.duration, beats.sandbox.note = 543.0, None, "kept"
    beats.annotation_metadata.corpus = "mine"
    out = moved(d.TimeStretch(2), beats)
    assert_rows(out, [(0, 0, None), (5, 0, None), (6, 0, None)])
    (new,) = out.annotations
    assert (new.time, new.duration, new.sandbox.note) == (271.5, None, "kept")
    assert new.annotation_metadata == beats.annotation_metadata and new.data[0].confidence == 1
    assert out.file_metadata.duration == 5


def test_tempo_follows_the_slope_where_it_holds():
    tempo = annotation("tempo", [(0, 0, 100.0), (0, 4, 100.0), (4, 6, 100.0)])
    out = moved(d.TimeWarp(anchors=[(4, 2)]), tempo)
    assert [value for _, _, value in rows(out)] == pytest.approx([125, 200, 100])


def test_an_instant_on_a_cut_belongs_to_one_side():
    beats = instants("beat", [0, 0.3, 0.6, 0.9])
    assert_rows(moved(d.Crop(0, 0.6), beats), [(0, 0, None), (0.3, 0, None)])
    assert_rows(moved(d.Crop(0.6, 1), beats), [(0, 0, None), (0.3, 0, None)])


@pytest.mark.parametrize(
    ("namespace", "value"),
    [("tag_open", "rock"), ("key_mode", "C"), ("tempo", 90), ("mood_thayer", [0, 1])],
)
@pytest.mark.parametrize(
    "deformer", [d.Crop(3, 2), d.Pad(1, 1), d.Repeat(3), d.Reverse(), d.TimeMask(1, 0)]
)
def test_a_whole_track_label_survives_everything(namespace, value, deformer):
    assert_rows(moved(deformer, instants(namespace, [0], value)), [(0, 0, value)])


def test_a_crop_keeps_the_key_in_force_where_keys_are_marked_as_changes():
    keys = annotation("key_mode", [(0, 0, "C"), (3, 0, "G"), (6, 0, "D")])
    assert_rows(moved(d.Crop(4, 4), keys), [(0, 0, "G"), (2, 0, "D")])


def test_notes_are_clipped_and_split_and_marked_where_they_lost_their_attack():
    notes = annotation("note_midi", [(0, 3, 60), (2, 4, 62), (8, 1, 64)])
    out = moved(muda2.Pipeline([d.Crop(2, 5), d.TimeMask(1, 2), d.TimeStretch(1.0)]), notes)
    assert_rows(out, [(0, 1, 60), (0, 2, 62), (3, 1, 62)])
    assert out.annotations[0].sandbox.muda == {"no_attack": [0, 2], "no_release": [1]}
    assert only(d.Crop(1.5), out).annotations[0].sandbox.muda == {
        "no_attack": [0, 1],
        "no_release": [0],
    }


def test_chords_are_n_in_silence():
    chords = annotation("chord", [(0, 10.01, "C")], time=0, duration=10)
    out = moved(muda2.Pipeline([d.TimeMask(1, 4), d.Pad(1, 2)]), chords)
    assert_rows(out, [(0, 1, "N"), (1, 4, "C"), (5, 1, "N"), (6, 5, "C"), (11, 2, "N")])
    assert (out.annotations[0].time, out.annotations[0].duration) == (0, 13)


@pytest.mark.parametrize(
    ("namespace", "voiced", "unvoiced"),
    [
        ("pitch_hz", 220.0, 0.0),
        (
            "pitch_contour",
            {"index": 3, "frequency": 220.0, "voiced": True},
            {"index": 3, "frequency": 0.0, "voiced": False},
        ),
    ],
)
def test_f0_is_unvoiced_on_the_same_grid_in_silence(namespace, voiced, unvoiced):
    f0 = instants(namespace, np.arange(100) / 10 + 0.03, voiced)
    out = moved(muda2.Pipeline([d.TimeMask(1, 4), d.Pad(1, 2)]), f0)
    grid = np.arange(130) / 10 + 0.03
    assert_rows(out, [(t, 0, voiced if 1 <= t < 5 or 6 <= t < 11 else unvoiced) for t in grid])


def test_what_a_mask_does_to_each_kind():
    mask = d.TimeMask(2, 4)
    assert len(rows(moved(mask, instants("beat", [3, 4, 5, 6])))) == 4
    assert_rows(moved(mask, instants("onset", [3, 4, 5, 6])), [(3, 0, None), (6, 0, None)])
    assert_rows(moved(mask, annotation("segment_open", [(0, 8, "A")])), [(0, 8, "A")])
    tags = annotation("tag_open", [(0, 10, "rock"), (3, 5, "voice")])
    assert_rows(moved(mask, tags), [(0, 10, "rock"), (3, 1, "voice"), (6, 2, "voice")])
    words = annotation("lyrics", [(3, 2, "one"), (5, 2, "two"), (7, 1, "three")])
    assert_rows(moved(mask, words), [(3, 1, "one"), (7, 1, "three")])
    assert_rows(moved(d.Crop(4, 3.5), words), [(1, 2, "two"), (3, 0.5, "three")])


def test_reversal_mirrors_and_repetition_copies():
    chords = annotation("chord", [(0, 3, "C"), (3, 7.5, "G")])
    assert_rows(moved(d.Reverse(), chords), [(0, 7, "G"), (7, 3, "C")])
    assert_rows(
        moved(d.Repeat(2), chords), [(0, 3, "C"), (3, 7, "G"), (10, 3, "C"), (13, 7.5, "G")]
    )
    assert_rows(moved(d.Shift(2, rollover=True), chords), [(0, 2, "G"), (2, 3, "C"), (5, 5, "G")])
    assert_rows(
        moved(d.Reverse(), instants("pitch_hz", [0, 4, 10], 1.0)), [(t, 0, 1.0) for t in (0, 6, 10)]
    )


@pytest.mark.parametrize(
    ("deformer", "namespace", "value"),
    [
        (d.Reverse(), "beat", 1),
        (d.Reverse(), "onset", 1),
        (d.Reverse(), "lyrics", "la"),
        (d.Reverse(), "blob", 1),
        (d.TimeMask(), "vector", [1]),
        *(
            (each, "lyrics_bow", [["la", 1]])
            for each in (d.Crop(1, 1), d.Pad(1), d.TimeMask(), d.Reverse())
        ),
    ],
)
def test_no_rule_is_a_refusal(deformer, namespace, value):
    with pytest.raises(muda2.LabelError, match=namespace):
        moved(deformer, instants(namespace, [1], value))
    assert len(rows(moved(d.TimeStretch(2), instants(namespace, [1], value)))) == 1


def test_a_span_outside_the_file_becomes_the_whole_crop_and_decides_nothing():
    outside = annotation("note_midi", [(3, 1, 60)], time=543.7, duration=10)
    inside = annotation("note_midi", [(3, 1, 60)], time=3, duration=6)
    out = moved(d.Crop(2, 4), outside, inside, jams.Annotation("beat", time=None))
    assert [(a.time, a.duration, len(a.data)) for a in out.annotations] == [
        (0, 4, 1),
        (1, 3, 1),
        (None, None, 0),
    ]


def test_a_scaper_event_still_describes_its_own_file():
    event = {
        "event_time": 2.0,
        "event_duration": 2.0,
        "time_stretch": 2.0,
        "source_time": 1.0,
        "pitch_shift": None,
    }
    recipe = muda2.Pipeline([d.PitchShift(2), d.TimeStretch(0.5), d.Crop(6)])
    new = {
        "event_time": 0,
        "event_duration": 1.5,
        "time_stretch": 4,
        "source_time": 1.5,
        "pitch_shift": 2,
    }
    assert_rows(moved(recipe, annotation("scaper", [(2, 4, event)])), [(0, 6, new)])


@pytest.mark.parametrize(
    "pieces", [[], [(0, 1, 0)], [(0, 0, 0, 1)], [(0, 1, 1, 2), (1, 2, 0, 1)], [(0, np.nan, 0, 1)]]
)
def test_a_malformed_time_map_is_refused(pieces):
    with pytest.raises(muda2.ParameterError):
        muda2.TimeMap(pieces)


def test_a_tag_at_an_instant_never_becomes_a_whole_track_tag():
    shot = instants("tag_open", [5], "shot")
    assert len(rows(moved(d.Crop(5), shot))) == 1
    assert rows(moved(muda2.Pipeline([d.Crop(5), d.Crop(2)]), shot)) == []
