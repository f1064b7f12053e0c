import pytest
from deforming import deformed, outputs, state_of
from measuring import error_db, noise, through_sox

import muda2
from muda2 import deformers as d

SR = 44100
NOISE = noise(2, SR, level=0.003)


@pytest.mark.parametrize(
    ("deformer", "effect"),
    [
        (d.Equalizer(1000, 200, 9), "equalizer 1000 200h 9"),
        (d.Equalizer(100, 900, -15), "equalizer 100 900h -15"),
        (d.LowShelfFilter(200, 6), "bass 6 200 1s"),
        (d.HighShelfFilter(5000, -9, 0.5), "treble -9 5000 0.5q"),
    ],
)
def test_matches_sox(program, deformer, effect):
    truth = through_sox(program("sox"), NOISE, SR, effect)
    assert error_db(deformed(deformer, NOISE, SR), truth) < -80


def test_seven_bands_are_the_sox_filters_that_the_state_lists(program):
    (jam,) = outputs(d.SevenBandParametricEQ(-9, 3), NOISE, SR)
    state = state_of(jam)
    forms = ["bass {2} {0} {1}q", *["equalizer {0} {1}q {2}"] * 5, "treble {2} {0} {1}q"]
    effects = map(
        str.format, forms, state["frequencies_hz"], state["qs"], state["gains_db"], strict=True
    )
    truth = through_sox(program("sox"), NOISE, SR, " ".join(effects))
    assert error_db(muda2.get_audio(jam)[0], truth) < -60
    assert -9 <= min(state["gains_db"]) < max(state["gains_db"]) <= 3
