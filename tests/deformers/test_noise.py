import numpy as np
import pytest
import scipy.signal
import soundfile
from signals import SR, only, pack, rows, samples, sine, write_noise

import muda2
from muda2.deformers import BackgroundNoise, ColoredNoise
from muda2.files import assets


def decibels(y):
    return 10 * np.log10(np.mean(np.square(y, dtype=float)))


def state(jam):
    return jam.sandbox.muda.history[0]["state"]


@pytest.mark.parametrize("shape", [(), (2,), (6,)])
def test_snr_is_the_ratio_of_the_levels(tmp_path, shape):
    y = np.broadcast_to(sine(440, 1, level=0.01), (*shape, SR))
    soundfile.write(tmp_path / "n.flac", np.random.default_rng(0).uniform(-1, 1, (9000, 2)), 16000)
    for deformer in (
        BackgroundNoise(files=tmp_path, snr_db=13),
        ColoredNoise(color="pink", snr_db=13),
    ):
        assert decibels(y) - decibels(samples(only(deformer, pack(y))) - y) == pytest.approx(
            13, abs=0.01
        )


def test_a_weight_mixes_at_unit_peak_and_a_quiet_input_stays_quiet(tmp_path):
    noise = soundfile.read(write_noise(tmp_path / "n.wav"))[0]
    y = sine(440, 1, level=0.01)
    out = only(BackgroundNoise(1, tmp_path / "n.wav", 0.3, 0.3), pack(y))
    excerpt = noise[round(state(out)["start"] * SR) :][:SR]
    assert np.allclose(
        samples(out), 0.7 * y + 0.3 * 0.01 * excerpt / np.abs(excerpt).max(), atol=1e-6
    )


@pytest.mark.parametrize(("color", "slope"), [("white", 0), ("pink", -3.01), ("brownian", -6.02)])
def test_each_colour_has_its_slope(color, slope):
    y = sine(440, 10.001)
    hz, power = scipy.signal.welch(
        samples(only(ColoredNoise(color=color, snr_db=0), pack(y))) - y, SR, nperseg=2048
    )
    band = (hz > 100) & (hz < 10000)
    assert np.polyfit(np.log2(hz[band]), 10 * np.log10(power[band]), 1)[0] == pytest.approx(
        slope, abs=0.1
    )


def test_each_listed_file_gives_outputs_and_a_folder_is_one_pool(tmp_path):
    files = [write_noise(tmp_path / f"{name}.wav", 0.2) for name in "ab"]

    def used(deformer):
        return [state(out)["file"]["asset"] for out in deformer.transform(pack(sine(440, 0.1)), 0)]

    assert used(BackgroundNoise(2, files)) == ["a.wav", "a.wav", "b.wav", "b.wav"]
    assert len(pooled := used(BackgroundNoise(12, tmp_path))) == 12 and len(set(pooled)) == 2


def test_short_noise_loops(tmp_path):
    y = sine(440, 1)
    added = (
        samples(
            only(BackgroundNoise(files=write_noise(tmp_path / "n.wav", 0.2), snr_db=0), pack(y))
        )
        - y
    )
    assert np.allclose(added[:4410], added[8820:13230], atol=1e-6) and added.std() > 0.1


def test_silence_is_never_picked(tmp_path):
    noise = np.zeros(60 * SR)
    noise[41 * SR : 42 * SR] = np.random.default_rng(0).uniform(-0.1, 0.1, SR)
    soundfile.write(tmp_path / "sparse.wav", noise, SR)
    soundfile.write(tmp_path / "zeros.wav", noise[:SR], SR)
    outputs = BackgroundNoise(10, tmp_path).transform(pack(sine(440, 0.5)), 0)
    assert all(40.6 < state(out)["start"] < 41.9 for out in outputs)
    with pytest.raises(muda2.InputError, match=r"zeros\.wav.*silence"):
        BackgroundNoise(files=tmp_path / "zeros.wav").sample(pack(sine(440, 0.5)))


def test_a_long_file_is_read_in_part_and_once_and_its_blocks_join(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "long.wav", sine(1000, 300, sr=8000), 8000, "FLOAT")
    read, lengths = assets.read_audio, []
    monkeypatch.setattr(assets, "read_audio", lambda *args: lengths.append(args[2]) or read(*args))
    y, deformer = sine(440, 6), BackgroundNoise(files=tmp_path, snr_db=0)
    out = deformer.sample(pack(y), 0)
    count = len(lengths)
    assert sum(lengths) < 35 * 8000
    assert np.allclose(
        samples(out) - y,
        0.3 * np.sin(2000 * np.pi * (state(out)["start"] + np.arange(6 * SR) / SR)),
        atol=1e-3,
    )
    deformer.sample(pack(y), 0)
    assert len(lengths) == count


def test_a_tag_is_added_and_is_true_over_silence(tmp_path):
    out = only(
        BackgroundNoise(files=write_noise(tmp_path / "rain.wav"), tag=True), pack(np.zeros(SR))
    )
    assert rows(out, "tag_open") == [(0, 1, "rain")] and samples(out).std() > 0.05
