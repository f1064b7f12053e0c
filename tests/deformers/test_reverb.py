import numpy as np
import pytest
import soundfile
from deforming import deformed, outputs, state_of
from measuring import SR, error_db, impulse, level_db, noise, rt60_s

from muda2.deformers import IRConvolution, SyntheticReverb
from muda2.errors import InputError
from muda2.files.assets import bundled_responses


def written(path, taps, sr=SR):
    soundfile.write(path, np.transpose(taps), sr, "FLOAT")
    return path


def first_arrival(y):
    strength = np.abs(np.atleast_2d(y)).max(axis=0)
    return np.argmax(strength > strength.max() / 10)


@pytest.mark.parametrize("name", bundled_responses())
@pytest.mark.parametrize("sr", [16000, 48000])
def test_bundled_responses_leave_a_click_in_place(name, sr):
    out = deformed(IRConvolution(name), impulse(sr, sr // 4), sr)
    assert abs(first_arrival(out) - sr // 4) < 0.001 * sr


@pytest.mark.parametrize("n_channels", [1, 2, 6])
def test_measured_rooms_keep_timing_level_and_shape(data, n_channels):
    y = np.tile(impulse(), (n_channels, 1))
    for file in sorted((data / "ir").glob("*.wav")):
        out = deformed(IRConvolution(file), y)
        assert out.shape == y.shape
        assert abs(first_arrival(out) - SR // 2) < 0.001 * SR
        assert level_db(out) == pytest.approx(level_db(y), abs=0.01)


@pytest.mark.parametrize("shape", [(5000,), (2, 5000)])
def test_is_convolution_without_the_pre_delay(tmp_path, shape):
    taps, y = noise(2, 800, seed=1).copy(), noise(*shape)
    taps[:, 0] = 1
    file = written(tmp_path / "room.wav", np.pad(taps, ((0, 0), (3000, 0))))
    if y.ndim == 1:
        truth = np.convolve(y, taps.mean(axis=0))
    else:
        truth = np.array(list(map(np.convolve, y, taps, strict=True)))
    truth *= np.linalg.norm(y) / np.linalg.norm(truth[..., :5000])
    assert error_db(deformed(IRConvolution(file, tail=True), y), truth) < -100


def test_each_entry_gives_an_output_and_a_folder_is_one_pool(tmp_path):
    for name in "ab":
        written(tmp_path / f"{name}.wav", noise(50, seed=ord(name)))
    jams = outputs(IRConvolution(["hall", "hall", tmp_path], n_samples=10), noise(100))
    names = [state_of(jam)["file"]["asset"] for jam in jams]
    assert names[:20] == ["hall.flac"] * 20
    assert sorted(set(names[20:])) == ["a.wav", "b.wav"] and len(names) == 30


def test_a_changed_file_is_not_served_from_the_cache(tmp_path):
    y = noise(500)
    for sign, n in (1, 10), (-1, 11):
        file = written(tmp_path / "room.wav", sign * impulse(n, 0))
        assert error_db(deformed(IRConvolution(file), y), sign * y) < -100


@pytest.mark.parametrize(("taps", "cause"), [(np.zeros(9), "silent"), (np.ones(121_000), "long")])
def test_what_is_no_impulse_response_is_refused(tmp_path, taps, cause):
    with pytest.raises(InputError, match=f"room.wav.*{cause}"):
        deformed(IRConvolution(written(tmp_path / "room.wav", taps, 1000)), noise(100))


def test_synthetic_reverb_has_its_rt60_and_depends_on_the_seed():
    reverb = SyntheticReverb(0.8, 0, tail=True)
    one, other = (deformed(reverb, impulse(100, 50), seed=seed) for seed in (0, 1))
    assert rt60_s(one) == pytest.approx(0.8, rel=0.05)
    assert np.argmax(one) == 50
    assert error_db(one, other) > -3
