import numpy as np
import pyloudnorm
import pytest
from measuring import SR, level_db, noise, sine

from muda2.dsp.loudness import gain_to_loudness


@pytest.mark.parametrize("sr", [16000, 44100, 48000, 96000])
def test_a_full_scale_tone_at_997_hz_measures_what_the_standard_says(sr):
    assert 20 * np.log10(gain_to_loudness(sine(997, 2, sr, 1), sr, -3.01)) == pytest.approx(
        0, abs=0.05
    )


@pytest.mark.parametrize("n_channels", [1, 2, 5])
@pytest.mark.parametrize(("level", "target"), [(0.1, -23), (1e-6, -14), (0.1, -64)])
def test_agrees_with_pyloudnorm_on_audio_with_quiet_and_silent_parts(n_channels, level, target):
    sr = 48000  # where the standard gives its coefficients
    y = noise(n_channels, 4 * sr, level=level) * np.repeat(np.float32([1, 0.35, 0.02, 0]), sr)
    y[-1] *= 2
    scaled = y.T * gain_to_loudness(y, sr, target)
    measured = pyloudnorm.Meter(sr, "DeMan").integrated_loudness(scaled)
    assert measured == pytest.approx(target, abs=0.01)


def test_the_low_frequency_channel_of_six_does_not_count():
    y = noise(6, SR)
    without = np.delete(y, 3, axis=0)
    assert gain_to_loudness(y, SR, -20) == pytest.approx(gain_to_loudness(without, SR, -20))


def test_short_audio_is_one_block_and_silence_is_left_alone():
    y = sine(997, 0.1)
    assert level_db(y * gain_to_loudness(y, SR, -20)) == pytest.approx(-20, abs=0.1)
    assert gain_to_loudness(np.zeros(SR, np.float32), SR, -20) == 1
