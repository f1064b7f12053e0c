import numpy as np
import pytest
from measuring import SR, noise

from muda2.dsp.limiter import limit


@pytest.mark.parametrize("seconds", [0, 0.005, 1])
def test_no_sample_passes_the_ceiling_and_the_channels_share_one_gain(seconds):
    y = noise(2, SR)
    out = limit(y, SR, 0.2, seconds, seconds)
    assert np.abs(out).max() == np.float32(0.2)
    np.testing.assert_allclose(out[0] * y[1], out[1] * y[0], rtol=1e-5)


def test_the_gain_moves_at_the_stated_rates_around_a_peak_and_nowhere_else():
    y = np.full(1000, 0.1, np.float32)
    y[300] = 0.2 * np.e**2
    gains = limit(y, 1000, 0.2, attack_s=0.01, release_s=0.1) / y
    assert np.log(gains[[290, 300, 400]]) == pytest.approx([-1, -2, -1], abs=1e-4)
    assert (gains[:279] == 1).all() and (gains[501:] == 1).all()
