"""Combinators, parameters, seeding and fusion."""

import multiprocessing
import tracemalloc
from collections import Counter

import jams
import numpy as np
import pytest
import signals
from signals import only, pack, rows, samples, sine, tones

import muda2
from muda2 import deformers as d
from muda2.model import warp


def states(jam, key):
    return [entry["state"][key] for entry in jam.sandbox.muda.history if key in entry["state"]]


def gains(recipe, **options):
    return [states(out, "gain_db") for out in recipe.transform(pack(sine(440, 0.01)), **options)]


def sampled(recipe, count=600):
    jam = pack(sine(440, 0.01))
    drawn = Counter(tuple(states(recipe.sample(jam, seed), "gain_db")) for seed in range(count))
    return {path: times / count for path, times in drawn.items()}


@pytest.fixture
def passes(monkeypatch):
    """The shift of each pass of the vocoder."""
    made, engine = [], warp.ENGINES["vocoder"]
    monkeypatch.setitem(
        warp.ENGINES, "vocoder", lambda *args: made.append(args[-1]) or engine(*args)
    )
    return made


def test_pipelines_multiply_unions_take_turns_and_they_nest():
    union = muda2.Union([("a", d.Gain([1, 2, 3])), ("b", d.Gain([4]))])
    assert gains(union) == [[1], [4], [2], [3]]
    nested = muda2.Pipeline([d.Bypass(d.Gain(9)), union])
    assert gains(nested) == [[1], [4], [2], [3], [9, 1], [9, 4], [9, 2], [9, 3]]


def test_lists_multiply_and_distributions_are_drawn_n_samples_times():
    outputs = d.Pad([0.1, 0.2], muda2.Uniform(1, 2), n_samples=3).transform(pack(sine(440, 0.01)))
    drawn = [out.sandbox.muda.history[0]["state"] for out in outputs]
    assert [state["before"] for state in drawn] == [0.1] * 3 + [0.2] * 3
    assert len({state["after"] for state in drawn if 1 <= state["after"] <= 2}) == 6


def test_sample_is_one_of_the_outputs_each_as_likely():
    recipe = muda2.Union([d.Bypass(d.Gain([1, 2])), d.Gain(3)])
    assert sampled(recipe) == pytest.approx(dict.fromkeys([(), (1,), (2,), (3,)], 0.25), abs=0.06)
    noisy = muda2.Pipeline([d.Bypass(d.Gain(n_samples=2)), muda2.Union([d.Gain(), d.Gain()])])
    jam = pack(sine(440, 0.01))
    assert all(
        states(noisy.sample(jam, seed), "gain_db") in gains(noisy, seed=seed) for seed in range(9)
    )


def test_random_combinators_follow_their_odds_and_record_only_what_they_apply():
    steps = [d.Gain(1), d.Gain(2), d.Gain(3)]
    assert sampled(muda2.OneOf(steps, [3, 0, 1])) == pytest.approx(
        {(1,): 0.75, (3,): 0.25}, abs=0.06
    )
    assert sampled(muda2.Maybe(steps[0], 0.2)) == pytest.approx({(1,): 0.2, (): 0.8}, abs=0.06)
    assert sampled(muda2.SomeOf(steps, 2)) == pytest.approx(
        dict.fromkeys([(1, 2), (1, 3), (2, 3)], 1 / 3), abs=0.06
    )
    assert len(sampled(muda2.SomeOf(steps, (0, 3)))) == 8


def test_draws_differ_between_siblings_tracks_seeds_and_unseeded_calls():
    recipe = muda2.Pipeline([d.Bypass(d.PolarityInversion()), d.Gain()])
    other = [states(out, "gain_db") for out in recipe.transform(pack(sine(441, 0.01)), seed=0)]
    draws = [*gains(recipe, seed=0), *gains(recipe, seed=1), *gains(recipe), *gains(recipe), *other]
    assert len({gain for (gain,) in draws}) == 10
    assert gains(recipe, seed=0) == draws[:2]


