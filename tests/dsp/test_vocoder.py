import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.signal
from engine_signals import SR, bursts, cents_off, change, level_db, noise, tone, worst_onset_ms
from hypothesis import given
from hypothesis import strategies as st

from muda2.dsp.vocoder import warp

USUAL = [(1, -4), (1, 0.5), (1, 5), (0.707, 0), (1.414, 0), (1.2, -2)]
EXTREME = [(16, 0), (1 / 16, 0), (1, 48), (1, -48), (0.25, 24), (4, -24)]


def test_an_identity_map_returns_the_input():
    y = noise(2, 2 * SR)
    np.testing.assert_allclose(change(warp, y), y, atol=1e-5)


@pytest.mark.parametrize(("rate", "semitones"), USUAL + EXTREME)
def test_a_tone_keeps_its_level_and_lands_on_pitch(rate, semitones):
    hz = 220 if semitones > 12 else 523.3
    out = change(warp, tone(hz, 2 * max(1, rate)), rate, semitones)
    assert cents_off(out, hz * 2 ** (semitones / 12)) < 0.1
    assert level_db(out) == pytest.approx(level_db(tone(hz)), abs=0.1)


@pytest.mark.parametrize("sr", [1000, 8000, 16000, 44100, 48000, 192000, 11025.5])
def test_any_sample_rate(sr):
    assert cents_off(change(warp, tone(55, 2, sr), 1.1, 2, sr), 55 * 2 ** (2 / 12), sr) < 0.1


