"""Stems go in as files or arrays, and come out of `save` and `replay` as they were."""

import shutil

import jams
import numpy as np
import pytest
import signals
import songs
import soundfile
from songs import SR

import muda2
from muda2.deformers import ColoredNoise, Gain, PitchShift, TimeStretch


def wav(path, y, sr=SR):
    soundfile.write(path, np.asarray(y).T, sr, "FLOAT")
    return path


def test_lists_are_summed_mono_is_widened_and_short_stems_are_padded(tmp_path):
    low, high = signals.sine(200, 1), signals.sine(900, 0.5)
    files = {
        "bass": wav(tmp_path / "b.wav", [low, -low]),
        "other": [wav(tmp_path / "g1.wav", high), wav(tmp_path / "g2.wav", low)],
    }
    jam = muda2.load_jam_audio(None, files)
    stems, other = muda2.get_stems(jam), low + np.pad(high, (0, len(low) - len(high)))
    np.testing.assert_array_equal(stems["bass"], [low, -low])
    np.testing.assert_array_equal(stems["other"], [other, other])
    np.testing.assert_allclose(signals.samples(jam), [other + low, other - low], atol=1e-7)


def test_a_given_mixture_is_kept(tmp_path):
    clean, room = signals.sine(200, 1), signals.sine(300, 1)
    files = {"mixture": wav(tmp_path / "mic.wav", room), "pickup": wav(tmp_path / "p.wav", clean)}
    out = Gain(20).sample(muda2.load_jam_audio(None, files))
    np.testing.assert_allclose(signals.samples(out), 10 * room, atol=1e-6)
    assert list(muda2.get_stems(out)) == ["pickup"]
    np.testing.assert_allclose(muda2.get_stems(out)["pickup"], 10 * clean, atol=1e-6)


@pytest.mark.parametrize(("seconds", "sr", "cause"), [(9, 16000, "rate"), (7, SR, "lasts")])
def test_stems_that_cannot_belong_together_are_refused_by_name(tmp_path, seconds, sr, cause):
    files = {
        "bass": wav(tmp_path / "one.wav", signals.sine(200, 10)),
        "drums": wav(tmp_path / "two.wav", signals.sine(200, seconds, sr), sr),
    }
    with pytest.raises(muda2.InputError, match=rf"two\.wav.*{cause}.*one\.wav"):
        muda2.load_jam_audio(None, files)


@pytest.mark.parametrize(
    "stems",
    [
        {},
        {"mixture": [0.0]},
        {1: [0.0]},
        {"Bass": [0.0], "bass": [0.0]},
        {"bass": [np.nan]},
        {"bass": np.zeros((2, 9)), "drums": np.zeros((3, 9))},
    ],
)
def test_bad_stems_are_refused(stems):
    with pytest.raises(muda2.MudaError):
        muda2.augment(stems, SR, Gain())


def test_augment_gives_a_dict_with_the_mixture_and_leaves_its_input_alone():
    stems, _ = songs.make(seconds=2, channels=2)
    copies = {name: y.copy() for name, y in stems.items()}
    out, _, labels = muda2.augment(stems, SR, [PitchShift(2), TimeStretch(2)], beats=[0.5])
    assert set(out) == {*stems, "mixture"}
    assert labels["beats"].tolist() == [0.25]
    np.testing.assert_allclose(out["mixture"], sum(out[name] for name in stems), atol=1e-6)
    assert signals.heard_hz(out["bass"][0], SR, 0.2, 0.8) == pytest.approx(123.47, abs=1)
    for y in muda2.augment(stems, SR, muda2.PerStem({"bass": Gain(1)})).y.values():
        y[:] = 0
    assert all(np.array_equal(stems[name], copies[name]) for name in stems)