def test_rng_seeds_a_deformer():
    assert gains(d.Gain(rng=3)) == gains(d.Gain(rng=3)) != gains(d.Gain(rng=4))
    first, second = (d.Gain(rng=np.random.RandomState(0)) for _ in range(2))
    assert gains(first) == gains(second) != gains(first)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_workers_draw_different_values():
    context, recipe = multiprocessing.get_context("fork"), d.Gain()
    results = context.SimpleQueue()
    for _ in range(2):
        worker = context.Process(target=lambda: results.put(gains(recipe)))
        worker.start()
        worker.join()
    assert results.get() != results.get()


def test_mudas_families_draw_as_it_documents():
    jam = muda2.load_jam_audio(jams.JAMS(file_metadata={"duration": 1}), None)

    def drawn(deformer, key):
        return np.array([states(out, key)[0] for out in deformer.transform(jam, seed=0)])

    assert drawn(d.LinearPitchShift(), "n_semitones").tolist() == [-1, 0, 1]
    assert drawn(d.LogspaceTimeStretch(3, -1, 1), "rate").tolist() == [0.5, 1, 2]
    shifts = drawn(d.RandomPitchShift(500, 2, 0.5), "n_semitones")
    assert (shifts.mean(), shifts.std()) == pytest.approx((2, 0.5), abs=0.07)
    logs = np.log(drawn(d.RandomTimeStretch(500, 0.3, 0.1), "rate"))
    assert (logs.mean(), logs.std()) == pytest.approx((0.3, 0.1), abs=0.015)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: d.PitchShift(float("nan")), "PitchShift: n_semitones must be a finite number"),
        (lambda: d.PitchShift("2"), "n_semitones"),
        (lambda: d.PitchShift([]), "empty"),
        (lambda: d.PitchShift(semitones=2), "it takes n_semitones"),
        (lambda: d.PitchShift(engine="best"), "rubberband"),
        (lambda: d.TimeStretch(0), "rate must lie from"),
        (lambda: d.TimeStretch(muda2.Uniform(-1, 1)), "rate must lie from"),
        (lambda: d.RandomPitchShift(0), "n_samples"),
        (lambda: d.LinearPitchShift(3, 1, -1), "lower is above upper"),
        (lambda: d.ColoredNoise(color="green"), "pink"),
        (lambda: d.ColoredNoise(weight_min=0.6), "weight_min is above"),
        (lambda: d.BackgroundNoise(), "files is needed"),
        (lambda: d.BackgroundNoise(files="nowhere.wav"), "nowhere.wav: no such file"),
        (lambda: muda2.Uniform(2, 1), "low is above high"),
        (lambda: muda2.Pipeline([("a", d.Gain()), ("a", d.Gain())]), "two steps are named"),
        (lambda: muda2.Pipeline([d.Gain]), "not a deformer"),
        (lambda: muda2.OneOf([d.Gain()], [1, 2]), "one weight for each"),
        (lambda: d.Gain().transform(jams.JAMS()), "no audio packed"),
        (lambda: d.Gain().transform(tones(), seed=0.5), "seed"),
        (lambda: d.Pad(80_000).sample(tones()), "past the limit"),
    ],
)
def test_a_mistake_gets_one_clear_line(make, message):
    with pytest.raises(muda2.MudaError, match=message) as caught:
        make()
    assert "\n" not in str(caught.value)


def test_a_changed_attribute_takes_effect():
    deformer = d.LinearPitchShift()
    deformer.upper = 3
    assert [states(out, "n_semitones") for out in deformer.transform(tones())] == [[-1], [1], [3]]


@pytest.mark.parametrize(
    "recipe",
    [d.PitchShift(0), d.TimeStretch(1), muda2.Pipeline([d.PitchShift(2), d.PitchShift(-2)])],
)
def test_no_change_leaves_the_samples_untouched(recipe):
    assert np.array_equal(samples(only(recipe, tones())), samples(tones()))


