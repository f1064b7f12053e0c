"""One excerpt as a page holds it: a picture, its sound, and its sound with the labels mixed in.

The mix is made here and not in the browser, so that no player's delay can pass for a label's.
"""

import io
from dataclasses import dataclass

import numpy as np
import soundfile

from muda2.dsp import Samples
from muda2.dsp.channels import to_mono
from muda2.dsp.resample import resample
from muda2.report import sonification
from muda2.report.excerpt import Excerpt
from muda2.report.page import data_uri, figure_uri
from muda2.report.spectrogram import draw_excerpt

_MP3_SR = 44100
# libsndfile's levels for 96 and 128 kbit/s. A constant rate bounds the size, and seeks exactly.
_COMPRESSION_BY_CHANNELS = {1: 0.777, 2: 0.666}
_PEAK = 0.95


@dataclass(frozen=True)
class Panel:
    start: float
    end: float
    whole_s: float
    axis_s: float
    picture: str
    plain: str  # empty without audio
    with_labels: str  # empty where no label has a sound

    @classmethod
    def from_excerpt(cls, excerpt: Excerpt, axis_s: float | None = None) -> Panel:
        n_samples = max(1, round(excerpt.duration * _MP3_SR))
        plain = mixed = None
        if excerpt.audio:
            y, sr = excerpt.audio
            y = y if y.ndim == 2 and len(y) == 2 else to_mono(y)
            plain = resample(y, sr, _MP3_SR, n_samples)
        if (labels := sonification.sonify(excerpt)) is not None:
            labels = resample(labels, sonification.SR, _MP3_SR, n_samples)
            level = (0 if plain is None else _rms(plain)) or 0.1
            mixed = labels * (0.8 * min(level / _rms(labels), 1)) + (0 if plain is None else plain)
        image = figure_uri(draw_excerpt(excerpt, axis_s), "webp")
        window = excerpt.start, excerpt.end, excerpt.whole_s, axis_s or excerpt.duration
        return cls(*window, image, _mp3_uri(plain), _mp3_uri(mixed))

    @property
    def n_bytes(self) -> int:
        return len(self.picture) + len(self.plain) + len(self.with_labels)


def _rms(y: Samples) -> float:
    return float(np.sqrt(np.mean(y**2)))


def _mp3_uri(y: Samples | None) -> str:
    """Encode samples at their own level, so that a change of gain is heard, unless they clip."""
    if y is None:
        return ""
    y, file = np.atleast_2d(y) * (_PEAK / max(_PEAK, np.abs(y).max())), io.BytesIO()
    rate = {"bitrate_mode": "CONSTANT", "compression_level": _COMPRESSION_BY_CHANNELS[len(y)]}
    soundfile.write(file, y.T, _MP3_SR, format="MP3", **rate)
    return data_uri(file.getvalue(), "audio/mpeg")
