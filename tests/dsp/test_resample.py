import numpy as np
import pytest
from engine_signals import SR, noise, tone

from muda2.dsp.resample import read_at, resample


@pytest.mark.parametrize("sr_out", [8000, SR, 23361.2, 48000])
def test_a_resampled_tone_is_the_tone_at_the_new_rate(sr_out):
    out = resample(np.stack([tone(440), tone(3000)]), SR, sr_out)
    expected = np.stack([tone(440, sr=sr_out), tone(3000, sr=sr_out)])
    np.testing.assert_allclose(out[:, 500:-500], expected[:, 500:-500], atol=1e-3)


@pytest.mark.parametrize(("n", "n_out", "expected"), [(1, None, 1), (600, 7, 7), (600, 999, 999)])
def test_the_length_is_exact(n, n_out, expected):
    assert resample(noise(n), 48000, 8000, n_out).shape == (expected,)


@pytest.mark.parametrize("hz", [100, 5000, 10000])
def test_reading_between_samples_gives_the_tone_there(hz):
    steady = np.arange(100.0, SR - 100)
    positions = steady + 20 * np.sin(steady / 999)
    expected = 0.5 * np.sin(2 * np.pi * hz * positions / SR)
    np.testing.assert_allclose(read_at(tone(hz), positions), expected, atol=1e-4)


@pytest.mark.parametrize("n", [1, 50, 500])
def test_the_signal_is_zero_outside(n):
    y = noise(2, n)
    padded = np.pad(y, [(0, 0), (200, 200)])
    positions = np.arange(-200.0, n + 200)
    np.testing.assert_allclose(read_at(y, positions), padded, atol=1e-6)
    np.testing.assert_allclose(
        read_at(y, positions + 0.3), read_at(padded, positions + 200.3), atol=1e-6
    )
    assert not read_at(y, np.array([-1e30, 1e30, np.nan])).any()
