import io
import os
import struct
import subprocess

import av
import numpy as np
import pytest
import scipy.signal
import soundfile

from muda2.errors import InputError, ParameterError
from muda2.files.audio.reader import AudioInfo, audio_files, audio_info, decode_audio, read_audio

SR = 48_000
N = 150_001
# Noise in the second half makes a variable bit rate vary, which misleads length estimates.
SIGNAL = np.stack([scipy.signal.chirp(np.arange(N) / SR, hz, 3, 3000) for hz in (100, 700)]) * 0.4
SIGNAL[:, : N // 2] += np.random.default_rng(0).normal(0, 0.05, (2, N // 2))
SIGNAL = SIGNAL.astype(np.float32)

BY_SOUNDFILE = {
    "a.wav": {},
    "24.WAV": {"subtype": "PCM_24"},
    "rf64.wav": {"format": "RF64"},
    "a.aif": {"format": "AIFF"},
    "a.flac": {},
    "vorbis.ogg": {},
    "opus.ogg": {"subtype": "OPUS"},
    "lame.mp3": {},
}
BY_FFMPEG = {
    "ffmpeg.mp3": ("libmp3lame", {}),
    "aac.m4a": ("aac", {}),
    "faststart.m4a": ("aac", {"movflags": "faststart"}),
    "alac.m4a": ("alac", {}),
    "untagged.mp3": ("libmp3lame", {"write_xing": "0"}),
}
NAMES = [*BY_SOUNDFILE, *BY_FFMPEG]
WITH_A_LENGTH = NAMES[:-1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("é [audio]")
    for name, options in BY_SOUNDFILE.items():
        soundfile.write(folder / name, SIGNAL.T, SR, **options)
    for name, (codec, options) in BY_FFMPEG.items():
        with av.open(folder / name, "w", options=options) as container:
            variable = {"flags": "+qscale", "global_quality": "472"} if "mp3" in codec else {}
            stream = container.add_stream(codec, SR, options=variable, layout="stereo")
            frame = av.AudioFrame.from_ndarray(SIGNAL, format="fltp", layout="stereo")
            frame.rate, frame.pts = SR, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
    return folder


@pytest.mark.parametrize("name", WITH_A_LENGTH)
def test_audio_is_neither_short_nor_late(folder, name):
    y, info = read_audio(folder / name)
    assert y.dtype == np.float32 and y.flags.c_contiguous
    assert y.shape == (info.channels, info.n_samples)
    assert info == audio_info(folder / name)
    assert info.sr == SR
    slack = 48 if name in ("aac.m4a", "faststart.m4a") else 0  # FFmpeg may round to 1 ms.
    assert abs(info.n_samples - N) <= slack
    for channel, original in zip(y, SIGNAL, strict=True):
        assert np.argmax(scipy.signal.correlate(channel, original)) == N - 1


@pytest.mark.parametrize("name", NAMES)
def test_a_window_has_the_samples_of_a_whole_read(folder, name):
    whole, info = read_audio(folder / name)
    for start in (0, 1, 40_000, 99_999, N - 5000, N - 300, N + 9999):
        window, window_info = read_audio(folder / name, start, 3000)
        np.testing.assert_array_equal(window, whole[:, start : start + 3000])
        assert window_info == info
    np.testing.assert_array_equal(read_audio(folder / name, 70_000)[0], whole[:, 70_000:])


def test_windows_of_real_ogg_files_are_exact(data):
    rng = np.random.default_rng(0)
    for path in audio_files(data / "noise") + audio_files(data / "instruments")[::40]:
        whole, info = read_audio(path)
        for start in rng.integers(info.n_samples, size=8):
            window, _ = read_audio(path, start, 2000)
            np.testing.assert_array_equal(window, whole[..., start : start + 2000])


@pytest.mark.parametrize("read", [read_audio, audio_info])
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.9])
@pytest.mark.parametrize("name", WITH_A_LENGTH)
def test_a_truncated_file_is_refused_by_name(folder, tmp_path, name, share, read):
    content = (folder / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(len(content) * share)])
    with pytest.raises(InputError, match=name):
        read(tmp_path / name)


def test_chained_ogg_is_not_read_short(folder, tmp_path):
    soundfile.write(tmp_path / "b.ogg", SIGNAL.T[:9999], SR)
    joined = (folder / "vorbis.ogg").read_bytes() + (tmp_path / "b.ogg").read_bytes()
    (tmp_path / "b.ogg").write_bytes(joined)
    with pytest.raises(InputError, match="several OGG streams"):
        read_audio(tmp_path / "b.ogg")


