"""Distortions, codecs and formats, as deformers."""

import numpy as np
import pytest
import soundfile
from deforming import deformed, outputs, state_of
from measuring import SR, error_db, lag, level_db, noise, sine

import muda2
from muda2 import deformers as d
from muda2.errors import ParameterError


def test_tanh_is_driven_from_the_signals_own_peak():
    y = sine(441, level=0.02)
    truth = np.tanh(10 * y / np.abs(y).max())
    assert error_db(deformed(d.TanhDistortion(20), y), truth * y.std() / truth.std()) < -100


def test_each_bit_is_worth_6_db():
    y = sine(997, level=0.99)
    assert error_db(deformed(d.BitCrush(8), y), y) == pytest.approx(-6.02 * 8 - 1.76, abs=0.5)


def test_aliasing_folds_a_tone():
    assert np.argmax(np.abs(np.fft.rfft(deformed(d.Aliasing(8000), sine(7000))))) == 1000


def test_crackle_has_its_snr_and_depends_on_the_seed():
    y = sine(200)
    one, other = (deformed(d.Crackle(20), y, seed=seed) - y for seed in (0, 1))
    assert level_db(y) - level_db(one) == pytest.approx(20, abs=0.01)
    assert error_db(one, other) > 0


@pytest.mark.parametrize(
    "codec",
    [d.Mp3Compression([32, 192]), d.OpusCompression([12, 128]), d.VorbisCompression([0, 8])],
)
def test_codecs_keep_real_drums_in_place(data, codec):
    y, sr = soundfile.read(data / "music/mdb_Britpop_drums.flac", 100_001, dtype="float32")
    rough, fine = (muda2.get_audio(jam)[0] for jam in outputs(codec, y.T, sr))
    assert error_db(fine, y.T) + 6 < error_db(rough, y.T) < 0
    for out in rough, fine:
        assert abs(lag(np.atleast_2d(out)[0], np.atleast_2d(y.T)[0])) < 0.001 * sr


def test_the_recorded_mp3_bitrate_is_one_that_mp3_has():
    with pytest.raises(ParameterError, match="96, 112"):
        d.Mp3Compression(100)
    (jam,) = outputs(d.Mp3Compression(muda2.Uniform(99, 101)), noise(100))
    assert state_of(jam)["bitrate_kbps"] == 96


@pytest.mark.parametrize("sr", [8000, 48000])
def test_resampling_keeps_pitch_and_time(sr):
    (jam,) = outputs(d.Resample(sr), sine(440))
    y, new_sr = muda2.get_audio(jam)
    assert (new_sr, jam.file_metadata.duration) == (sr, 1)
    assert error_db(y[500:-500], sine(440, sr=sr)[500:-500]) < -80


def test_channels_are_swapped_and_mixed():
    left, right = y = noise(2, SR)
    assert np.array_equal(deformed(d.ChannelSwap(), y), [right, left])
    assert np.array_equal(deformed(d.Downmix(), y), (left + right) / 2)
    for deformer in d.ChannelSwap(), d.Downmix():
        assert np.array_equal(deformed(deformer, left), left)
