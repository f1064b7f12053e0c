import numpy as np
import pytest
import soundfile
from deforming import deformed
from measuring import SR, error_db, level_db, noise, sine, through_sox

from muda2.deformers import PRESETS, DynamicRangeCompression, Limiter
from muda2.errors import ParameterError

HEADROOM_DB = 40  # taken off sox's make-up gain, so that it does not clip


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("level", [1, 0.01])
def test_presets_match_sox_on_real_drums(data, program, preset, level):
    y, sr = soundfile.read(data / "music/mdb_Britpop_drums.flac", 300_000, dtype="float32")
    y = y.T * level
    times, curve, gain_db, *rest = PRESETS[preset]
    effect = " ".join(["compand", times, curve, str(float(gain_db) - HEADROOM_DB), *rest])
    truth = through_sox(program("sox"), y, sr, effect) * 10 ** (HEADROOM_DB / 20)
    assert error_db(deformed(DynamicRangeCompression(preset), y, sr), truth) < -40


def test_a_curve_of_ones_own_halves_the_excess_over_its_threshold():
    out = deformed(DynamicRangeCompression("0,1 -40,-40,0,-20 0 -90"), sine(1000, level=0.1))
    assert level_db(out) == pytest.approx(-30 - 3.01, abs=0.05)


@pytest.mark.parametrize(
    ("preset", "cause"), [("loud", "'film light'"), (3, "'radio'"), ("1,1 -3,6", "above 0 dB")]
)
def test_a_wrong_preset_is_refused_at_once(preset, cause):
    with pytest.raises(ParameterError, match=cause):
        DynamicRangeCompression(preset)


def test_the_limiter_lowers_the_peak_by_its_threshold():
    y = noise(2, SR, level=0.001)
    assert np.abs(deformed(Limiter(-20), y)).max() == pytest.approx(np.abs(y).max() / 10)
