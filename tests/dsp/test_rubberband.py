import json
from functools import partial

import numpy as np
import pytest
import soundfile
from engine_signals import SR, bursts, cents_off, change, level_db, noise, tone, worst_onset_ms

from muda2.dsp import rubberband
from muda2.errors import MudaError


@pytest.fixture(params=[True, False], ids=["r3", "r2"])
def warp(request, program):
    program("rubberband")
    return partial(rubberband.warp, fine=request.param)


@pytest.mark.parametrize("gain", [1e-6, 10])
def test_quiet_and_loud_audio_survive_16_bits(warp, gain):
    y = tone(440) * np.float32(gain)
    assert level_db(change(warp, y, 1.2)[2000:-2000]) == pytest.approx(level_db(y), abs=0.5)


@pytest.mark.parametrize("rate", [1, 1.25])
def test_the_shift_is_applied_at_any_rate(warp, rate):
    assert cents_off(change(warp, tone(440, 2), rate, 2), 440 * 2 ** (2 / 12)) < 5


def test_a_call_does_not_repeat_the_rate_before_it(warp):
    for rate in 0.8, 1.25:
        out = change(warp, bursts([SR], 2 * SR), rate)
        assert worst_onset_ms(out, [SR / rate]) < 15


@pytest.mark.parametrize("shape", [(1,), (1, 500), (2, 500), (6, 1), (6, 5000)])
def test_the_layout_is_kept(warp, shape):
    out = change(warp, noise(*shape), 0.5, 1)
    assert out.shape == (*shape[:-1], 2 * shape[-1])
    assert out.dtype == np.float32
    assert out.flags.c_contiguous


def test_channels_stay_apart(warp):
    left, right = change(warp, np.stack([tone(300), tone(700)]), 0.9)
    assert max(cents_off(left, 300), cents_off(right, 700)) < 5


def test_input_on_which_the_program_hangs(warp):
    assert change(warp, noise(400), 2, sr=200).any()
    assert change(warp, noise(0), 2).tolist() == [0]
    assert not change(warp, np.zeros(SR, np.float32), 2).any()


@pytest.mark.parametrize("semitones", [0, 3])
@pytest.mark.parametrize("anchors", [3, 801])
def test_events_follow_a_map(warp, anchors, semitones):
    source = np.linspace(0, 4 * SR, anchors)
    output = np.interp(source, [0, 2 * SR, 4 * SR], [0, 3 * SR, 4.5 * SR])
    onsets = np.array([0, 0.5, 1.2, 1.8, 2.5, 3.3]) * SR
    out = warp(bursts(onsets, 4 * SR), SR, source, output, round(output[-1]), semitones)
    assert worst_onset_ms(out, np.interp(onsets, source, output)) < 15
    held = warp(tone(440, 4), SR, source, output, round(output[-1]), semitones)
    assert cents_off(held, 440 * 2 ** (semitones / 12)) < 5


@pytest.mark.parametrize("name", ["pitch", "stretch"])
def test_r2_repeats_what_muda_made(program, data, name):
    program("rubberband")
    folder = data / "muda-outputs"
    y, sr = soundfile.read(folder / "source.flac", dtype="float32")
    expected, _ = soundfile.read(folder / f"{name}.wav")
    state = json.loads((folder / f"{name}.jams").read_text())["sandbox"]["muda"]["history"][0][
        "state"
    ]
    r2 = partial(rubberband.warp, fine=False)
    out = change(r2, y, state.get("rate", 1), state.get("n_semitones", 0), sr)
    assert np.corrcoef(out, expected)[0, 1] > 0.95


def test_a_missing_or_failing_program_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    r3 = partial(rubberband.warp, fine=True)
    with pytest.raises(MudaError, match="apt install rubberband-cli"):
        change(r3, tone(440), 2)
    (tmp_path / "rubberband").write_text("#!/bin/sh\nexit 2\n")
    (tmp_path / "rubberband").chmod(0o755)
    with pytest.raises(MudaError, match="status 2: install version 3"):
        change(r3, tone(440), 2)
