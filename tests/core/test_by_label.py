import subprocess
import sys

import numpy as np
import pytest
from signals import SR, annotation, heard_hz, only, pack, samples, sine

import muda2
from muda2.deformers import Crop, PitchShift

RECIPE = muda2.ByLabel(
    {"drum set": None, "violin": PitchShift(12), "flute": PitchShift(-12)}, default=PitchShift(7)
)


def tagged(*tags, namespace="tag_open"):
    return pack(sine(440, 1), annotation(namespace, [(0, 0, tag) for tag in tags]))


@pytest.mark.parametrize(
    ("tags", "hz"),
    [
        (["violin"], 880),
        ([" Violin"], 880),
        (["flute"], 220),
        (["flute", "violin"], 880),
        (["violin", "drum set"], 440),
        (["viola"], 659.3),
        ([], 659.3),
    ],
)
def test_the_first_listed_tag_decides(tags, hz):
    assert heard_hz(samples(only(RECIPE, tagged(*tags))), SR, 0.2, 0.8) == pytest.approx(hz, abs=1)


def test_without_a_default_other_recordings_pass_unchanged():
    jam = tagged("viola")
    output = only(muda2.ByLabel({"violin": PitchShift(12)}), jam)
    assert np.array_equal(samples(output), samples(jam))
    assert not np.shares_memory(samples(output), samples(jam))


def test_only_tags_count_and_only_those_left_at_that_step():
    assert (
        only(RECIPE, tagged("violin", namespace="segment_open")).sandbox.muda.history[0]["state"][
            "n_semitones"
        ]
        == 7
    )
    timed = pack(sine(440, 2), annotation("tag_open", [(0, 1, "violin"), (1, 1, "flute")]))
    output = only(muda2.Pipeline([Crop(1.0), RECIPE]), timed)
    assert heard_hz(samples(output), SR, 0.2, 0.8) == pytest.approx(220, abs=1)


def test_every_output_of_the_branch_is_made_and_replays():
    jam = tagged("violin")
    outputs = list(muda2.ByLabel({"violin": PitchShift([1, 2, 3])}).transform(jam))
    assert len(outputs) == 3
    assert np.array_equal(samples(muda2.replay(outputs[2], jam)), samples(outputs[2]))


def test_a_sample_is_as_likely_as_any_output_of_the_recordings_own_branch():
    recipe = muda2.Bypass(muda2.ByLabel({"violin": Crop(0.5), "flute": PitchShift(range(12))}))
    jam = tagged("violin")
    assert 35 < sum(not recipe.sample(jam, seed).sandbox.muda.history for seed in range(100)) < 65


def test_it_is_a_recipe_file_also_in_a_new_process():
    code = "import sys, muda2; print(muda2.deserialize(sys.argv[1]))"
    run = subprocess.run([sys.executable, "-c", code, muda2.serialize(RECIPE)], capture_output=True)
    assert run.stdout.decode().strip() == repr(RECIPE)


@pytest.mark.parametrize(
    ("recipes", "message"),
    [
        ({}, "a recipe for each tag"),
        ([PitchShift(1)], "a recipe for each tag"),
        ({"violin": 3}, "not a deformer"),
        ({("a", "b"): None}, "not text"),
        ({"violin": None, "Violin": None}, "twice"),
    ],
)
def test_mistakes_are_named(recipes, message):
    with pytest.raises(muda2.ParameterError, match=message):
        muda2.ByLabel(recipes)