@pytest.mark.parametrize("n", [1, 3, 1001, 22051])
@pytest.mark.parametrize("rate", [0.4, 2, 1.2, 2**0.5])
def test_a_stretch_has_the_exact_length(n, rate):
    assert len(samples(only(d.TimeStretch(rate), pack(np.ones(n))))) == max(1, round(n / rate))


def test_adjacent_steps_fuse_whether_or_not_anyone_listens_between(passes):
    class Listener(muda2.BaseTransformer):
        def states(self, jam):
            yield {"peak": samples(jam).max()}

    plain = only(muda2.Pipeline([d.PitchShift(2), d.TimeStretch(1.2), d.PitchShift(1)]), tones())
    assert passes == [3]
    assert [entry.get("fused") for entry in plain.sandbox.muda.history] == [None, True, True]
    heard = only(
        muda2.Pipeline([d.PitchShift(2), Listener(), d.TimeStretch(1.2), d.PitchShift(1)]), tones()
    )
    assert np.array_equal(samples(heard), samples(plain))


def test_only_what_is_asked_for_is_rendered(passes):
    recipe = muda2.Pipeline([d.PitchShift([1, 2, 3]), d.Gain([1, 2])])
    assert rows(next(recipe.transform(tones(), audio=False)), "key_mode")[0][2] == "Bb:major"
    assert passes == []
    recipe.sample(tones(), 0)
    assert len(passes) == 1
    assert len(list(recipe.transform(tones()))) == 6 and passes[1:] == [1, 2, 3]


def test_changing_an_output_does_not_reach_the_next():
    recipe = muda2.Pipeline([d.Gain(1), d.Bypass(d.PitchShift(0)), d.Bypass(d.Gain(0))])
    for out in recipe.transform(tones()):
        assert samples(out).any() and len(out.annotations[0].data) == 3
        samples(out)[:] = 0
        out.annotations[0].pop_data()


def test_memory_does_not_grow_with_the_number_of_steps():
    jam = pack(np.ones(250_000))
    tracemalloc.start()
    only(muda2.Pipeline([d.Gain(0.1), muda2.Maybe(d.Gain(-0.1))] * 40), jam)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * samples(jam).nbytes


def test_a_chain_may_be_longer_than_the_stack_is_deep():
    assert len(gains(muda2.Pipeline([d.Gain(0)] * 1500))[0]) == 1500


@pytest.mark.parametrize("engine", ["rubberband", "rubberband-r2"])
def test_rubber_band_runs_fused_and_replays(engine, program):
    program("rubberband")
    recipe = muda2.Pipeline([d.PitchShift(2, engine=engine), d.TimeStretch(1.2, engine=engine)])
    out = only(recipe, tones(channels=2))
    signals.assert_tones_are_labelled(out)
    assert out.sandbox.muda.history[1]["fused"]
    assert muda2.replay(out, tones(channels=2)).sandbox.muda.verified == "hash"


@pytest.mark.parametrize("rate", [0.8, 0.983, 1.1, 1.3])
def test_a_click_in_digital_silence_has_no_early_ghost(rate):
    level = np.abs(samples(only(d.TimeStretch(rate), signals.clicks())))
    for time in signals.CLICK_TIMES:
        click = round(time / rate * signals.SR)
        assert level[click - 1500 : click - 66].max() < 0.01 * level.max()


def test_the_keys_of_a_dict_are_a_list_as_in_mudas_manual():
    every = d.DynamicRangeCompression(preset=d.PRESETS.keys())
    for recipe in every, muda2.deserialize(muda2.serialize(every)):
        outputs = recipe.transform(tones(), audio=False)
        assert [states(out, "preset")[0] for out in outputs] == list(d.PRESETS)
