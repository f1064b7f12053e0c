import logging
import os

import jams
import numpy as np
import pytest
import soundfile
from signals import annotation, only, pack, sine

import muda2
from muda2 import deformers as d


def with_f0(seconds=2, sr=44100):
    points = [(time, 0, 220.0) for time in np.arange(0, seconds, 0.005)]
    return pack(np.zeros(seconds * sr), annotation("pitch_hz", points), sr=sr)


@pytest.mark.parametrize(
    ("steps", "sr"),
    [([d.Pad(after=44100)], 44100), ([d.Pad(after=44100)], 8000), ([d.Repeat(1000)] * 2, 8000)],
)
def test_an_output_that_is_too_long_is_refused_before_its_labels_are_built(steps, sr):
    with pytest.raises(muda2.ParameterError, match="past the limit"):
        only(muda2.Pipeline(steps), with_f0(sr=sr))


def test_a_chain_that_could_not_be_replayed_is_refused_before_it_runs():
    half = muda2.Pipeline([d.Gain(0)] * 5000)
    with pytest.raises(muda2.ParameterError, match="10,001 steps"):
        muda2.Pipeline([half, half, d.Gain(0)])
    long = only(muda2.Pipeline([half, half]), pack(sine(440, 0.01)))
    with pytest.raises(muda2.ParameterError, match="10,001 steps"):
        only(d.Gain(0), long)


@pytest.mark.parametrize("hook", ["audio", "metadata"])
def test_an_unfinished_hook_is_not_passed_over(hook):
    def unfinished(self, *arguments):
        raise NotImplementedError("later")

    methods = {"states": lambda self, jam: [{}], hook: unfinished}
    with pytest.raises(NotImplementedError, match="later"):
        only(type("Unfinished", (muda2.BaseTransformer,), methods)(), pack(sine(440, 0.1)))


def test_render_may_give_doubles_but_not_another_length():
    class Halved(muda2.Deformer):
        def render(self, y, sr, state):
            return y * np.array([0.5])

    class Shortened(muda2.Deformer):
        def render(self, y, sr, state):
            return y[:-1]

    y = sine(440, 0.1).astype(np.float32)
    halved = muda2.get_audio(only(Halved(), pack(y)))[0]
    assert halved.dtype == np.float32
    assert np.array_equal(halved, y / 2)
    with pytest.raises(muda2.LabelError, match="effect"):
        only(Shortened(), pack(y))


@pytest.mark.parametrize(("cls", "name"), [(d.BackgroundNoise, "files"), (d.ColoredNoise, "color")])
def test_an_argument_in_the_place_of_n_samples_is_told_its_name(cls, name):
    with pytest.raises(muda2.ParameterError, match=f"{name}="):
        cls("noise.wav")


def test_a_pipeline_is_made_again_from_its_params():
    recipe = muda2.Pipeline([d.Bypass(d.PitchShift([1, 2])), muda2.SomeOf([d.Gain(), d.Crop()])])
    described = recipe.get_params()
    assert muda2.serialize(described["__class__"](**described["params"])) == muda2.serialize(recipe)


def test_channels_that_cancel_are_not_mixed_to_silence(tmp_path):
    y = sine(440, 0.5)
    soundfile.write(tmp_path / "opposed.wav", np.stack([y, -y], axis=1), 22050)
    with pytest.raises(muda2.InputError, match=r"opposed\.wav.*opposite phase"):
        muda2.load_jam_audio(None, tmp_path / "opposed.wav", mono=True)
    with pytest.raises(muda2.InputError, match="opposite phase"):
        only(d.Downmix(), pack(np.stack([y, -y])))
    for heard in (np.stack([y, -0.8 * y]), np.stack([y, 0 * y]), np.zeros((2, 99))):
        assert muda2.get_audio(only(d.Downmix(), pack(heard)))[0].ndim == 1


@pytest.fixture
def spoiled_folder(tmp_path):
    soundfile.write(tmp_path / "good.wav", sine(1000, 1), 22050)
    soundfile.write(tmp_path / "silent.wav", np.zeros(9000), 22050)
    (tmp_path / "empty.wav").touch()
    (tmp_path / "damaged.flac").write_bytes(b"fLaC" + bytes(99))
    return tmp_path


@pytest.mark.parametrize(
    "make", [lambda files: d.BackgroundNoise(files=files), d.AddEvents, d.IRConvolution]
)
def test_a_bad_file_in_a_folder_is_passed_over_with_one_note(make, spoiled_folder, caplog):
    deformer, jam = make(spoiled_folder), pack(sine(440, 0.5))
    with caplog.at_level(logging.WARNING, "muda2"):
        for seed in range(20):
            assert "good.wav" in str(deformer.sample(jam, seed).sandbox.muda.history[0]["state"])
    for name in ("silent.wav", "empty.wav", "damaged.flac"):
        assert caplog.text.count(name) == 1


@pytest.mark.parametrize("name", ["silent.wav", "empty.wav", "damaged.flac"])
def test_a_bad_file_in_a_list_is_refused_at_the_start(name, spoiled_folder):
    with pytest.raises(muda2.InputError, match=name):
        d.BackgroundNoise(files=[spoiled_folder / "good.wav", spoiled_folder / name])


def test_mix_lists_its_folder_once(tmp_path, monkeypatch):
    for index in range(3):
        soundfile.write(tmp_path / f"{index}.wav", sine(500, 0.5), 22050)
        jams.JAMS(file_metadata={"duration": 0.5}).save(str(tmp_path / f"{index}.jams"))
    mix, jam, listed = d.Mix(tmp_path), pack(sine(440, 0.5)), []
    mix.sample(jam, 0)
    for name in ("scandir", "listdir"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, real=real: listed.append(path) or real(path))
    for seed in range(5):
        mix.sample(jam, seed)
    assert not listed


def test_a_somewhat_other_length_is_noted_and_inherited(tmp_path, caplog):
    jam = jams.JAMS(annotations=[annotation("beat", [(1, 0, 1)])], file_metadata={"duration": 200})
    soundfile.write(tmp_path / "song.wav", np.zeros(220_000), 1000)
    out = only(d.Gain(0), muda2.load_jam_audio(jam, tmp_path / "song.wav"))
    assert "song.wav: the source's labels state 200.0 s, and its audio lasts 220.0 s" in caplog.text
    assert "state 200.0 s" in str(out.sandbox.muda.inherited)
