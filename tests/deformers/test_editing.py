import numpy as np
import pytest
from signals import annotation, only, pack, rows, samples

import muda2
from muda2 import deformers as d

RAMP = np.arange(1, 11)


@pytest.mark.parametrize(
    ("deformer", "expected"),
    [
        (d.Crop(0.2, 0.3), [3, 4, 5]),
        (d.Crop(0.8, 5), [9, 10]),
        (d.Pad(0.1, 0.2), [0, *RAMP, 0, 0]),
        (d.FixLength(0.4, "center"), [4, 5, 6, 7]),
        (d.FixLength(1.2, "end"), [0, 0, *RAMP]),
        (d.Shift(0.2), [0, 0, *RAMP[:8]]),
        (d.Shift(-0.2), [*RAMP[2:], 0, 0]),
        (d.Shift(-1.2, rollover=True), np.roll(RAMP, -2)),
        (d.Repeat(3), np.tile(RAMP, 3)),
        (d.Reverse(), RAMP[::-1]),
        (d.TimeMask(0.3, 0.1), [1, 0, 0, 0, *RAMP[4:]]),
    ],
)
def test_edits_are_exact_in_every_channel(deformer, expected):
    assert np.array_equal(
        samples(only(deformer, pack([RAMP, -RAMP], sr=10))), np.outer([1, -1], expected)
    )


def test_random_crops_cover_their_range():
    crops = [
        samples(out)
        for out in d.RandomCrop(0.3, 0.5, n_samples=200).transform(pack(RAMP, sr=10), 0)
    ]
    assert {len(crop) for crop in crops} == {3, 4, 5} and {crop[0] for crop in crops} == set(
        RAMP[:8]
    )
    assert len(samples(only(d.RandomCrop(5), pack(RAMP, sr=10)))) == 10


def test_a_part_repeats_in_its_place():
    y = samples(only(d.RepeatPart(0.2, 3), pack(RAMP, sr=10), seed=1)).tolist()
    end = next(index for index in range(1, 14) if y[index] < y[index - 1])
    assert y == [*RAMP[:end], *RAMP[end - 2 : end], *RAMP[end - 2 :]]


def test_a_crop_past_the_end_is_refused():
    with pytest.raises(muda2.InputError, match="past the end"):
        only(d.Crop(1, 1), pack(RAMP, sr=10))


def test_silence_is_trimmed_from_the_ends_only():
    y = np.repeat([1e-5, 1, 0, 0.5, 0], 1000)
    out = only(d.TrimSilence(), pack(y, annotation("onset", [(1, 0, 0), (3, 0, 0)]), sr=1000))
    assert np.array_equal(samples(out), y[1000:4000]) and rows(out) == [(0, 0, 0), (2, 0, 0)]


def test_a_mask_fades_outside_its_span():
    y = samples(only(d.TimeMask(0.1, 0.5), pack(np.ones(8000), sr=8000)))
    assert not y[4000:4800].any() and np.abs(np.diff(y)).max() < 0.07 and (y[:3984] == 1).all()
