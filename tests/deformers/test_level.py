import numpy as np
import pyloudnorm
import pytest
from deforming import deformed
from measuring import SR, error_db, level_db, noise, through_sox

from muda2 import deformers as d

NOISE = noise(2, SR) * np.float32([[1], [0.3]])


@pytest.mark.parametrize(
    ("deformer", "effect"),
    [
        (d.Gain(-7.5), "gain -7.5"),
        (d.PolarityInversion(), "vol -1"),
        (d.Normalize(-3), "norm -3"),
        (d.Fade(0.2, 0.5), "fade t 0.2 1 0.5"),
    ],
)
def test_matches_sox(program, deformer, effect):
    assert error_db(deformed(deformer, NOISE), through_sox(program("sox"), NOISE, SR, effect)) < -70


@pytest.mark.parametrize(
    ("start", "duration", "expected_db"),
    [
        (0, None, [-20, -14, -8, -2]),
        (1, 2, [-20, -20, -8, 4]),
        (2, 4, [-20, -20, -20, -14]),
        (2, 0, [-20, -20, 4, 4]),
        (9, None, [-20] * 4),
    ],
)
def test_a_transition_is_even_in_db(start, duration, expected_db):
    out = deformed(d.GainTransition(-20, 4, start, duration), np.ones(4000, np.float32), 1000)
    assert 20 * np.log10(out[::1000]) == pytest.approx(expected_db, abs=1e-3)


def test_a_fade_longer_than_the_audio_is_shortened():
    assert deformed(d.Fade(9, 0), np.ones(4, np.float32)).tolist() == [0, 0.25, 0.5, 0.75]


def test_rms_and_loudness_reach_their_targets():
    assert level_db(deformed(d.RMSNormalization(-31), NOISE)) == pytest.approx(-31, abs=1e-3)
    out = deformed(d.LoudnessNormalization(-16), noise(2, 48000), 48000)
    assert pyloudnorm.Meter(48000).integrated_loudness(out.T) == pytest.approx(-16, abs=0.1)


@pytest.mark.parametrize("kind", [d.Normalize, d.RMSNormalization, d.LoudnessNormalization])
def test_silence_stays_silent(kind):
    assert not deformed(kind(), np.zeros(SR, np.float32)).any()
