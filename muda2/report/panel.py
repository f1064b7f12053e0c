"""One excerpt as a page holds it: a picture, its sound, and its sound with the labels mixed in.

The mix is made here and not in the browser, so that no player's delay can pass for a label's.
"""

import io
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import soundfile

from muda2.dsp import Samples
from muda2.dsp.channels import to_mono
from muda2.dsp.gain import peak
from muda2.dsp.resample import resample
from muda2.model.stems import SILENT_PEAK
from muda2.report import sonification
from muda2.report.excerpt import Excerpt
from muda2.report.page import data_uri, figure_uri
from muda2.report.spectrogram import draw_excerpt

_PEAK = 0.95
_MOST_STEMS = 16


class _Quality(NamedTuple):
    """A constant bit rate bounds the size, and seeks exactly."""

    sr: int
    compression_by_channels: dict[int, float]  # libsndfile's levels


_FOR_MIXTURE = _Quality(44100, {1: 0.777, 2: 0.666})  # 96 and 128 kbit/s
_FOR_STEM = _Quality(22050, {1: 0.785})  # 40 kbit/s


@dataclass(frozen=True)
class StemClips:
    name: str
    plain: str  # empty if it is silent
    with_labels: str  # empty where none of its own labels has a sound
    namespaces: list[str]  # of its own labels


@dataclass(frozen=True)
class Panel:
    start: float
    end: float
    whole_s: float
    axis_s: float
    picture: str
    plain: str  # empty without audio
    with_labels: str  # empty where no label has a sound
    stems: list[StemClips]
    n_more_stems: int

    @classmethod
    def from_excerpt(cls, excerpt: Excerpt, axis_s: float | None = None) -> Panel:
        image = figure_uri(draw_excerpt(excerpt, axis_s), "webp")
        window = excerpt.start, excerpt.end, excerpt.whole_s, axis_s or excerpt.duration
        stems = [_stem_clips(excerpt, name) for name in sorted(excerpt.stems)[:_MOST_STEMS]]
        plain, mixed = _clips(excerpt, _FOR_MIXTURE)
        return cls(*window, image, plain, mixed, stems, len(excerpt.stems) - len(stems))

    @property
    def n_bytes(self) -> int:
        stems = sum(len(stem.plain) + len(stem.with_labels) for stem in self.stems)
        return len(self.picture) + len(self.plain) + len(self.with_labels) + stems


def _stem_clips(excerpt: Excerpt, name: str) -> StemClips:
    own = excerpt.of_stem(name)
    plain, mixed = _clips(own, _FOR_STEM) if peak(excerpt.stems[name]) > SILENT_PEAK else ("", "")
    return StemClips(name, plain, mixed, sorted({table.namespace for table in own.labels}))


def _clips(excerpt: Excerpt, quality: _Quality) -> tuple[str, str]:
    """Encode an excerpt's sound, and its sound with the labels mixed in."""
    n_samples = max(1, round(excerpt.duration * quality.sr))
    plain = mixed = None
    if excerpt.audio:
        y, sr = excerpt.audio
        y = y if y.ndim == 2 and len(y) in quality.compression_by_channels else to_mono(y)
        plain = resample(y, sr, quality.sr, n_samples)
    if (labels := sonification.sonify(excerpt)) is not None:
        labels = resample(labels, sonification.SR, quality.sr, n_samples)
        level = (0 if plain is None else _rms(plain)) or 0.1
        mixed = labels * (0.8 * min(level / _rms(labels), 1)) + (0 if plain is None else plain)
    return _mp3_uri(plain, quality), _mp3_uri(mixed, quality)


def _rms(y: Samples) -> float:
    return float(np.sqrt(np.mean(y**2)))


def _mp3_uri(y: Samples | None, quality: _Quality) -> str:
    """Encode samples at their own level, so that a change of gain is heard, unless they clip."""
    if y is None:
        return ""
    y, file = np.atleast_2d(y) * (_PEAK / max(_PEAK, np.abs(y).max())), io.BytesIO()
    level = quality.compression_by_channels[len(y)]
    rate = {"bitrate_mode": "CONSTANT", "compression_level": level}
    soundfile.write(file, y.T, quality.sr, format="MP3", **rate)
    return data_uri(file.getvalue(), "audio/mpeg")
