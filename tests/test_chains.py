"""Random chains of deformers keep labels on their sounds, and replay."""

import catalogue
import numpy as np
import pytest
import signals
from hypothesis import given, settings
from hypothesis import strategies as st

import muda2

# After two rooms too little of the direct sound is left to hear where it lies.
CHAINS = st.lists(st.sampled_from(catalogue.NAMES), min_size=1, max_size=5).filter(
    lambda names: sum(name in ("IRConvolution", "SyntheticReverb") for name in names) < 2
)
# Half of the chains are of the deformers that move labels, where most can go wrong.
MOVING = [
    n
    for n in catalogue.NAMES
    if getattr(muda2.deformers, n).effect is not muda2.BaseTransformer.effect
]
MOVING_CHAINS = st.lists(st.sampled_from(MOVING), min_size=2, max_size=5)


@pytest.fixture(scope="module")
def assets(tmp_path_factory):
    return catalogue.make_assets(tmp_path_factory.mktemp("assets"))


@pytest.mark.parametrize("late_s", [-0.3, -0.008, 0.008, 0.3])
def test_the_check_hears_misplaced_onsets(late_s):
    onsets = signals.annotation("onset", [(time + late_s, 0, 0) for time in signals.CLICK_TIMES])
    with pytest.raises(AssertionError, match="no click"):
        signals.assert_clicks_are_labelled(signals.pack(signals.samples(signals.clicks()), onsets))


@settings(max_examples=150)
@given(CHAINS | MOVING_CHAINS, st.integers(0, 999))
def test_labels_stay_true_and_the_history_replays(assets, names, seed):
    recipe = muda2.Pipeline([catalogue.example(name, assets) for name in names])
    for make, check in (
        (signals.clicks, signals.assert_clicks_are_labelled),
        (signals.tones, signals.assert_tones_are_labelled),
    ):
        out = recipe.sample(make(), seed, on_unknown="drop")
        check(out)
        muda2.save(None, assets / "out.jams", out)
        again = muda2.replay(assets / "out.jams", make(), assets=assets)
        assert np.array_equal(signals.samples(again), signals.samples(out))
        assert again.annotations == out.annotations
