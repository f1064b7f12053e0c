"""The checks in signals.py fail on labels that are missing or wrong."""

import numpy as np
import pytest
import signals
from signals import annotation, pack, rows, samples

import muda2
from muda2 import deformers as d

TONE_NAMESPACES = ["note_hz", "pitch_hz", "chord", "key_mode", "tag_open"]
LABELS = [("clicks", "onset"), *(("tones", namespace) for namespace in TONE_NAMESPACES)]
CHECKS = {
    "clicks": signals.assert_clicks_are_labelled,
    "tones": signals.assert_tones_are_labelled,
}
RECIPES = {
    "plain": d.Gain(0),
    "moved": muda2.Pipeline([d.PitchShift(1.3), d.TimeStretch(0.8), d.Crop(0.3), d.Repeat(2)]),
    "distorted": muda2.Pipeline([d.Crackle(), d.SevenBandParametricEQ()]),
    "room": d.SyntheticReverb(),
}


@pytest.fixture(params=RECIPES)
def output(request, sound):
    """An output that passes its check, though its history allows labels to be dropped."""
    jam = RECIPES[request.param].sample(getattr(signals, sound)(), 0, on_unknown="drop")
    CHECKS[sound](jam)
    return jam


@pytest.mark.parametrize("sound", CHECKS)
def test_a_check_fails_when_every_label_is_deleted(output, sound):
    for each in output.annotations:
        each.pop_data()
    with pytest.raises(AssertionError):
        CHECKS[sound](output)


@pytest.mark.parametrize(("sound", "namespace"), LABELS)
def test_a_check_fails_when_an_annotation_is_deleted(output, sound, namespace):
    output.annotations[:] = [a for a in output.annotations if a.namespace != namespace]
    with pytest.raises(AssertionError, match=f"{namespace}.* is gone"):
        CHECKS[sound](output)


@pytest.mark.parametrize(("sound", "namespace"), LABELS)
def test_a_check_fails_when_any_one_row_is_deleted(output, sound, namespace):
    data = output.annotations[namespace, 0].data
    sounding = [row for row in data if row.value != 0]
    for row in sounding[10::50] if namespace == "pitch_hz" else sounding:
        data.remove(row)
        with pytest.raises(AssertionError):
            CHECKS[sound](output)
        data.add(row)


@pytest.mark.parametrize("sound", ["tones"])
def test_a_tone_is_missed_also_when_its_note_and_f0_are_both_deleted(output, sound):
    note = output.annotations["note_hz", 0].data.pop(1)
    f0 = output.annotations["pitch_hz", 0].data
    for row in [row for row in f0 if -0.001 < row.time - note.time < note.duration]:
        f0.remove(row)
    with pytest.raises(AssertionError, match="no note for the tone"):
        CHECKS[sound](output)


@pytest.mark.parametrize("late_s", [-0.3, -0.008, 0.008, 0.3])
def test_the_check_hears_misplaced_onsets(late_s):
    onsets = annotation("onset", [(time + late_s, 0, 0) for time in signals.CLICK_TIMES])
    with pytest.raises(AssertionError, match="no click"):
        signals.assert_clicks_are_labelled(pack(samples(signals.clicks()), onsets))


@pytest.mark.parametrize("ratio", [1 / 3, 1 / 2, 0.99, 1.01, 2, 3])
def test_the_check_hears_a_wrong_pitch_and_takes_no_harmonic_for_the_tone(ratio):
    y = np.zeros(3 * signals.SR)
    for time, duration, hz in signals.NOTES:
        tone = signals.sine(hz * ratio, duration)
        y[round(time * signals.SR) :][: len(tone)] = tone
    with pytest.raises(AssertionError, match="no tone"):
        signals.assert_tones_are_labelled(pack(y, *signals.tones().annotations), every_sound=False)


def test_a_tone_is_heard_under_a_louder_odd_harmonic():
    recipe = muda2.Pipeline([d.TanhDistortion(24), d.LowShelfFilter(450, -24)])
    out = recipe.sample(signals.tones())
    assert signals.heard_hz(samples(out), signals.SR, 0.3, 0.8) == pytest.approx(5 * 220, abs=1)
    signals.assert_tones_are_labelled(out, every_sound=False)


@pytest.mark.parametrize("namespace", ["chord", "key_mode"])
def test_the_check_fails_on_symbols_that_were_not_transposed(namespace):
    out = d.PitchShift(1).sample(signals.tones())
    index = TONE_NAMESPACES.index(namespace)
    out.annotations[index] = annotation(namespace, rows(signals.tones(), namespace))
    with pytest.raises(AssertionError, match="does not suit"):
        signals.assert_tones_are_labelled(out)
