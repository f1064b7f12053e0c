"""Random chains of deformers keep labels on their sounds, and replay."""

import json

import catalogue
import jams
import numpy as np
import pytest
import signals
import songs
from hypothesis import given, settings
from hypothesis import strategies as st

import muda2

# After two rooms too little of the direct sound is left to hear where it lies.
CHAINS = st.lists(st.sampled_from(catalogue.FOR_ANY_AUDIO), min_size=1, max_size=5).filter(
    lambda names: sum(name in signals.ROOMS for name in names) < 2
)
# Half of the chains are of the deformers that move labels, where most can go wrong.
MOVING = [
    n
    for n in catalogue.FOR_ANY_AUDIO
    if getattr(muda2.deformers, n).effect is not muda2.BaseTransformer.effect
]
ADDING = {"AddEvents", "BackgroundNoise", "Mix"}
MOVING_CHAINS = st.lists(st.sampled_from(MOVING), min_size=2, max_size=5)


@pytest.fixture(scope="module")
def assets(tmp_path_factory):
    return catalogue.make_assets(tmp_path_factory.mktemp("assets"))


def with_only(names, out, source, assets):
    """Apply those steps of an output's history that are of these deformers."""
    stored = json.loads(out.dumps())["sandbox"]["muda"]
    history = [step for step in stored["history"] if step["transformer"]["__class__"] in names]
    if len(history) == len(stored["history"]):
        return out
    published = jams.JAMS(sandbox={"muda": stored | {"history": history}})
    return muda2.replay(published, source, assets=assets, verify=False) if history else source


def assert_labels_are_true(out, source, check, assets):
    """Distortion can lift a pop, a hum or an echo to the level of the sounds that are labelled.

    So we listen for sounds that lack a label in a twin that has only the output's changes of time
    and pitch, and whose labels must be the same.
    """
    dry = with_only({*MOVING, "Resample"} - ADDING, out, source, assets)
    check(dry)
    for wet_labels, dry_labels in zip(out.annotations, dry.annotations, strict=False):
        assert list(wet_labels.data) == list(dry_labels.data)
    if check is signals.assert_clicks_are_labelled:
        # A pop just before a click would hide its leap.
        out = with_only(set(catalogue.NAMES) - {"Crackle"}, out, source, assets)
    check(out, every_sound=False)


@settings(max_examples=150)
@given(CHAINS | MOVING_CHAINS, st.integers(0, 999))
def test_labels_stay_true_and_the_history_replays(assets, names, seed):
    recipe = muda2.Pipeline([catalogue.example(name, assets) for name in names])
    for make, check in (
        (signals.clicks, signals.assert_clicks_are_labelled),
        (signals.tones, signals.assert_tones_are_labelled),
    ):
        out = recipe.sample(make(), seed, on_unknown="drop")
        assert_labels_are_true(out, make(), check, assets)
        muda2.save(None, assets / "out.jams", out)
        again = muda2.replay(assets / "out.jams", make(), assets=assets)
        assert np.array_equal(signals.samples(again), signals.samples(out))
        assert again.annotations == out.annotations


KEEPING_THE_SUM = [n for n in catalogue.FOR_ANY_AUDIO if n not in catalogue.ADD_OR_DISTORT]


@given(
    st.lists(st.tuples(st.sampled_from(KEEPING_THE_SUM), st.booleans()), min_size=2, max_size=5),
    st.sampled_from([None, 2]),
    st.integers(0, 999),
)
def test_stems_sum_to_the_mixture_after_any_chain_that_keeps_the_sum(assets, steps, channels, seed):
    """A given mixture is deformed as a signal of its own until a PerStem, so its sum can fail."""
    recipe = []
    for name, is_per_stem in steps:
        deformer = catalogue.example(name, assets)
        is_per_stem = is_per_stem and seed % 2 and name != "Resample"
        recipe.append(muda2.PerStem(default=deformer) if is_per_stem else deformer)
    options = {"seconds": 3, "channels": channels}
    song = songs.pack(mixture=sum(songs.make(**options)[0].values()), **options)
    out = muda2.Pipeline(recipe).sample(song, seed, on_unknown="drop")
    assert songs.residual_db(out) < -80
    assert [f for f in muda2.validate(out) if f.severity != "note"] == []
