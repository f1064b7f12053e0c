import librosa
import numpy as np
import pytest

from muda2.study.features import DESCRIPTORS, LOG_CQT, LOG_MEL, SR

NOISE = np.random.default_rng(0).normal(0, 0.1, SR).astype(np.float32)


def sine(hz):
    return np.sin(2 * np.pi * hz * np.arange(2 * SR) / SR).astype(np.float32)


def test_log_mel_is_librosas():
    mel = librosa.feature.melspectrogram(y=NOISE, sr=12000, n_fft=512, hop_length=256, n_mels=96)
    expected = librosa.power_to_db(mel, ref=np.max).T
    np.testing.assert_allclose(20 * LOG_MEL.extract(NOISE, 12000) - 40, expected, atol=0.01)


def test_log_cqt_has_36_bins_an_octave_from_c2_at_an_even_level():
    bins = [3, 35, 36, 100, 150, 212]
    y = sum(sine(librosa.note_to_hz("C2") * 2 ** (k / 36)) for k in bins if k != 35)
    frame = LOG_CQT.extract(y, SR)[43]
    peaks = [k for k in range(1, 215) if frame[k] > max(frame[k - 1], frame[k + 1], 1)]
    assert peaks == [k for k in bins if k != 35]
    assert 20 * np.ptp(frame[peaks]) < 0.5


def test_log_cqt_puts_a_click_in_its_frame_in_every_octave():
    y = np.zeros(2 * SR, np.float32)
    y[40 * 512] = 1
    assert set(LOG_CQT.extract(y, SR).argmax(0)) == {40}


def test_descriptors_of_a_sine():
    frame = DESCRIPTORS.extract(sine(2000), SR)[40]
    centroid_khz, roll_off_khz, crossings = frame[[40, 42, 53]]
    assert (centroid_khz, roll_off_khz) == pytest.approx((2, 2), abs=0.03)
    assert crossings == pytest.approx(2 * 2000 / SR, abs=0.002)


@pytest.mark.parametrize("features", [DESCRIPTORS, LOG_CQT, LOG_MEL])
@pytest.mark.parametrize("y", [NOISE, NOISE[:3], 0 * NOISE], ids=["noise", "short", "silent"])
def test_features_fit_their_table_whatever_the_level(features, y):
    values = features.extract(y, features.sr)
    assert values.shape == (1 + len(y) // features.hop, features.n_values)
    assert np.isfinite(values.astype(np.float16)).all()
    np.testing.assert_allclose(features.extract(y / 64, features.sr), values, atol=1e-3)
