import numpy as np
import pytest
import scipy.signal
from measuring import SR, error_db, impulse, noise, response_db, through_sox

from muda2.dsp import filters
from muda2.errors import ParameterError

BANDS = [(0, 40), (0, 3000), (30, np.inf), (5000, np.inf), (100, 120), (300, 3400)]


@pytest.mark.parametrize(
    ("design", "effect"),
    [
        (filters.peaking, "equalizer 700 1.3q {}"),
        (filters.low_shelf, "bass {} 700 1.3q"),
        (filters.high_shelf, "treble {} 700 1.3q"),
    ],
)
@pytest.mark.parametrize("gain_db", [-12, 7])
def test_peaks_and_shelves_match_sox(program, design, effect, gain_db):
    y = noise(2, SR, level=0.03)
    truth = through_sox(program("sox"), y, SR, effect.format(gain_db))
    assert error_db(filters.equalize(y, [design(SR, 700, 1.3, gain_db)]), truth) < -100


@pytest.mark.parametrize("order", [1, 2, 3, 8])
@pytest.mark.parametrize(
    ("band_filter", "band"),
    [(filters.pass_band, band) for band in BANDS] + [(filters.stop_band, b) for b in BANDS[-2:]],
)
def test_bands_lose_3_db_at_their_edges_and_delay_nothing(band_filter, band, order):
    taps = band_filter(impulse(4 * SR + 1, 2 * SR), SR, *band, order)
    edges = [edge for edge in band if 0 < edge < np.inf]
    assert response_db(taps, edges) == pytest.approx(-3.01, abs=0.02)
    assert np.abs(np.fft.rfft(taps)).max() == pytest.approx(1, abs=0.002)
    assert np.argmax(taps) == 2 * SR
    assert error_db(taps[::-1], taps) < -70


@pytest.mark.parametrize("order", [1, 2, 5])
def test_the_slope_is_butterworth_twice(order):
    taps = filters.pass_band(impulse(), SR, 0, 500, order)
    frequencies = np.array([100, 400, 700, 1000])
    ratios = np.tan(np.pi * frequencies / SR) / np.tan(np.pi * 500 / SR)
    truth = -20 * np.log10(1 + (2**0.5 - 1) * ratios ** (2 * order))
    assert response_db(taps, frequencies) == pytest.approx(truth, abs=0.05)


def test_sections_run_in_series_as_in_scipy():
    y, sections = noise(SR), [filters.peaking(SR, hz, 2, 9) for hz in (30, 900, 10000)]
    truth = scipy.signal.sosfilt(np.insert(sections, 3, 1, axis=1), y)
    assert error_db(filters.equalize(y, sections), truth) < -120


@pytest.mark.parametrize("hz", [SR / 2, SR])
def test_the_whole_signal_lies_below_a_frequency_past_nyquist(hz):
    y = noise(1000)
    for unchanged in (
        filters.pass_band(y, SR, 0, hz, 2),
        filters.stop_band(y, SR, hz, 2 * hz, 2),
        filters.equalize(y, [filters.peaking(SR, hz, 1, 6), filters.high_shelf(SR, hz, 1, 6)]),
    ):
        assert np.array_equal(unchanged, y)
    assert error_db(filters.equalize(y, [filters.low_shelf(SR, hz, 1, 20)]), 10 * y) < -120
    assert np.array_equal(filters.stop_band(y, SR, 900, hz, 2), filters.pass_band(y, SR, 0, 900, 2))
    with pytest.raises(ParameterError, match="would leave nothing"):
        filters.pass_band(y, SR, hz, np.inf, 2)
