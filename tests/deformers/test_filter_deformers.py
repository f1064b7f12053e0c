import numpy as np
import pytest
from deforming import deformed, outputs, state_of
from measuring import impulse, response_db

from muda2 import Uniform
from muda2 import deformers as d
from muda2.errors import ParameterError


@pytest.mark.parametrize(
    ("deformer", "passed_hz", "edges_hz", "stopped_hz"),
    [
        (d.LowPassFilter(1000), [50, 200], [1000], [5000]),
        (d.HighPassFilter(1000), [5000], [1000], [50, 200]),
        (d.BandPassFilter(1000, 1500), [1000], [500, 2000], [100, 8000]),
        (d.BandStopFilter(1000, 1500), [50, 9000], [500, 2000], [1000]),
    ],
)
def test_bands_are_where_the_parameters_say(deformer, passed_hz, edges_hz, stopped_hz):
    taps = deformed(deformer, impulse())
    assert response_db(taps, passed_hz) == pytest.approx(0, abs=0.05)
    assert response_db(taps, edges_hz) == pytest.approx(-3.01, abs=0.02)
    assert (response_db(taps, stopped_hz) < -40).all()


@pytest.mark.parametrize("rolloff", [12, 36])
def test_the_rolloff_is_in_db_per_octave(rolloff):
    taps = deformed(d.HighPassFilter(1000, rolloff), impulse())
    assert np.diff(response_db(taps, [100, 200])) == pytest.approx(rolloff, abs=1)


def test_a_rolloff_between_the_steps_is_refused_if_given_and_rounded_if_drawn():
    with pytest.raises(ParameterError, match="12, 24, 36"):
        d.LowPassFilter(1000, 18)
    jams = outputs(d.LowPassFilter(1000, Uniform(12, 36), n_samples=30), impulse(9, 0))
    assert {state_of(jam)["rolloff_db_per_octave"] for jam in jams} == {12, 24, 36}


def test_a_hundred_metres_of_air_lose_what_iso_9613_lists():
    taps = deformed(d.AirAbsorption(100, 20, 70), impulse())
    assert response_db(taps, [1000, 7943]) == pytest.approx([-0.5, -7.66], abs=0.02)
