import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from measuring import SR, error_db, impulse, level_db, noise, response_db

from muda2.dsp.convolution import Response, convolve, reverberate


@given(st.integers(1, 200_000), st.integers(1, 150_000), st.floats(0, 1), st.booleans())
def test_matches_scipy(n, n_taps, origin_share, tail):
    y, taps, origin = noise(n), noise(n_taps, seed=1), int(origin_share * (n_taps - 1))
    truth = scipy.signal.fftconvolve(y.astype(float), taps)[origin : None if tail else origin + n]
    assert error_db(convolve(y, Response(taps, origin), tail), truth) < -80


@pytest.mark.parametrize("n_responses", [1, 2, 4])
def test_channels_take_the_responses_in_turn(n_responses):
    y, taps = noise(3, 5000), noise(n_responses, 700, seed=1)
    truth = [np.convolve(y[i], taps[i % n_responses])[:5000] for i in range(3)]
    assert error_db(convolve(y, Response(taps)), np.array(truth)) < -100


def test_the_direct_sound_is_the_first_strong_arrival_and_not_the_peak():
    taps = np.zeros(SR, np.float32)
    taps[[1000, 3000, 5000]] = 0.05, 0.2, 1
    out = convolve(impulse(at=4000), Response.from_direct_sound(taps, SR, SR))
    assert np.flatnonzero(np.abs(out) > 0.01).tolist() == [4000, 6000]


@pytest.mark.parametrize("taps_sr", [8000, 16000, 48000])
def test_resampling_keeps_the_timing_and_the_spectrum_of_a_response_that_starts_at_once(taps_sr):
    taps = np.float32([1, -0.9])
    out = convolve(impulse(), Response.from_direct_sound(taps, taps_sr, SR))
    assert abs(np.argmax(out) - SR // 2) <= 1
    change_db = response_db(out, [50, 500, 3000]) - response_db(taps, [50, 500, 3000], taps_sr)
    assert np.ptp(change_db) < 0.2


@pytest.mark.parametrize("wet", [0, 0.3, 1])
def test_keeps_the_level_and_a_tail_only_appends(wet):
    y, response = noise(2, SR), Response(noise(3000, level=40, seed=1))
    out, longer = reverberate(y, response, wet), reverberate(y, response, wet, tail=True)
    assert level_db(out) == pytest.approx(level_db(y), abs=0.01)
    assert longer.shape == (2, SR + 2999)
    assert error_db(longer[:, :SR], out) < -100


def test_wet_sets_the_ratio_of_echo_to_dry_sound():
    out = reverberate(impulse(at=0), Response(9 * impulse(at=500)), wet=0.2)
    assert out[500] / out[0] == pytest.approx(0.25, abs=1e-4)


def test_silence_stays_silent():
    assert not reverberate(np.zeros(100, np.float32), Response(noise(50)), 0.5).any()
