"""Stretch and shift through the Rubber Band program, with the contract of `vocoder.warp`."""

import shutil
import subprocess

import numpy as np
from numpy.typing import NDArray

from muda2.dsp import Samples
from muda2.errors import MudaError

_PEAK = 0.25  # audio travels as 16-bit WAV, and the program turns down what would clip
_MIN_SR, _MAX_SR = 8000, 192000  # the program hangs at very low rates


def warp(
    y: Samples,
    sr: float,
    source_anchors: NDArray[np.float64],
    output_anchors: NDArray[np.float64],
    n_out: int,
    semitones: float = 0.0,
    *,
    fine: bool,
) -> Samples:
    """As `muda2.dsp.vocoder.warp`, by Rubber Band's R3 engine if `fine` and by R2 otherwise."""
    if shutil.which("rubberband") is None:
        raise MudaError(
            "the program 'rubberband' is not on the PATH: install it (apt install rubberband-cli, "
            "or brew install rubberband), or use the default engine"
        )
    out = np.zeros((*y.shape[:-1], n_out), np.float32)
    peak = float(np.abs(y).max(initial=0))
    if peak == 0:
        return out
    frames = np.atleast_2d(y).T / np.float32(peak) * np.float32(_PEAK)
    rate = int(np.clip(sr, _MIN_SR, _MAX_SR))
    try:
        result = _run(frames, rate, source_anchors, output_anchors, semitones, fine)[:n_out]
    except subprocess.CalledProcessError as error:
        raise MudaError(
            f"the program 'rubberband' failed with status {error.returncode}: "
            "install version 3 or later, or use the default engine"
        ) from error
    np.atleast_2d(out)[:, : len(result)] = result.T / np.float32(_PEAK) * np.float32(peak)
    return out


def _run(
    frames: Samples,
    sr: int,
    source_anchors: NDArray[np.float64],
    output_anchors: NDArray[np.float64],
    semitones: float,
    fine: bool,
) -> Samples:
    """One run of the program on audio shaped (n, channels)."""
    import pyrubberband

    options: dict[str, object] = {"--fine" if fine else "--fast": ""}
    if len(source_anchors) == 2:
        rate = source_anchors[1] / output_anchors[1]
        if rate == 1:  # time_stretch would return its input, unshifted
            return pyrubberband.pitch_shift(frames, sr, semitones, options)
        return pyrubberband.time_stretch(frames, sr, rate, options | {"--pitch": semitones})
    # R3 misplaces everything if the map starts at (0, 0).
    pairs = np.rint([source_anchors[1:], output_anchors[1:]]).astype(int).T
    pairs[-1, 0] = len(frames)
    return pyrubberband.timemap_stretch(
        frames, sr, pairs.tolist(), options | {"--pitch": semitones}
    )
