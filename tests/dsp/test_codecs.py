import numpy as np
import pytest
import scipy.signal
from measuring import error_db, lag, level_db, noise

from muda2.dsp import codecs


def music_like(n_channels, sr, seconds=0.7):
    """Noise below 2 kHz, different in each channel."""
    low_pass = scipy.signal.butter(6, 2000, fs=sr, output="sos")
    return scipy.signal.sosfilt(low_pass, noise(n_channels, int(seconds * sr) + 1)).astype("f4")


@pytest.mark.parametrize(
    ("codec", "setting"),
    [(codecs.mp3, kbps) for kbps in (8, 24, 32, 64, 144, 320)]
    + [(codecs.opus, 8), (codecs.opus, 64), (codecs.opus, 510)]
    + [(codecs.vorbis, 0), (codecs.vorbis, 10)],
)
@pytest.mark.parametrize(("sr", "n_channels"), [(8000, 1), (22050, 3), (44100, 2), (96001, 1)])
def test_every_channel_comes_back_in_place(codec, setting, sr, n_channels):
    y = music_like(n_channels, sr)
    out = codec(y, sr, setting)
    assert out.shape == y.shape and out.dtype == np.float32 and not np.array_equal(out, y)
    for coded, channel in zip(out, y, strict=True):
        assert abs(lag(coded, channel)) <= 0.0003 * sr
    assert level_db(out[:, -sr // 100 :]) > level_db(y) - 15


@pytest.mark.parametrize(
    ("rate", "kbps"),
    [(rate, kbps) for rate, all_kbps in codecs.MP3_KBPS_BY_RATE.items() for kbps in all_kbps[::3]]
    + [(8000, 64), (22050, 160), (44100, 320)],
)
def test_an_mp3_has_the_bitrate_asked_for(rate, kbps):
    short, long = (len(codecs.encode_mp3(noise(2, s * rate), rate, kbps)) for s in (1, 3))
    assert (long - short) * 8 / 2000 == pytest.approx(kbps, rel=0.04)


@pytest.mark.parametrize("kbps", [16, 96])
def test_opus_has_about_the_bitrate_asked_for(kbps):
    coded = codecs.encode_opus(music_like(2, 48000, 4), 48000, kbps)
    assert len(coded) * 8 / 4000 == pytest.approx(kbps, rel=0.15)


@pytest.mark.parametrize(
    ("codec", "low", "high"), [(codecs.mp3, 32, 256), (codecs.opus, 16, 192), (codecs.vorbis, 0, 9)]
)
@pytest.mark.parametrize("peak", [1e-6, 1.5, 1e9])
def test_a_higher_setting_is_more_faithful_at_any_level(codec, low, high, peak):
    y = music_like(2, 44100, seconds=1.6)  # more than one block
    y *= peak / np.abs(y).max()
    assert error_db(codec(y, 44100, high), y) < min(error_db(codec(y, 44100, low), y) - 6, -20)
    assert np.abs(codec(y, 44100, high)).max() > 0.87 * peak
    assert codec(y[0, :1], 44100, low).shape == (1,)
