import json

import jams
import numpy as np
import pytest
import signals
import soundfile
from signals import only, rows, samples, tones

import muda2
from muda2 import deformers as d


@pytest.fixture
def source(tmp_path):
    return signals.write(tmp_path / "in", "song", tones(channels=2))


def publish(recipe, jam, path, suffix=".wav"):
    out = recipe.sample(jam, seed=0)
    muda2.save(path.with_suffix(suffix), path.with_suffix(".jams"), out)
    return out


def edit(path, change):
    document = json.loads(path.read_text())
    change(document["sandbox"]["muda"])
    path.write_text(json.dumps(document))


def assert_same(again, out, held="hash"):
    assert again.sandbox.muda.verified == held
    assert np.array_equal(samples(again), samples(out)) and again.annotations == out.annotations


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".ogg", ".mp3"])
def test_load_options_and_format_are_obeyed_however_the_source_is_given(source, tmp_path, suffix):
    options = {"sr": 16000, "mono": True, "offset": 0.3, "duration": 2.0}
    out = publish(
        muda2.Pipeline([d.PitchShift(0.7), d.TimeStretch(0.9)]),
        muda2.load_jam_audio(*source, **options),
        tmp_path / "a",
        suffix,
    )
    for given in (
        muda2.load_jam_audio(*source, **options),
        muda2.load_jam_audio(*source),
        source[1],
        tmp_path / "in",
    ):
        assert_same(muda2.replay(tmp_path / "a.jams", given), out)
    with pytest.raises(muda2.ReplayError, match="sr=16000"):
        muda2.replay(tmp_path / "a.jams", muda2.load_jam_audio(*source, sr=8000))


def test_renamed_and_transcoded_files_are_found_by_hash_and_published_labels_stand_in(
    source, tmp_path
):
    noise = signals.write_noise(tmp_path / "noise" / "rain.wav")
    out = publish(
        d.BackgroundNoise(files=noise), muda2.load_jam_audio(*source), tmp_path / "out" / "a"
    )
    moved = tmp_path / "moved"
    signals.write_noise(moved / "rain.wav", seed=9)
    for old, new in (noise, "x.flac"), (source[1], "y.flac"):
        soundfile.write(moved / new, *soundfile.read(old, dtype="int16"))
        old.unlink()
    assert_same(muda2.replay(tmp_path / "out" / "a.jams", moved, assets=moved), out)


def test_a_missing_or_changed_asset_and_a_wrong_source_are_refused_by_name(source, tmp_path):
    noise = signals.write_noise(tmp_path / "noise" / "rain.wav", seed=77)
    jam = muda2.load_jam_audio(*source)
    out = d.BackgroundNoise(files=noise).sample(jam)
    other = signals.write(tmp_path / "other", "other", signals.clicks())
    for given in other[1], muda2.load_jam_audio(*other):
        with pytest.raises(muda2.ReplayError, match=r"other\.wav is not its source.*song\.wav"):
            muda2.replay(out, given)
    signals.write_noise(noise, seed=1)
    with pytest.raises(muda2.ReplayError, match=r"rain\.wav.*changed"):
        muda2.replay(out, jam, assets=noise.parent)
    noise.unlink()
    with pytest.raises(muda2.ReplayError, match=r"rain\.wav.*--assets"):
        muda2.replay(out, jam)


def test_without_verifying_labels_are_true_of_the_other_audio():
    recipe = muda2.Pipeline(
        [d.Reverse(), d.TimeWarp(), d.PitchShift(0.4), d.Shift(1.2, True), d.Wow()]
    )
    other = only(muda2.Pipeline([d.Pad(1, 0.4), d.Resample(16000)]), tones())
    other = signals.pack(samples(other), *other.annotations, sr=16000)
    again = muda2.replay(recipe.sample(tones(), 0), other, verify=False)
    assert again.sandbox.muda.verified is None and again.file_metadata.duration == 4.4
    signals.assert_tones_are_labelled(again)