def test_the_order_of_a_dict_changes_neither_draws_nor_samples():
    stems, _ = songs.make(seconds=1)
    recipe = [muda2.PerStem(default=Gain()), PitchShift(muda2.Uniform(-2, 2))]
    first, second = (
        muda2.augment(dict(items), SR, recipe, seed=3).y
        for items in (stems.items(), reversed(stems.items()))
    )
    assert all(np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg"])
def test_save_writes_all_under_one_gain_and_load_has_them_again(tmp_path, suffix):
    bass = signals.sine(200, 1, level=1.5)  # Louder than the mixture, which alone would fit.
    audio = {"stems": {"bass": bass, "a/b": -0.5 * bass}, "sr": SR}
    out = Gain(0).sample(muda2.jam_pack(jams.JAMS(), _audio=audio))
    muda2.save(tmp_path / f"take.{suffix}", tmp_path / "take.jams", out)
    on_disk = {path.stem: soundfile.read(path)[0] for path in tmp_path.rglob(f"*.{suffix}")}
    levels = {name: np.std(y) / np.std(on_disk["bass"]) for name, y in on_disk.items()}
    assert levels == pytest.approx({"take": 0.5, "bass": 1, "a_b": 0.5}, rel=0.01)
    assert np.abs(on_disk["bass"]).max() <= 1
    again = muda2.load_jam_audio(tmp_path / "take.jams", tmp_path / f"take.{suffix}")
    np.testing.assert_allclose(muda2.get_stems(again)["a/b"], on_disk["a_b"], atol=1e-6)


def test_save_never_writes_over_a_stem_that_it_was_made_from(tmp_path):
    folder = songs.write(tmp_path / "song", seconds=1)
    before = (folder / "bass.wav").read_bytes()
    with pytest.raises(muda2.InputError, match="sources"):
        muda2.save(folder / "mixture.wav", folder / "new.jams", Gain().sample(songs.load(folder)))
    assert (folder / "bass.wav").read_bytes() == before
    assert not (folder / "mixture.wav").exists()


@pytest.mark.parametrize("with_mixture", [False, True])
@pytest.mark.parametrize("options", [{}, {"offset": 0.5, "duration": 1, "sr": 16000, "mono": True}])
def test_replay_finds_moved_and_renamed_stems(tmp_path, with_mixture, options):
    folder = songs.write(tmp_path / "a" / "song", seconds=2, channels=2, with_mixture=with_mixture)
    songs.write(tmp_path / "a" / "decoy", seconds=2, channels=2, seed=1)
    steps = [muda2.PerStem(default=Gain()), PitchShift(1), TimeStretch(1.1), ColoredNoise()]
    out = muda2.Pipeline(steps).sample(songs.load(folder, **options))
    muda2.save(None, tmp_path / "out.jams", out)
    assert muda2.replay(tmp_path / "out.jams", songs.load(folder)).sandbox.muda.verified == "hash"
    (folder / "bass.wav").rename(folder / "low.wav")
    shutil.move(tmp_path / "a", tmp_path / "b")
    again = muda2.replay(tmp_path / "out.jams", tmp_path / "b")
    assert again.sandbox.muda.verified == "hash"
    for name, y in muda2.get_stems(out).items():
        np.testing.assert_array_equal(muda2.get_stems(again)[name], y)
    with pytest.raises(muda2.ReplayError, match="source"):
        muda2.replay(tmp_path / "out.jams", tmp_path / "b" / "decoy")


def test_replay_checks_the_stems_and_not_only_the_mixture():
    song = songs.pack(seconds=1)
    out = Gain(3).sample(song)
    out.sandbox.muda._audio["stems"]["bass"] *= 0.5
    with pytest.raises(muda2.ReplayError, match="hash"):
        muda2.replay(out, song)


def test_a_second_round_replays_through_the_saved_stems(tmp_path):
    folder = songs.write(tmp_path / "song", seconds=1)
    pair = tmp_path / "first.jams", tmp_path / "first.flac"
    muda2.save(*reversed(pair), PitchShift(1).sample(songs.load(folder)))
    out = muda2.PerStem(default=Gain()).sample(muda2.load_jam_audio(*pair, offset=0.25))
    for source in folder, pair[1]:
        assert muda2.replay(out, source).sandbox.muda.verified == "hash"


def test_a_mixture_that_the_user_has_edited_is_not_replaced_by_the_sum():
    out = Gain(0).sample(songs.pack(seconds=1))
    signals.samples(out)[:] = 0.25
    np.testing.assert_allclose(signals.samples(Gain(20).sample(out)), 2.5, rtol=1e-6)
