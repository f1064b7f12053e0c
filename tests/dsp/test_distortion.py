import numpy as np
import pytest
from measuring import SR, error_db, level_db, noise, response_db, sine

from muda2.dsp import distortion


@pytest.mark.parametrize("silence", [0, 1_000_000])
def test_clipping_a_fraction_changes_that_many_sounding_samples(silence):
    y = np.pad(noise(2, 10_000), ((0, 0), (0, silence)))
    assert np.count_nonzero(distortion.clip_loudest(y, 0.003) != y) == 60


def test_saturation_adds_odd_harmonics_at_the_same_level():
    y = sine(500, level=0.01)
    out = distortion.saturate(y, -12)
    first, second, third = response_db(out, [500, 1000, 1500])
    assert third - first == pytest.approx(20 * np.log10(10**-1.2 / 12), abs=0.3)  # from the series
    assert second < first - 100
    assert level_db(out) == pytest.approx(level_db(y), abs=0.001)


@pytest.mark.parametrize(("level", "step"), [(1, 1 / 8), (0.9, 1 / 8), (0.9 / 256, 1 / 2048)])
def test_crushing_leaves_as_many_levels_in_quiet_audio_as_in_loud(level, step):
    y = np.linspace(-level, level, 999, dtype=np.float32)
    assert np.array_equal(distortion.crush(y, 4), np.round(y / step) * step)


def test_aliasing_folds_what_is_above_the_low_nyquist_frequency():
    out = distortion.alias(np.stack([sine(3000), sine(200)]), SR, 4000)
    assert np.argmax(np.abs(np.fft.rfft(out[0]))) == 1000
    assert error_db(out[1], sine(200)) < -35
    assert np.array_equal(distortion.alias(out, SR, SR), out)


def test_crackle_is_sparse_and_has_its_rate_and_its_snr():
    y = np.stack([sine(200, 20)] * 2)
    added = distortion.crackle(y, SR, 15, 25, seed=0) - y
    assert level_db(y) - level_db(added) == pytest.approx(25, abs=0.01)
    gaps = np.diff(np.flatnonzero(added[0]))
    assert np.count_nonzero(gaps > 20) == pytest.approx(300, rel=0.15)
    assert np.mean(added != 0) < 0.02
