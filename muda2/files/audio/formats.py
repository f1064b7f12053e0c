"""The audio formats that can be read and written, and what a file of one holds.

To read a new format, add it to `CONTAINERS`; if the file states its length, so that truncation can
be told, check that in containers.py. To write one that libsndfile encodes, add it to `ENCODINGS`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from muda2.dsp import Samples


class Container(NamedTuple):
    """A kind of file that can be read. Its `signature` is a pattern for its first 8 bytes."""

    signature: bytes
    suffixes: tuple[str, ...]
    needs_ffmpeg: bool = False  # Otherwise libsndfile is tried first.


class Encoding(NamedTuple):
    """A kind of file that can be written. `subtypes` are soundfile's, from the default up."""

    subtypes: tuple[str, ...]
    max_channels: int
    max_sr: int = 2**31 - 1


_MP4_SUFFIXES = (".m4a", ".m4b", ".mp4")
# By FFmpeg's names. None of these can name another file or a URL to open, as a playlist can.
CONTAINERS = {
    "wav": Container(rb"RIFF|RIFX|RF64|BW64", (".wav", ".wave", ".bwf", ".rf64")),
    "w64": Container(rb"riff", (".w64",)),
    "aiff": Container(rb"FORM", (".aiff", ".aif", ".aifc")),
    "caf": Container(rb"caff", (".caf",)),
    "au": Container(rb"\.snd", (".au", ".snd")),
    "flac": Container(rb"fLaC", (".flac",)),
    "ogg": Container(rb"OggS", (".ogg", ".oga", ".opus")),
    "mp4": Container(rb".{4}(?:ftyp|styp|moov|mdat|free|skip|wide)", _MP4_SUFFIXES, True),
    "matroska": Container(rb"\x1aE\xdf\xa3", (".webm", ".mka"), True),
    "asf": Container(rb"0&\xb2u", (".wma",), True),
    "wv": Container(rb"wvpk", (".wv",), True),
    "aac": Container(rb"\xff[\xf0\xf1\xf8\xf9]", (".aac",), True),
    "mp3": Container(rb"\xff[\xe2-\xff]", (".mp3", ".mp2"), True),
}
AUDIO_SUFFIXES = frozenset(suffix for each in CONTAINERS.values() for suffix in each.suffixes)

PCM = ("PCM_16", "PCM_24", "PCM_32")
ENCODINGS = {
    "wav": Encoding((*PCM, "FLOAT", "DOUBLE"), 1024),
    "flac": Encoding(PCM[:2], 8, 655_350),
    "ogg": Encoding(("VORBIS",), 255, 200_000),
    "mp3": Encoding(("MPEG_LAYER_III",), 2),
    "aiff": Encoding((*PCM, "FLOAT", "DOUBLE"), 1024),
}

# muda2 keeps surround channels in WAV's order, and libsndfile leaves those of an Ogg file in that
# of Vorbis and Opus (Vorbis I specification, section 4.3.9). One, two and four channels have the
# same order in both, and over eight have none.
_WAV_ORDER = ["FL", "FR", "FC", "LFE", "BL", "BR", "BC", "SL", "SR"]
_VORBIS_ORDERS = {
    3: ["FL", "FC", "FR"],
    5: ["FL", "FC", "FR", "BL", "BR"],
    6: ["FL", "FC", "FR", "BL", "BR", "LFE"],
    7: ["FL", "FC", "FR", "SL", "SR", "BC", "LFE"],
    8: ["FL", "FC", "FR", "SL", "SR", "BL", "BR", "LFE"],
}


@dataclass(frozen=True)
class AudioInfo:
    """A whole file's format. `subtype` is soundfile's name for it, and None for lossy audio."""

    sr: int
    channels: int
    n_samples: int
    subtype: str | None

    @property
    def lossless(self) -> bool:
        return self.subtype is not None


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
