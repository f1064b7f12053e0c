import io
import signal

import numpy as np
import pytest
import scipy.signal
import soundfile

from muda2.errors import InputError, ParameterError
from muda2.files.audio.reader import read_audio
from muda2.files.audio.writer import FORMATS, deepest_subtype, encode_audio, format_of

SR = 22_050
KINDS = [
    *((format, None) for format in FORMATS),
    *(("wav", subtype) for subtype in ("PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
    ("flac", "PCM_24"),
    ("aiff", "FLOAT"),
]


def noise(shape, peak):
    y = np.random.default_rng(0).normal(size=shape)
    return (y * peak / np.abs(y).max()).astype(np.float32)


@pytest.mark.parametrize("peak", [1e-5, 0.5, 1.0, 3.7])
@pytest.mark.parametrize("shape", [(1,), (2, 5001)])
@pytest.mark.parametrize(("format", "subtype"), KINDS)
def test_samples_are_what_reading_gives(tmp_path, format, subtype, shape, peak):
    y = noise(shape, peak)
    y.flags.writeable = False
    encoded = encode_audio(y, SR, format, subtype)
    (tmp_path / f"a.{format}").write_bytes(encoded.content)
    read, _ = read_audio(tmp_path / f"a.{format}")
    assert read.shape == encoded.samples.shape == shape
    assert read.tobytes() == encoded.samples.tobytes()
    assert encode_audio(y, SR, format, subtype).samples.tobytes() == read.tobytes()
    if encoded.subtype in ("FLOAT", "DOUBLE") or peak < 1:
        assert encoded.gain == 1
    else:
        assert np.abs(read).max() <= 1
    if format not in ("ogg", "mp3"):
        np.testing.assert_allclose(read, y * encoded.gain, rtol=0, atol=0.51 * 2**-15)


@pytest.mark.parametrize("format", ["wav", "flac", "aiff"])
def test_every_16_bit_level_survives(format):
    levels = np.arange(-32768, 32768).astype(np.int16)
    encoded = encode_audio(levels / np.float32(32768), SR, format)
    assert encoded.gain == 1
    written, _ = soundfile.read(io.BytesIO(encoded.content), dtype="int16")
    np.testing.assert_array_equal(written, levels)


@pytest.mark.parametrize("format", ["ogg", "mp3"])
def test_lossy_audio_is_aligned(format):
    y = noise(9999, 0.5)
    assert np.argmax(scipy.signal.correlate(encode_audio(y, SR, format).samples, y)) == 9998


def test_a_minute_of_stereo_ogg_does_not_crash():
    y = np.zeros((2, 60 * 44_100), np.float32)
    assert encode_audio(y, 44_100, "ogg").samples.shape == y.shape


@pytest.mark.parametrize(
    ("channels", "sr", "format", "subtype", "cause"),
    [
        (6, SR, "mp3", None, "2 channels"),
        (9, SR, "flac", None, "8 channels"),
        (1, 96_000, "mp3", None, "96000 Hz"),
        (1, 384_000, "ogg", None, "384000 Hz"),
        (1, 0, "wav", None, "0 Hz"),
        (1, SR, "flac", "FLOAT", "cannot hold FLOAT"),
        (1, SR, "m4a", None, "m4a"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(channels, sr, format, subtype, cause):
    with pytest.raises(ParameterError, match=cause):
        encode_audio(noise((channels, 99), 0.5), sr, format, subtype)


@pytest.mark.parametrize("samples", [[], [0, np.nan], [np.inf]])
def test_empty_or_non_finite_audio_is_refused(samples):
    with pytest.raises(InputError):
        encode_audio(np.array(samples, np.float32), SR, "wav")


def test_depth_follows_the_source_as_far_as_the_format_allows():
    assert deepest_subtype("wav", "FLOAT") == "FLOAT"
    assert deepest_subtype("flac", "FLOAT") == deepest_subtype("aiff", "PCM_24") == "PCM_24"
    assert deepest_subtype("wav", None) == deepest_subtype("flac", "PCM_U8") == "PCM_16"
    assert deepest_subtype("ogg", "PCM_24") == "VORBIS"


def test_format_of():
    assert format_of("a.b.AIF") == "aiff"
    with pytest.raises(ParameterError, match=r"a\.m4a"):
        format_of("a.m4a")


@pytest.mark.parametrize("format", FORMATS)
def test_ctrl_c_while_encoding_is_not_swallowed(monkeypatch, format):
    class Interrupted(io.BytesIO):
        def write(self, data):
            signal.raise_signal(signal.SIGINT)
            return super().write(data)

    monkeypatch.setattr(io, "BytesIO", Interrupted)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            encode_audio(np.zeros(SR, np.float32), SR, format)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, handler)
