"""Labels follow effects that no built-in deformer declares: gaps, turns and several masks."""

import numpy as np
import pytest
from signals import annotation, only, pack, rows

import muda2
from muda2 import Effect, TimeMap
from muda2 import deformers as d

SR = 1000


def under(effect, *annotations, seconds=10, sr=SR):
    """Apply an effect to ten seconds of labels; the output lasts `seconds`."""

    class Declared(muda2.BaseTransformer):
        def states(self, jam):
            yield {}

        def audio(self, mudabox, state):
            mudabox._audio["y"] = np.zeros(round(seconds * sr), np.float32)

        def effect(self, state):
            return effect

    return only(Declared(), pack(np.zeros(10 * sr), *annotations, sr=sr))


def rounded(jam):
    return [(round(time, 9), round(duration, 9), value) for time, duration, value in rows(jam)]


def test_a_window_keeps_its_span_to_the_microsecond():
    beats = annotation("beat", [(time, 0, time) for time in (1.999999, 2, 4.999999, 5)])
    out = under(Effect(TimeMap.window(2, 5)), beats, seconds=3)
    assert rounded(out) == [(0, 0, 2), (2.999999, 0, 4.999999)]


def test_a_pause_between_two_pieces_delays_only_what_follows():
    pause = Effect(TimeMap([(0, 4, 0, 4), (4, 10, 6, 12)]))
    out = under(pause, annotation("chord", [(0, 2, "C"), (2, 4, "G")]), seconds=12)
    assert rounded(out) == [(0, 2, "C"), (2, 2, "G"), (4, 2, "N"), (6, 2, "G")]


def test_a_map_may_turn_back_where_it_stands():
    there_and_back = Effect(TimeMap([(0, 10, 0, 10), (10, 5, 10, 15)]))
    out = under(there_and_back, annotation("note_midi", [(1, 1, 60), (6, 1, 62)]), seconds=15)
    assert rounded(out) == [(1, 1, 60), (6, 1, 62), (13, 1, 62)]


@pytest.mark.parametrize("masks", [[(2, 7), (3, 4)], [(4, 7), (2, 5)], [(2, 4), (4, 7)]])
def test_masks_that_meet_are_one_silence(masks):
    out = under(Effect(silenced=masks), annotation("chord", [(0, 10, "C")]))
    assert rounded(out) == [(0, 2, "C"), (2, 5, "N"), (7, 3, "C")]


def test_a_mask_ends_with_the_recording():
    out = under(Effect(silenced=[(8, 13)]), annotation("chord", [(0, 10, "C")]))
    assert rounded(out) == [(0, 8, "C"), (8, 2, "N")]


def test_a_tempo_on_an_anchor_takes_the_slope_after_it():
    tempo = annotation("tempo", [(0, 2, 100.0), (4, 0, 100.0)])
    out = under(Effect(TimeMap.warp([0, 4, 10], [0, 2, 14])), tempo, seconds=14)
    assert rounded(out) == [(0, 1, pytest.approx(200)), (2, 0, pytest.approx(50))]


def test_a_tempo_across_an_anchor_takes_the_mean_slope():
    out = under(
        Effect(TimeMap.warp([0, 4, 10], [0, 2, 14])),
        annotation("tempo", [(2, 4, 100.0)]),
        seconds=14,
    )
    assert rounded(out) == [(1, 5, pytest.approx(80))]


def test_a_whole_track_tempo_follows_a_map_that_both_cuts_and_stretches():
    out = under(Effect(TimeMap([(2, 8, 0, 3)])), annotation("tempo", [(0, 0, 100.0)]), seconds=3)
    assert rounded(out) == [(0, 0, pytest.approx(200))]


def test_symbols_follow_the_mean_of_a_pitch_curve_over_the_source():
    glide = Effect(TimeMap.stretch(2), muda2.PitchCurve(np.array([0.0, 10]), np.array([0.0, 4])))
    out = under(glide, annotation("chord", [(0, 10, "C")]), seconds=5)
    assert rounded(out) == [(0, 5, "D")]


@pytest.mark.parametrize(
    ("deformer", "span"), [(d.Reverse(), (3, 5)), (d.Shift(6, rollover=True), (0, 10))]
)
def test_an_annotations_span_covers_its_rows_wherever_they_land(deformer, span):
    notes = annotation("note_midi", [(2, 5, 60)], time=2, duration=5)
    (moved,) = only(deformer, pack(np.zeros(10 * SR), notes, sr=SR)).annotations
    assert (moved.time, moved.duration) == pytest.approx(span)
