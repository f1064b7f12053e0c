import numpy as np
import pytest
import soundfile
import soxr
from engine_signals import SR, noise, tone

from muda2.dsp.tuning import estimate_tuning


def chord(offset, sr=SR):
    return sum(tone(220 * 2 ** ((step + offset) / 12), 2, sr) for step in (-7, 0, 4, 7, 17))


@pytest.mark.parametrize("sr", [8000, SR, 44100, 96000])
@pytest.mark.parametrize("offset", [-0.35, 0, 0.2])
def test_a_detuned_chord(offset, sr):
    y = chord(offset, sr)
    assert estimate_tuning(np.stack([y, -y]), sr) == pytest.approx(offset, abs=0.02)


@pytest.mark.parametrize(
    "y",
    [noise(5 * SR), np.zeros(SR, np.float32), chord(0.2)[:1000], chord(0.2)[:1], chord(0.47)],
    ids=["noise", "silence", "short", "one sample", "quarter tone"],
)
def test_an_unsure_estimate_is_zero(y):
    assert estimate_tuning(y, SR) == 0.0


@pytest.mark.parametrize("name", ["sms_orchestra.flac", "sms_cello-phrase.flac"])
def test_the_sample_rate_does_not_matter(data, name):
    y, sr = soundfile.read(data / "music" / name, dtype="float32")
    estimates = [estimate_tuning(soxr.resample(y, sr, to).T, to) for to in (16000, SR, 48000)]
    assert np.ptp(estimates) < 0.03
