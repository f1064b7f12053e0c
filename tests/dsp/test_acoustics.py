import numpy as np
import pytest
from measuring import SR, impulse, level_db, response_db, rt60_s

from muda2.dsp.acoustics import air, diffuse_room
from muda2.dsp.convolution import convolve


@pytest.mark.parametrize("seconds", [0.2, 1.5])
def test_a_room_has_its_rt60_and_its_share_of_direct_sound(seconds):
    clicks = np.stack([impulse(1, 0)] * 2)
    taps = convolve(clicks, diffuse_room(SR, 2, seconds, -4, seed=0), tail=True)
    assert [rt60_s(channel) for channel in taps] == pytest.approx([seconds] * 2, rel=0.05)
    assert taps[:, 0] == pytest.approx(1, abs=1e-4)
    assert 10 * np.log10((taps[:, 1:] ** 2).sum(axis=1)) == pytest.approx(4, abs=0.01)
    assert abs(np.corrcoef(taps[:, 1:])[0, 1]) < 0.15


# ISO 9613-2, table 2: dB per km in the octaves from 250 Hz to 8 kHz.
@pytest.mark.parametrize(
    ("temperature_c", "humidity_percent", "table"),
    [
        (10, 70, [1.0, 1.9, 3.7, 9.7, 32.8, 117]),
        (20, 70, [1.1, 2.8, 5.0, 9.0, 22.9, 76.6]),
        (15, 20, [1.2, 2.7, 8.2, 28.2, 88.8, 202]),
    ],
)
def test_air_absorbs_what_the_standard_lists(temperature_c, humidity_percent, table):
    taps = convolve(impulse(), air(SR, 250, temperature_c, humidity_percent))
    octaves_hz = 1000 * 10 ** (0.3 * np.arange(-2, 4))
    assert -4 * response_db(taps, octaves_hz) == pytest.approx(table, rel=0.01, abs=0.06)
    assert np.argmax(taps) == SR // 2
    assert level_db(taps[::-1][SR // 2 - 1 :][:400] - taps[SR // 2 :][:400]) < -120
