"""Cut, copy, reverse and silence spans of samples."""

from collections.abc import Iterable, Sequence

import numpy as np

from muda2.dsp import Samples

_FRAME_S = 0.01


def splice(y: Samples, pieces: Iterable[Sequence[int]], n_out: int) -> Samples:
    """Lay (source_start, source_end, output_start) spans into silence; falling ones reverse."""
    out, filled = np.empty((*y.shape[:-1], n_out), np.float32), 0
    for start, end, place in pieces:
        piece = y[..., start:end] if start <= end else y[..., end:start][..., ::-1]
        out[..., filled:place] = 0
        filled = place + piece.shape[-1]
        out[..., place:filled] = piece
    out[..., filled:] = 0
    return out


def mask(y: Samples, start: int, end: int, n_fade: int) -> Samples:
    """Silence a span, fading to it over the samples on either side, or its edges would click."""
    out = y.copy()
    out[..., start:end] = 0
    if end > start:
        ramp = np.arange(1, n_fade + 1, dtype=np.float32) / (n_fade + 1)
        for side in out[..., :start][..., ::-1][..., :n_fade], out[..., end : end + n_fade]:
            side *= ramp[: side.shape[-1]]
    return out


def sounding_span(y: Samples, sr: float, top_db: float) -> tuple[int, int]:
    """Find the span from the first to the last 10 ms frame within `top_db` of the loudest."""
    channels, hop = np.atleast_2d(y), max(1, round(_FRAME_S * sr))
    whole = channels.shape[1] // hop * hop
    frames = channels[:, :whole].reshape(len(channels), whole // hop, hop)
    remainder = np.square(channels[:, whole:]).sum()
    energies = np.append(np.einsum("cfn,cfn->f", frames, frames), remainder)
    loud = np.flatnonzero(energies >= energies.max() * 10 ** (-top_db / 10))
    return int(loud[0]) * hop, min((int(loud[-1]) + 1) * hop, channels.shape[1])
