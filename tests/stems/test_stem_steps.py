"""Steps on one stem or on the mixture alone, and what they leave of the labels."""

import jams
import numpy as np
import pytest
import signals
import songs
from songs import SR, of_stem

import muda2
from muda2 import OnMixture, PerStem, Pipeline
from muda2 import deformers as d

WHOLE_SONG = {
    "beat": [(0.25, 0, 1), (0.75, 0, 2)],
    "tempo": [(0, 2, 120.0)],
    "segment_open": [(0, 1, "verse"), (1, 1, "chorus")],
    "key_mode": [(0, 2, "A:minor")],
    "chord": [(0, 1, "A:min"), (1, 1, "E:7")],
    "note_midi": [(0.2, 0.5, 45.0)],
    "onset": [(0.25, 0, None)],
    "tag_open": [(0, 2, "rock")],
}


def song(*annotations, mixture=None):
    audio = {"stems": songs.make(seconds=2)[0], "y": mixture, "sr": SR}
    return muda2.jam_pack(jams.JAMS(annotations=annotations), _audio=audio)


def labelled_whole(**options):
    return song(*(signals.annotation(*item) for item in WHOLE_SONG.items()), **options)


def namespaces(jam):
    return {annotation.namespace for annotation in jam.annotations}


@pytest.mark.parametrize(
    ("recipes", "lost"),
    [
        ({"bass": d.Gain(-6)}, ""),
        ({"bass": d.SyntheticReverb(tail=True)}, ""),
        ({"bass": d.PitchShift(0.1)}, "note_midi"),
        ({"bass": d.PitchShift(2)}, "note_midi chord key_mode"),
        ({"bass": Pipeline([d.PitchShift(0.3), d.PitchShift(0.3)])}, "note_midi chord key_mode"),
        ({"drums": d.PitchShift(2)}, ""),
        ({"drums": d.DropStem()}, "note_midi onset tag_open"),
        ({"bass": d.DropStem()}, "note_midi onset tag_open"),
        ({"bass": d.DropStem(), "other": d.DropStem()}, "note_midi onset tag_open chord key_mode"),
        ({"bass": d.TimeMask(0.2, 0.2)}, "note_midi onset"),
        ({"bass": d.Shift(0.3)}, "note_midi onset beat segment_open chord"),
        ({"drums": d.TimeStretch(0.8)}, "note_midi onset beat segment_open tempo"),
    ],
)
def test_a_label_of_the_whole_song_stays_only_if_it_stays_true(recipes, lost):
    source = labelled_whole()
    out = PerStem(recipes).sample(source, seed=0, on_unknown="drop")
    assert namespaces(out) == set(WHOLE_SONG) - set(lost.split())
    assert all(signals.rows(out, name) == WHOLE_SONG[name] for name in namespaces(out))
    assert songs.residual_db(out) < -120
    assert signals.samples(out).shape == (2 * SR,)
    kept = PerStem(recipes).sample(source, seed=0, on_unknown="keep")
    assert all(signals.rows(kept, name) == rows for name, rows in WHOLE_SONG.items())
    if lost:
        with pytest.raises(muda2.LabelError, match="whole song"):
            PerStem(recipes).sample(source, seed=0)


def test_a_stems_own_labels_follow_it_and_no_other():
    source = song(*songs.make(seconds=2)[1][2:])
    out = PerStem({"bass": d.PitchShift(2), "drums": d.Pad(0.4)}).sample(source)
    stems = muda2.get_stems(out)
    ((_, _, hz),) = signals.rows(out, "note_hz")
    assert signals.heard_hz(stems["bass"], SR, 0.5, 1.5) == pytest.approx(hz, abs=0.5)
    assert hz == pytest.approx(110 * 2 ** (2 / 12))
    onsets = [time for time, _, _ in signals.rows(out, "onset")]
    assert onsets == pytest.approx([0.65, 1.15, 1.65])  # The last is cut with the stem's end.
    assert all(abs(stems["drums"][round(time * SR) - 1 :][:3]).max() > 0.3 for time in onsets)
    np.testing.assert_array_equal(stems["other"], muda2.get_stems(source)["other"])


def test_a_stems_chords_round_by_its_own_total_shift():
    chords = [of_stem(signals.annotation("chord", [(0, 2, "A")]), n) for n in ("bass", "other")]
    recipe = Pipeline([PerStem({"bass": d.PitchShift(0.3)}), d.PitchShift(0.3)])
    out = recipe.sample(song(*chords))
    assert [annotation.data[0].value for annotation in out.annotations] == ["Bb", "A"]


