"""Convert between WAV's order of surround channels, which muda2 uses, and that of Vorbis and Opus.

libsndfile leaves the channels of an Ogg file as they are stored. The orders are those of section
4.3.9 of the Vorbis I specification, which Opus shares.
"""

import numpy as np

from muda2.dsp import Samples

_WAV_ORDER = ["FL", "FR", "FC", "LFE", "BL", "BR", "BC", "SL", "SR"]
# One, two and four channels have the same order in both, and over eight have none.
_VORBIS_ORDERS = {
    3: ["FL", "FC", "FR"],
    5: ["FL", "FC", "FR", "BL", "BR"],
    6: ["FL", "FC", "FR", "BL", "BR", "LFE"],
    7: ["FL", "FC", "FR", "SL", "SR", "BC", "LFE"],
    8: ["FL", "FC", "FR", "SL", "SR", "BL", "BR", "LFE"],
}


def orders_differ(y: Samples) -> bool:
    """Tell whether the two orders differ for this many channels."""
    return y.ndim == 2 and len(y) in _VORBIS_ORDERS


def to_wav_order(y: Samples) -> Samples:
    """Reorder channels that are in Vorbis's order."""
    return y[_stored_places(len(y))] if orders_differ(y) else y


def to_vorbis_order(y: Samples) -> Samples:
    """Reorder channels that are in WAV's order."""
    return y[np.argsort(_stored_places(len(y)))] if orders_differ(y) else y


def _stored_places(n_channels: int) -> list[int]:
    stored = _VORBIS_ORDERS[n_channels]
    return [stored.index(speaker) for speaker in _WAV_ORDER if speaker in stored]
