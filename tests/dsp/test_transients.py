import numpy as np
import pytest
from engine_signals import SR, bursts, noise, tone

from muda2.dsp.jit import read_only
from muda2.dsp.transients import bend, find_attacks


def test_attacks_are_found_in_any_channel_and_nowhere_else():
    held = tone(220) + noise(SR) / 10
    y = np.stack([held + bursts([5000], SR), held + bursts([12345], SR)])
    block = 0.0015 * SR
    assert find_attacks(read_only(y), SR, 900) == pytest.approx([0, 5000, 12345], abs=block)


@pytest.mark.parametrize("rate", [0.25, 0.8, 2])
def test_a_bent_map_runs_straight_through_an_attack_and_is_true_far_from_it(rate):
    at = np.arange(0, 40000 / rate)
    positions = bend(at, np.array([0.0, 40000]), np.array([0, 40000 / rate]), np.array([2e4]), 300)
    near = np.abs(at - 20000 / rate) <= 300
    far = np.abs(np.abs(at * rate - 20000) - 10000) < 5000
    np.testing.assert_allclose(positions[near], 20000 + np.arange(-300, 301))
    np.testing.assert_allclose(positions[far], at[far] * rate)
    assert (np.diff(positions) > 0).all()