def test_each_stem_draws_for_itself_and_a_name_goes_before_a_glob():
    ones = dict.fromkeys(["Guitar 1", "guitar 2", "guitar 3", "bass", "drums"], np.ones(4))
    recipes = {"guitar*": d.Gain(muda2.Uniform(-12, -6)), "guitar 3": d.Gain(20), "drums": None}
    out = muda2.augment(ones, SR, PerStem(recipes, default=d.Gain(40)), seed=0).y
    first, second, *others = (out[name][0] for name in ones)
    assert 0.25 < min(first, second) < max(first, second) < 0.51
    assert others == pytest.approx([10, 100, 1])


def test_lists_give_every_combination():
    recipe = PerStem({"bass": d.Gain([1, 2]), "drums": d.Gain([3, 4, 5])})
    outputs = recipe.transform(song())
    gains = [tuple(e["state"]["gain_db"] for e in out.sandbox.muda.history) for out in outputs]
    assert sorted(gains) == [(bass, drums) for bass in (1, 2) for drums in (3, 4, 5)]


def test_a_dropped_stem_is_zeros_without_labels_and_the_last_that_sounds_stays():
    tags = [of_stem(signals.annotation("tag_open", [(0, 0, n)]), n) for n in ("bass", "drums")]
    stems = songs.make(seconds=2)[0] | {"other": np.zeros(2 * SR)}
    source = muda2.jam_pack(jams.JAMS(annotations=tags), _audio={"stems": stems, "sr": SR})
    out = PerStem(default=d.DropStem()).sample(source)
    (left,) = [name for name, y in muda2.get_stems(out).items() if y.any()]
    np.testing.assert_array_equal(signals.samples(out), stems[left])
    assert [annotation.data[0].value for annotation in out.annotations] == [left]
    assert set(muda2.get_stems(out)) == set(stems)


@pytest.mark.parametrize(("level", "lost"), [(0.002, ""), (0.2, "note_midi onset tag_open")])
def test_what_a_mixture_has_beyond_its_stems_counts_as_a_dropped_stem(level, lost):
    rest = signals.sine(700, 2, level=level)
    source = labelled_whole(mixture=signals.samples(song()) + rest)
    out = PerStem({"bass": d.Gain(0)}).sample(source, on_unknown="drop")
    assert namespaces(out) == set(WHOLE_SONG) - set(lost.split())
    expected = 20 * np.log10(np.std(rest) / np.std(signals.samples(source)))
    assert out.sandbox.muda.history[0]["state"]["residual_db"] == pytest.approx(expected, abs=0.1)
    assert songs.residual_db(out) < -120


def test_on_mixture_leaves_the_stems_and_their_labels_alone():
    own = of_stem(signals.annotation("onset", [(0.25, 0, None)]), "drums")
    source = song(own, signals.annotation("onset", [(0.25, 0, None)]))
    steps = Pipeline([d.TimeMask(0.2, 0.2), d.SyntheticReverb(), d.ColoredNoise()])
    out = OnMixture(steps).sample(source)
    for name, y in muda2.get_stems(source).items():
        np.testing.assert_array_equal(muda2.get_stems(out)[name], y)
    assert [len(annotation.data) for annotation in out.annotations] == [1, 0]
    assert muda2.replay(out, source).sandbox.muda.verified == "hash"


def test_stems_take_the_gain_that_noise_by_weight_gives_the_music():
    source = song()
    out = d.ColoredNoise(weight_min=0.4, weight_max=0.4).sample(source, seed=0)
    clean = sum(muda2.get_stems(out).values())
    np.testing.assert_allclose(clean, 0.6 * signals.samples(source), atol=1e-6)
    assert abs(np.corrcoef(signals.samples(out) - clean, clean)[0, 1]) < 0.03
    assert muda2.replay(out, source).sandbox.muda.verified == "hash"


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        (OnMixture(d.PitchShift(1)), "outside OnMixture"),
        (OnMixture(d.Crop(0.5)), "outside OnMixture"),
        (OnMixture(d.Resample()), "outside OnMixture"),
        (PerStem({"bass": d.Resample()}), "rate"),
        (PerStem({"bass": OnMixture(d.Gain())}), "within PerStem"),
        (PerStem({"bass": PerStem(default=d.Gain())}), "within PerStem"),
        (d.DropStem(), "PerStem"),
        (Pipeline([d.Clipping(), d.Gain(), PerStem(default=d.Gain())]), "undo Clipping"),
        (Pipeline([OnMixture(d.Gain()), d.Remix()]), "undo Gain"),
    ],
)
def test_steps_that_would_part_stems_from_their_mixture_are_refused(recipe, cause):
    with pytest.raises(muda2.ParameterError, match=cause):
        recipe.sample(song())