@pytest.mark.parametrize(("rate", "semitones"), USUAL)
def test_a_tone_stays_pure_across_blocks(rate, semitones):
    out = change(warp, tone(1000, 5), rate, semitones)[SR // 4 : -SR // 4]
    phase = 2 * np.pi * 1000 * 2 ** (semitones / 12) * np.arange(len(out)) / SR
    basis = np.stack([np.sin(phase), np.cos(phase)], axis=1)
    assert np.abs(out - basis @ np.linalg.lstsq(basis, out)[0]).max() < 0.005


@pytest.mark.parametrize(("rate", "semitones"), USUAL)
def test_attacks_land_on_time_without_pre_echo(rate, semitones):
    onsets = np.array([0.41, 0.93, 1.52, 2.2]) * SR
    out = change(warp, bursts(onsets, 3 * SR) + tone(110, 3) / 3, rate, semitones)
    high = scipy.signal.sosfilt(scipy.signal.butter(8, 1500, "high", fs=SR, output="sos"), out)
    assert worst_onset_ms(high, onsets / rate) < 1
    for onset in np.rint(onsets / rate).astype(int):
        assert level_db(high[onset - 1000 : onset - 100]) < level_db(high[onset:][:900]) - 40


@pytest.mark.parametrize("semitones", [0, 3])
def test_attacks_follow_a_map_with_corners(semitones):
    source, output = np.array([0, 1, 2, 2.5, 4]) * SR, np.array([0, 1.6, 2.2, 3.2, 4.5]) * SR
    onsets = np.array([0, 0.5, 1, 1.7, 2.25, 3.3, 3.97]) * SR
    out = warp(bursts(onsets, 4 * SR), SR, source, output, round(output[-1]), semitones)
    assert worst_onset_ms(out, np.interp(onsets, source, output)) < 1.5


@pytest.mark.parametrize("rate", [0.707, 1.414])
@pytest.mark.parametrize("position", [0, 22, 110, 220, 440, SR - 440, SR - 110, SR - 1])
def test_a_click_near_an_end_stays_in_place_and_at_level(rate, position):
    y = np.zeros(SR, np.float32)
    y[position] = 1
    out = change(warp, y, rate)
    assert abs(np.abs(out).argmax() - position / rate) < SR / 1000
    assert abs(10 * np.log10(np.sum(out**2))) < 2.5


@pytest.mark.parametrize(("rate", "semitones"), USUAL)
def test_a_tone_fades_neither_in_nor_out(rate, semitones):
    out = change(warp, tone(880), rate, semitones)
    for end in out[:200], out[-200:]:
        assert level_db(end) == pytest.approx(level_db(out), abs=0.5)


def test_nothing_aliases():
    assert level_db(change(warp, tone(9000), semitones=5)[2000:-2000]) < -80
    lowered = change(warp, tone(9000), semitones=-5)[2000:-2000]
    spectrum = np.abs(np.fft.rfft(lowered * np.blackman(len(lowered))))
    assert spectrum[np.fft.rfftfreq(len(lowered), 1 / SR) > 8000].max() < 1e-4 * spectrum.max()


def test_channels_keep_their_relation_even_in_antiphase():
    y = tone(330) + noise(SR)
    left, right, silent = change(warp, np.stack([y, -0.5 * y, 0 * y]), 0.8, 2)
    np.testing.assert_allclose(right, -0.5 * left, atol=1e-6)
    assert not silent.any()
    assert level_db(left) == pytest.approx(level_db(y), abs=0.3)


@given(
    shape=st.sampled_from([(), (1,), (2,), (6,)]),
    n=st.integers(1, 3000),
    octaves=st.floats(-4, 4),
    semitones=st.floats(-48, 48),
    gain=st.sampled_from([0, 1e-30, 1, 32768]),
)
def test_any_shape_rate_and_shift(shape, n, octaves, semitones, gain):
    y = noise(*shape, n) * np.float32(gain)
    y.flags.writeable = False
    out = change(warp, y, 2**octaves, semitones)
    assert out.shape == (*shape, max(1, round(n / 2**octaves)))
    assert out.dtype == np.float32
    assert out.flags.c_contiguous
    assert np.abs(out).max() <= 4 * np.abs(y).max()


@pytest.mark.parametrize(("rate", "semitones"), [(0.88, 2), (1.12, -1)])
def test_warped_stems_sum_to_their_warped_mixture(rate, semitones):
    stems = np.stack([tone(220), tone(233), noise(SR), bursts([5000, 12345], SR)])
    out = change(warp, np.vstack([stems, stems.sum(axis=0)]), rate, semitones)
    assert np.linalg.norm(out[:-1].sum(axis=0) - out[-1]) < 1e-5 * np.linalg.norm(out[-1])


def test_memory_beyond_the_output_is_small():
    y = noise(2, 120 * SR)
    change(warp, y[:, :SR], 0.9, 7)
    tracemalloc.start()
    out = change(warp, y, 0.9, 7)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - out.nbytes < y.nbytes / 5


def test_the_bits_do_not_depend_on_alignment_or_layout():
    y = noise(2, SR)
    expected = change(warp, y, 1.1, 1)
    for offset in range(1, 4):
        moved = np.empty(y.size + offset, np.float32)[offset:].reshape(y.shape)
        moved[:] = y
        np.testing.assert_array_equal(change(warp, moved, 1.1, 1), expected)
    np.testing.assert_array_equal(change(warp, np.asfortranarray(y), 1.1, 1), expected)


CORNER_CASES = """
import hashlib, itertools, numpy as np
from muda2.dsp.vocoder import warp
digest = hashlib.sha256()
cases = itertools.product([1, 2, 17, 100, 999, 4000], [1 / 16, 0.9, 16], [-48, 0, 1.5, 48])
for n, rate, semitones in [*cases, (99999, 0.8, 2)]:
    y = np.random.default_rng(n).normal(size=(2, n)).astype("f4")
    anchors = np.array([0.0, n]), np.array([0.0, n / rate])
    digest.update(warp(y, 22050, *anchors, max(1, round(n / rate)), semitones))
print(digest.hexdigest())
"""


def test_fresh_kernels_for_a_plain_processor_stay_in_bounds_and_match_cached_ones(tmp_path):
    def digest(**settings):
        command = [sys.executable, "-c", CORNER_CASES]
        return subprocess.check_output(command, env=os.environ | settings)

    change(warp, noise(100), 1.1, 1)  # fills the usual cache
    fresh = digest(NUMBA_CACHE_DIR=str(tmp_path), NUMBA_BOUNDSCHECK="1", NUMBA_CPU_NAME="generic")
    assert fresh == digest()