def test_a_wav_written_to_a_pipe_is_whole(folder, tmp_path, program):
    content = bytearray((folder / "a.wav").read_bytes())
    command = [program("sox"), *["-t", "s16", "-r", "48000", "-c", "2", "-", "-t", "wav", "-"]]
    piped = subprocess.run(command, input=content[44:], capture_output=True, check=True).stdout
    struct.pack_into("<I", content, 40, 0xFFFFFFFF)
    for version in (piped, content):
        (tmp_path / "b.wav").write_bytes(version)
        assert read_audio(tmp_path / "b.wav")[0].shape == (2, N)


def test_depth_is_reported(folder):
    assert audio_info(folder / "24.WAV") == AudioInfo(SR, 2, N, "PCM_24")
    assert audio_info(folder / "alac.m4a") == AudioInfo(SR, 2, N, "PCM_24")
    assert audio_info(folder / "lame.mp3") == AudioInfo(SR, 2, N, None)
    assert audio_info(folder / "24.WAV").lossless and not audio_info(folder / "lame.mp3").lossless


@pytest.mark.parametrize(
    ("samples", "cause"), [([], "no samples"), ([0, np.nan], "NaN"), ([-np.inf], "infinite")]
)
def test_empty_or_non_finite_audio_is_refused(tmp_path, samples, cause):
    soundfile.write(tmp_path / "a.wav", np.array(samples, float), SR, "FLOAT")
    with pytest.raises(InputError, match=cause):
        read_audio(tmp_path / "a.wav")


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.mp3", "a.m4a"])
def test_missing_files_and_text_are_refused(tmp_path, name):
    with pytest.raises(InputError, match="no such file"):
        read_audio(tmp_path / name)
    (tmp_path / name).write_text("<html>Not found</html>" * 99)
    with pytest.raises(InputError, match=name):
        read_audio(tmp_path / name)


def test_a_negative_window_is_refused(folder):
    with pytest.raises(ParameterError, match="negative"):
        read_audio(folder / "a.wav", -1)


def test_audio_files_skips_hidden_files(tmp_path):
    for name in ("b/Z.FLAC", "a.wav", "._a.wav", ".trash/c.wav", "a.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert audio_files(str(tmp_path)) == [tmp_path / "a.wav", tmp_path / "b" / "Z.FLAC"]


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_audio_files_survives_a_looping_link(tmp_path):
    (tmp_path / "a.wav").touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    assert audio_files(tmp_path) == [tmp_path / "a.wav"]


def test_an_mp3_whose_tags_are_not_utf8_is_read(tmp_path):
    path = tmp_path / "old.mp3"
    soundfile.write(path, np.full(8000, 0.1), 8000)
    path.write_bytes(path.read_bytes() + b"TAG" + "Beyoncé".encode("latin-1").ljust(125, b"\0"))
    assert len(read_audio(path)[0]) == 8000


@pytest.mark.parametrize("name", ["a.wav", "a.aiff", "a.flac"])
def test_every_16_bit_level_is_the_float_that_libsndfile_gives(tmp_path, name):
    levels = np.arange(-(2**15), 2**15).astype(np.int16)
    soundfile.write(tmp_path / name, np.tile([levels, levels[::-1], ~levels], 2)[:, 7:].T, SR)
    expected, _ = soundfile.read(tmp_path / name, dtype="float32")
    assert read_audio(tmp_path / name)[0].tobytes() == expected.T.tobytes()


@pytest.mark.parametrize("n_samples", [2**16 + 1, 2**16 + 300, 2**16 + 3000])
def test_the_end_of_an_opus_file_does_not_depend_on_where_reads_stop(tmp_path, n_samples):
    soundfile.write(tmp_path / "a.opus", SIGNAL[0, :n_samples], SR, "OPUS", format="OGG")
    expected, _ = soundfile.read(tmp_path / "a.opus", dtype="float32")
    for start in (0, n_samples - 250, n_samples - 100):
        np.testing.assert_array_equal(read_audio(tmp_path / "a.opus", start)[0], expected[start:])


def test_libsndfile_reads_through_no_callback_that_could_swallow_ctrl_c(folder):
    class Interrupted(io.BufferedReader):
        def readinto(self, buffer):
            raise KeyboardInterrupt

    with Interrupted(io.FileIO(folder / "a.flac")) as file:
        assert decode_audio(file, "a.flac")[0].shape == (2, N)
