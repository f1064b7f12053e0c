"""Stretch and shift through the Rubber Band program, with the contract of `vocoder.warp`."""

import math
import shutil
import subprocess

import numpy as np
lazy import pyrubberband

from muda2.dsp import Samples
from muda2.dsp.resample import resample
from muda2.dsp.transients import Positions
from muda2.errors import MudaError

_PEAK = 0.25  # audio travels as 16-bit WAV, and the program turns down what would clip
_MIN_SR, _MAX_SR = 8000, 192000  # the program hangs at very low rates
_KEY_FRAME_SAMPLES = 2048  # at up to 48 kHz


def warp(
    y: Samples,
    sr: float,
    source_anchors: Positions,
    output_anchors: Positions,
    n_out: int,
    semitones: float = 0.0,
    *,
    fine: bool,
) -> Samples:
    """Warp as `vocoder.warp` does, by Rubber Band's R3 engine if `fine` and by R2 otherwise."""
    if shutil.which("rubberband") is None:
        raise MudaError(
            "the program 'rubberband' is not on the PATH: install it (apt install rubberband-cli, "
            "or brew install rubberband), or use the default engine"
        )
    peak = np.abs(y).max(initial=0)
    if peak == 0:
        return np.zeros((*y.shape[:-1], n_out), np.float32)
    ratio = 1.0
    if len(source_anchors) > 2:
        # With a map, the program's own shift moves events by over 100 ms: stretch, then resample.
        ratio, semitones = 2 ** (semitones / 12), 0.0
    frames = np.atleast_2d(y).T / peak * _PEAK
    safe_sr = int(np.clip(sr, _MIN_SR, _MAX_SR))
    try:
        result = _run(frames, safe_sr, source_anchors, output_anchors * ratio, semitones, fine)
    except subprocess.CalledProcessError as error:
        raise MudaError(
            f"the program 'rubberband' failed with status {error.returncode}: "
            "install version 3 or later, or use the default engine"
        ) from error
    return resample(result.T / _PEAK * peak, ratio, 1.0, n_out).reshape(*y.shape[:-1], n_out)


def _run(
    frames: Samples, sr: int, source: Positions, output: Positions, semitones: float, fine: bool
) -> Samples:
    """Run the program once on audio shaped (n, channels)."""
    options: dict[str, object] = {"--fine" if fine else "--fast": ""}
    if len(source) == 2:
        rate = source[1] / output[1]
        if rate == 1:  # time_stretch would return its input, unshifted
            return pyrubberband.pitch_shift(frames, sr, semitones, options)
        return pyrubberband.time_stretch(frames, sr, rate, options | {"--pitch": semitones})
    # R3 drifts unless key frames are regular and on its blocks, and fails on one at (0, 0).
    step = _KEY_FRAME_SAMPLES * math.ceil(sr / 48000)
    keys = np.append(np.arange(step, len(frames) - step // 2, step), len(frames))
    targets = np.maximum(1, np.rint(np.interp(keys, source, output))).astype(int)
    time_map = list(zip(keys, targets, strict=True))
    return pyrubberband.timemap_stretch(frames, sr, time_map, options)
