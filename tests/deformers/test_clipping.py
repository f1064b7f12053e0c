import numpy as np
import pytest
import scipy.stats
from deforming import deformed, outputs
from measuring import noise

import muda2
from muda2.deformers import Clipping, LinearClipping, RandomClipping

Y = np.float32([[-0.2, -0.05, 0.4], [0.1, 0.3, -0.15]])


def limits(deformer):
    return [muda2.get_audio(jam)[0].max() / 0.4 for jam in outputs(deformer, Y)]


def test_the_limit_is_a_fraction_of_each_of_the_signals_peaks():
    expected = np.float32([[-0.1, -0.05, 0.2], [0.1, 0.2, -0.1]])
    assert np.array_equal(deformed(Clipping(0.5), Y), expected)


def test_a_fraction_of_the_samples_can_be_clipped():
    y = noise(10_000)
    assert np.mean(deformed(Clipping(fraction=0.003), y) != y) == 0.003


def test_linear_limits_are_evenly_spaced():
    assert limits(LinearClipping()) == pytest.approx([0.4, 0.6, 0.8])


def test_random_limits_follow_the_beta_distribution():
    assert scipy.stats.kstest(limits(RandomClipping(200, 5, 2)), "beta", (5, 2)).pvalue > 0.001
