import numpy as np
import pytest
from measuring import SR, error_db, level_db, noise, sine, through_sox

from muda2.dsp.compand import compand
from muda2.errors import ParameterError

CURVES = [
    "0.01,1 -90,-90,-70,-70,-60,-20,0,0 -15",
    "0.1,0.3 -90,-90,-70,-55,-50,-35,-31,-31,-21,-21,0,-20 0 0 0.1",
    "0.01,0.20 -40,-10,-30 -5",
    "0.01,0.20 -50,-50,-40,-30,-40,-10,-30 -5",
    "0.01,0.1 -70,-60,-70,-30,-70,0,-70 20",
    "0.3,1 6:-70,-60,-20 -15 -90 0.2",
    "0.005,0.1 12:-60,-60,-50,-50,-30,-30,-24,-28,0,-26",
    ".1,.2 -inf,-50.1,-inf,-50,-50 0 -90 .1",
    "0.5,0.01 -60,-40,-20,-25 -12",
    "0,0 -30,-30,0,-20",
]


def swelling(*shape):
    """Noise whose level sweeps from -90 to -20 dB and back, twice."""
    sweep_db = -35 - 35 * np.cos(np.linspace(0, 4 * np.pi, shape[-1]))
    return (noise(*shape) * 10 ** (sweep_db / 20)).astype(np.float32)


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("shape", [(8 * SR,), (3, 4 * SR + 1)])
def test_matches_sox(program, curve, shape):
    y = swelling(*shape)
    assert (
        error_db(compand(y, SR, curve), through_sox(program("sox"), y, SR, f"compand {curve}"))
        < -50
    )


@pytest.mark.parametrize("n", [1, 100, 2048, 2205, 2206])
def test_audio_as_short_as_the_lookahead_matches_sox(program, n):
    y = noise(n)
    truth = through_sox(program("sox"), y, SR, f"compand {CURVES[1]}")
    assert error_db(compand(y, SR, CURVES[1]), truth) < -50


def test_a_level_that_hovers_at_a_jump_in_the_curve_matches_sox(program):
    y = noise(8 * SR, level=0.00194)
    truth = through_sox(program("sox"), y, SR, f"compand {CURVES[3]}")
    assert 0.1 < np.mean((truth / y)[4 * SR :] > 1) < 0.9  # it is on both sides of the jump
    assert error_db(compand(y, SR, CURVES[3]), truth) < -50


def test_never_clips_and_holds_its_gain_past_full_scale():
    y = sine(440, level=4)
    assert level_db(compand(y, SR, "0.01,0.1 -20,-20,0,-10 16")[SR // 2 :]) == pytest.approx(
        level_db(y) + 6, abs=0.02
    )


def test_spaces_beside_commas_do_not_matter():
    y = noise(SR)
    assert np.array_equal(compand(y, SR, " 0, 0  -30, -30, 0,-20"), compand(y, SR, CURVES[-1]))


@pytest.mark.parametrize(
    ("curve", "cause"),
    [
        ("0.1,0.3", "1 parts"),
        ("0.1,0.3,0.1,0.3 -20,-20", "linked"),
        ("-1,0.3 -20,-20", "negative"),
        ("0.1,0.3 -20,-20,-30,-30", "do not rise"),
        ("0.1,0.3 -20,3", "above 0 dB"),
        ("0.1,0.3 -20,nan", "finite"),
        ("0.1,0.3 -20,loud", "loud"),
        ("0.1,0.3 -20,-20 900", "amplifies"),
    ],
)
def test_a_wrong_curve_is_explained(curve, cause):
    with pytest.raises(ParameterError, match=cause):
        compand(noise(10), SR, curve)