def test_per_stem_needs_stems():
    with pytest.raises(muda2.InputError, match="no stems"):
        PerStem(default=d.Gain()).sample(signals.tones())


def test_a_stem_that_is_mixed_down_is_widened_again():
    stems = songs.make(seconds=1, channels=2)[0]
    out = muda2.augment(stems, SR, PerStem({"bass": d.Downmix()})).y
    np.testing.assert_allclose(out["bass"], [stems["bass"].mean(axis=0)] * 2, atol=1e-7)


class SquareSamples(muda2.BaseTransformer):
    def states(self, jam):
        yield {"peak": float(abs(signals.samples(jam)).max())}

    def audio(self, mudabox, state):
        mudabox._audio["y"] = mudabox._audio["y"] ** 2


class HalveLevel(muda2.Deformer):
    linear = True

    def render(self, y, sr, state):
        return y / 2


class FoldedGain(d.Gain):
    def render(self, y, sr, state):
        return abs(y)


class EveryOtherSample(muda2.Deformer):
    def render(self, y, sr, state):
        return y[..., ::2]

    def effect(self, state):
        return muda2.Effect(muda2.TimeMap.stretch(2), 12)


@pytest.mark.parametrize(
    ("deformer", "on_mixture", "on_stem"),
    [
        (SquareSamples(), np.square, np.asarray),
        (FoldedGain(), np.abs, np.asarray),
        (HalveLevel(), lambda y: y / 2, lambda y: y / 2),
        (EveryOtherSample(), lambda y: y[::2], lambda y: y[::2]),
    ],
)
def test_a_custom_deformer_reaches_the_stems_if_linear_or_moving(deformer, on_mixture, on_stem):
    source = song()
    out = deformer.sample(source)
    np.testing.assert_allclose(signals.samples(out), on_mixture(signals.samples(source)), atol=1e-7)
    for name, y in muda2.get_stems(source).items():
        np.testing.assert_array_equal(muda2.get_stems(out)[name], on_stem(y))
    assert muda2.replay(out, source).sandbox.muda.verified == "hash"


def test_hooks_within_per_stem_hear_and_change_that_stem():
    source = song()
    out = PerStem({"other": SquareSamples()}).sample(source)
    other = muda2.get_stems(source)["other"]
    assert out.sandbox.muda.history[0]["state"]["peak"] == abs(other).max()
    np.testing.assert_array_equal(muda2.get_stems(out)["other"], other**2)
    assert songs.residual_db(out) < -120


def test_a_recipe_file_holds_them(tmp_path):
    text = "- PerStem: {recipes: {bass: DropStem}, default: {Gain: {gain_db: 20}}}\n"
    (tmp_path / "r.yaml").write_text(text + "- OnMixture: {deformer: PolarityInversion}")
    recipe = muda2.load_recipe(tmp_path / "r.yaml")
    for each in recipe, muda2.deserialize(muda2.serialize(recipe)):
        out = muda2.augment({"bass": [1.0], "drums": [2.0]}, SR, each).y
        assert [out[name].item() for name in ("bass", "drums", "mixture")] == [0, 20, -20]


@pytest.mark.parametrize("step", [d.DropStem(), d.TimeMask()])
def test_chords_stay_when_a_stem_that_was_silent_is_silenced(step):
    stems, _ = songs.make(seconds=2)
    jam = jams.JAMS(annotations=[signals.annotation("chord", [(0, 1, "N"), (1, 1, "N")])])
    stems = {"drums": stems["drums"], "bass": 0 * stems["bass"]}
    song = muda2.jam_pack(jam, _audio={"stems": stems, "sr": SR})
    out = PerStem({"bass": step}).sample(song, seed=0)
    assert signals.rows(out, "chord") == signals.rows(song, "chord")
