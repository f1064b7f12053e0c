"""Labels that hold until the next, and one tempo for a recording whose tempo varies."""

import numpy as np
import pytest
from signals import annotation, only, pack, rows

import muda2
from muda2 import deformers as d


def moved(steps, namespace, *labels):
    jam = pack(np.zeros(10_000), annotation(namespace, labels), sr=1000)
    return only(muda2.Pipeline(steps), jam, seed=0)


def listed(jam):
    return [(round(time, 6), round(time + length, 6), value) for time, length, value in rows(jam)]


@pytest.mark.parametrize("namespace", ["chord", "chord_harte", "segment_open", "key_mode"])
def test_a_cut_keeps_the_label_in_force(namespace):
    out = moved([d.Crop(2, 5)], namespace, (0, 0, "C"), (5, 0, "G"))
    assert listed(out) == [(0, 0, "C"), (3, 3, "G")]
    out = moved([d.Crop(0, 4), d.Crop(2, 1)], namespace, (0, 0, "C"), (5, 0, "G"))
    assert listed(out) == [(0, 0, "C")]


def test_a_chord_returns_after_a_mask_and_ends_at_padding():
    out = moved([d.TimeMask(1, 2), d.Pad(after=1)], "chord", (0, 0, "C"), (5, 0, "G"))
    assert listed(out) == [(0, 0, "C"), (2, 2, "N"), (3, 3, "C"), (5, 5, "G"), (10, 10, "N")]


def test_change_points_become_spans_where_one_would_hold_through_a_gap():
    out = moved([d.Reverse()], "chord", (1, 0, "C"), (6, 0, "G"))
    assert listed(out) == [(0, 4, "G"), (4, 9, "C")]


def test_each_level_of_a_multi_segment_holds_on_its_own():
    verse, one, two = (
        {"label": name, "level": int(name != "verse")} for name in ("verse", "a", "b")
    )
    out = moved([d.Crop(6)], "multi_segment", (0, 0, verse), (0, 0, one), (5, 0, two))
    assert listed(out) == [(0, 0, verse), (0, 0, two)]


def test_change_points_fill_their_frames():
    out = moved([d.Gain(0)], "chord", (0, 0, "C"), (5, 0, "G"))
    frames = muda2.to_frames(out, "chord", frame_rate=1, vocabulary=["C", "G"])
    assert frames.tolist() == [0] * 5 + [1] * 5


@pytest.mark.parametrize("duration", [0, 10])
def test_one_tempo_is_the_mean_over_what_a_cut_leaves_of_a_warp(duration, tmp_path):
    warp = d.TimeWarp(anchors=[[5, 2.5], [10, 10]])  # 240 BPM, then 80
    for crop, bpm in [(d.Crop(0, 2), 240), (d.Crop(4), 80), (d.Crop(1.5, 2), 160)]:
        assert rows(moved([warp, crop], "tempo", (0, duration, 120)))[0][2] == pytest.approx(bpm)
    warped = moved([warp, d.Pad(1), d.TimeStretch(2)], "tempo", (0, duration, 120))
    assert [row[2] for row in rows(warped)] == [pytest.approx(240)]
    muda2.save(tmp_path / "a.wav", tmp_path / "a.jams", warped, strict=False)
    window = muda2.load_jam_audio(tmp_path / "a.jams", tmp_path / "a.wav", offset=3)
    assert rows(window)[0][2] == pytest.approx(160)


@pytest.mark.parametrize("warp", [d.TimeWarp(0.4), d.Wow(10, 10)], ids=["rubato", "wow"])
def test_the_tempo_after_a_warp_and_a_cut_is_that_of_the_beats(warp):
    ticks = annotation("beat", [(time, 0, None) for time in np.arange(0, 10, 0.001)])
    jam = pack(np.zeros(10_000), annotation("tempo", [(0, 0, 60)]), ticks, sr=1000)
    out = only(muda2.Pipeline([warp, d.Crop(3, 2)]), jam, seed=1, audio=False)
    heard_bpm = 60 * len(rows(out, "beat")) / 1000 / 2
    assert abs(heard_bpm - 60) > 0.5
    assert rows(out, "tempo")[0][2] == pytest.approx(heard_bpm, abs=0.1)
