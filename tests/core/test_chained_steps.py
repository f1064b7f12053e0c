"""What a step takes over from those before it: the seed's path, the tuning, one pass of audio."""

import numpy as np
import pytest
import signals
from signals import annotation, only, pack, rows, samples, sine

import muda2
from muda2 import deformers as d


def drawn_gain(jam, deformer=None, **options):
    return only(deformer or d.Gain(), jam, **options).sandbox.muda.history[-1]["state"]["gain_db"]


def chord_of_c(tuning):
    y = sum(sine(hz * 2 ** (tuning / 12), 1, level=0.1) for hz in (261.63, 329.63, 392.0, 523.25))
    return pack(y, annotation("chord", [(0, 1, "C")]))


def fused(jam):
    return [bool(step.get("fused")) for step in jam.sandbox.muda.history]


def test_copies_under_other_names_draw_differently(tmp_path):
    jam = pack(sine(440, 0.1))
    paths = [signals.write(tmp_path / folder, name, jam) for folder, name in ("xa", "xb", "ya")]
    first, renamed, moved = (drawn_gain(muda2.load_jam_audio(*pair), seed=0) for pair in paths)
    assert renamed != first == moved


def test_outputs_of_one_source_draw_differently_in_a_second_call():
    outputs = d.Gain([1, 2]).transform(pack(sine(440, 0.1)))
    assert len({drawn_gain(out, seed=0) for out in outputs}) == 2


def test_the_seed_counts_also_for_a_deformer_with_its_own_rng():
    jam = pack(sine(440, 0.1))
    gains = {drawn_gain(jam, d.Gain(rng=rng), seed=seed) for rng in (0, 1) for seed in (0, 1)}
    assert len(gains) == 4


def test_a_tuning_that_is_first_needed_late_is_that_of_the_first_source():
    unlabelled = only(d.PitchShift(0.3), pack(samples(chord_of_c(0))))
    unlabelled.annotations.append(annotation("chord", [(0, 1, "C")]))
    out = only(d.PitchShift(0.1), unlabelled)
    assert out.sandbox.muda.history[-1]["state"]["tuning"] == pytest.approx(0, abs=0.05)
    assert rows(out)[0][2] == "C"


def test_the_recorded_tuning_serves_when_the_audio_no_longer_tells_it():
    # At 0.45 semitones sharp, the estimate gives up.
    first = only(d.PitchShift(0.15), chord_of_c(0.3))
    assert rows(first)[0][2] == "C"
    assert rows(only(d.PitchShift(0.15), first))[0][2] == "Db"


def test_a_new_step_forgets_how_the_earlier_output_was_saved(tmp_path):
    first = only(d.Gain(-6), signals.tones())
    muda2.save(tmp_path / "a.wav", tmp_path / "a.jams", first)
    labels_alone = muda2.load_jam_audio(tmp_path / "a.jams", None)
    for earlier in labels_alone, muda2.replay(tmp_path / "a.jams", signals.tones()):
        second = only(d.Gain(-6), earlier)
        assert "output" not in second.sandbox.muda
        again = muda2.replay(second, signals.tones())
        assert np.allclose(samples(again), samples(signals.tones()) * 10 ** (-12 / 20), atol=1e-4)


def test_steps_of_different_engines_each_run_their_own(program):
    program("rubberband")
    steps = [d.PitchShift(2), d.TimeStretch(1.2, engine="rubberband")]
    out = only(muda2.Pipeline(steps), signals.tones())
    assert fused(out) == [False, False]
    assert np.array_equal(samples(out), samples(only(steps[1], only(steps[0], signals.tones()))))


@pytest.mark.parametrize("step", [d.PitchShift(30), d.TimeStretch(5)], ids=["pitch", "time"])
def test_steps_run_apart_where_together_they_would_pass_the_engines_range(step):
    assert fused(only(muda2.Pipeline([step, step]), pack(sine(55, 1)))) == [False, False]


def test_two_warps_in_one_pass_keep_the_anchors_of_both():
    warps = [d.TimeWarp(anchors=[(0.95, 1.5)]), d.TimeWarp(anchors=[(2.6, 2.0)])]
    out = only(muda2.Pipeline(warps), signals.clicks())
    assert fused(out) == [False, True]
    signals.assert_clicks_are_labelled(out)
