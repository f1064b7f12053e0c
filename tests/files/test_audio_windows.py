"""Windows of long MP3 and M4A files: those of a whole read, from their own part of the file."""

import os
import subprocess
import sys

import av
import numpy as np
import pytest
import soundfile

import muda2
from muda2.deformers import PitchShift
from muda2.dsp.codecs import encode_mp3
from muda2.files.audio import ffmpeg_decoder
from muda2.files.audio.reader import audio_info, read_audio
from muda2.training import AugmentedDataset

N = 600_000


def signal(channels):
    """Quiet stretches fill an MP3's bit reservoir, and bursts of noise draw on it."""
    t = np.arange(N)
    bursts = np.random.default_rng(0).normal(0, 0.1, (channels, N)) * (t % 30_000 < 9000)
    return (bursts + 0.2 * np.sin(0.03 * t + 1e-7 * t**2)).astype(np.float32)


def untagged(sr, channels, kbps):
    return lambda path: path.write_bytes(encode_mp3(signal(channels), sr, kbps))


def tagged(sr, channels, mode):
    options = {"bitrate_mode": mode, "compression_level": 0.5}
    return lambda path: soundfile.write(path, signal(channels).T, sr, **options)


def m4a(codec, **options):
    def write(path):
        with av.open(path, "w") as container:
            stream = container.add_stream(codec, 44100, options=options, layout="stereo")
            frame = av.AudioFrame.from_ndarray(signal(2), format="fltp", layout="stereo")
            frame.rate, frame.pts = 44100, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])

    return write


WRITERS = {
    "variable.mp3": tagged(44100, 2, "VARIABLE"),
    "constant.mp3": tagged(32000, 1, "CONSTANT"),
    "mpeg2-variable.mp3": tagged(22050, 2, "VARIABLE"),
    "untagged-320.mp3": untagged(44100, 2, 320),
    "untagged-32.mp3": untagged(48000, 2, 32),
    "deepest-reservoir.mp3": untagged(24000, 2, 8),
    "mpeg2.5.mp3": untagged(8000, 1, 8),
    "alac.m4a": m4a("alac"),
    "aac.m4a": m4a("aac", aac_pns="0"),
    "noise-substitution.m4a": m4a("aac", aac_pns="1", aac_coder="twoloop", b="48k"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    for name, write in WRITERS.items():
        write(folder / name)
    return folder


@pytest.mark.parametrize("name", WRITERS)
def test_a_window_has_the_bits_of_a_whole_read(folder, name):
    whole, info = read_audio(folder / name)
    end, rng = info.n_samples, np.random.default_rng(0)
    windows = [(0, end), (end - 1, 1), (end - 9000, 99_999), (end, 5), (end // 2, 0)]
    windows += [(start, 1) for start in 16 * 1152 * 20 + np.arange(-1, 2)]  # A run's edge.
    for start, length in [*windows, *rng.integers((end, 50_000), size=(12, 2))]:
        window, window_info = read_audio(folder / name, start, length)
        assert window_info == info
        assert window.tobytes() == whole[..., start : start + length].tobytes()


@pytest.mark.parametrize("name", list(WRITERS)[:-1])
@pytest.mark.parametrize("start", [450_000, N - 20_000])
def test_a_warm_window_needs_nothing_from_the_first_third_of_the_file(
    folder, tmp_path, name, start
):
    path, content = tmp_path / name, (folder / name).read_bytes()
    path.write_bytes(content)
    audio_info(path)
    before, third = path.stat(), len(content) // 3
    path.write_bytes(content[:8] + bytes(third - 8) + content[third:])  # It names the format.
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    whole, _ = read_audio(folder / name)
    window, _ = read_audio(path, start, 30_000)
    np.testing.assert_array_equal(window, whole[..., start : start + 30_000])


def test_substituted_noise_is_not_decoded_from_midway(folder):
    with (folder / "noise-substitution.m4a").open("rb") as file:
        index = ffmpeg_decoder.FFmpegDecoder(file, "it", "mp4").measure()
        assert index.window(file, 450_000, 480_000) is None


def test_a_changed_file_is_indexed_again(folder, tmp_path):
    for name in ("variable.mp3", "constant.mp3"):
        (tmp_path / "a.mp3").write_bytes((folder / name).read_bytes())
        window, _ = read_audio(tmp_path / "a.mp3", 400_000, 999)
        np.testing.assert_array_equal(window, read_audio(folder / name)[0][..., 400_000:400_999])


def test_an_excerpt_replays_in_a_new_process_and_from_the_whole_recording(folder, tmp_path):
    source = folder / "variable.mp3"
    item = AugmentedDataset([source], PitchShift(1), duration=1, seed=1)[0]
    assert item.sandbox.muda.sources[0]["load"]["offset"] > 2
    muda2.save(tmp_path / "a.wav", tmp_path / "a.jams", item)
    script = "import muda2 as m, sys; m.get_audio(m.replay(*sys.argv[1:3]))[0].tofile(sys.argv[3])"
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "a.jams", source, tmp_path / "y"], check=True
    )
    expected = muda2.get_audio(item)[0].tobytes()
    assert (tmp_path / "y").read_bytes() == expected
    again = muda2.replay(tmp_path / "a.jams", muda2.load_jam_audio(None, source))
    assert muda2.get_audio(again)[0].tobytes() == expected