def test_a_twice_augmented_file_replays_from_either_source(source, tmp_path):
    publish(
        muda2.Pipeline([d.Gain(20), d.PitchShift(0.4)]),
        muda2.load_jam_audio(*source),
        tmp_path / "mid" / "b",
    )
    middle = tmp_path / "mid" / "b.jams", tmp_path / "mid" / "b.wav"
    out = publish(
        d.PitchShift(0.4), muda2.load_jam_audio(*middle, offset=0.5, sr=16000), tmp_path / "c"
    )
    assert rows(out, "key_mode")[0][2] == "Bb:major"
    for given in (
        source[1],
        middle[1],
        muda2.load_jam_audio(*middle),
        muda2.load_jam_audio(None, middle[1]),
    ):
        again = muda2.replay(tmp_path / "c.jams", given)
        assert_same(again, out)
        assert again.sandbox.muda.history == out.sandbox.muda.history
        assert again.sandbox.muda.sources == out.sandbox.muda.sources


def test_steps_that_ran_apart_replay_apart():
    first = only(d.PitchShift(2), tones())
    second = only(d.TimeStretch(1.3), first)
    for given in tones(), first:
        assert_same(muda2.replay(second, given), second)
    with pytest.raises(muda2.ReplayError, match="one pass"):
        muda2.replay(only(muda2.Pipeline([d.PitchShift(2), d.TimeStretch(1.3)]), tones()), first)


def test_a_jams_saved_without_audio_replays_to_the_direct_samples(source, tmp_path):
    recipe = muda2.Pipeline(
        [d.PitchShift(muda2.Uniform(0, 1)), d.TrimSilence(), d.ColoredNoise(), d.RandomCrop()]
    )
    jam = muda2.load_jam_audio(*source)
    muda2.save(None, tmp_path / "a.jams", only(recipe, jam, seed=4, audio=False))
    assert_same(muda2.replay(tmp_path / "a.jams", jam), only(recipe, jam, seed=4), held=None)


def test_the_fingerprint_serves_on_other_builds_only_and_tells_a_wrong_result(source, tmp_path):
    out, path = (
        publish(d.PitchShift(2), muda2.load_jam_audio(*source), tmp_path / "a"),
        tmp_path / "a.jams",
    )
    edit(path, lambda record: record["output"].update(hash="0" * 32))
    with pytest.raises(muda2.ReplayError, match="same builds"):
        muda2.replay(path, source[1])
    edit(path, lambda record: record["version"].update(numpy="1.0"))
    assert_same(muda2.replay(path, source[1]), out, held="fingerprint")
    edit(path, lambda record: record["history"][0]["state"].update(n_semitones=3))
    with pytest.raises(muda2.ReplayError, match="neither"):
        muda2.replay(path, source[1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: record.update(format=2), "upgrade"),
        (lambda record: record.pop("history"), "no history"),
        (lambda record: record["history"][0]["state"].update(gain_db="x"), "state.gain_db"),
        (
            lambda record: record["history"][0]["transformer"].update(__class__="os.system"),
            "no deformer",
        ),
        (
            lambda record: record["history"][0]["transformer"].update(
                __class__="Mine", custom=True
            ),
            "--plugin",
        ),
    ],
)
def test_a_bad_history_is_refused_by_name(source, tmp_path, change, message):
    publish(d.Gain(), muda2.load_jam_audio(*source), tmp_path / "a")
    edit(tmp_path / "a.jams", change)
    with pytest.raises(muda2.MudaError, match=rf"a\.jams: .*{message}"):
        muda2.replay(tmp_path / "a.jams", source[1])


def test_a_file_gives_the_published_labels_and_a_loaded_source_its_own(source, tmp_path):
    jam = muda2.load_jam_audio(*source)
    del jam.annotations[1:]
    out = publish(d.PitchShift(2), jam, tmp_path / "a")
    assert_same(muda2.replay(tmp_path / "a.jams", source[1]), out)
    assert rows(muda2.replay(out, muda2.load_jam_audio(*source)), "key_mode")[0][2] == "B:major"
    again = publish(
        d.Gain(), muda2.load_jam_audio(tmp_path / "a.jams", tmp_path / "a.wav"), tmp_path / "b"
    )
    assert_same(muda2.replay(again, muda2.load_jam_audio(source[0], tmp_path / "a.wav")), again)


def test_labels_that_were_deformed_alone_meet_the_audios_tuning():
    sharp = signals.pack(
        signals.sine(440 * 2 ** (0.3 / 12), 1), signals.annotation("chord", [(0, 1, "A")])
    )
    alone = jams.JAMS(sharp.annotations, {"duration": 1})
    out = only(d.PitchShift(0.4), muda2.load_jam_audio(alone, None))
    assert rows(out)[0][2] == "A" and rows(muda2.replay(out, sharp))[0][2] == "Bb"
