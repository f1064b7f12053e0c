"""Make an excerpt's labels audible, through `jams.sonify`.

As they stand, `jams.sonify` holds a note or chord across gaps and plays one of several notes that
overlap. So notes go to it as pitch contours, one for each voice, and gaps between chords as ``N``.
"""

import heapq
from collections.abc import Iterable

import jams
import jams.sonify
import mir_eval
import numpy as np
import scipy.ndimage

from muda2.dsp import Samples
from muda2.report.excerpt import Excerpt

SR = 16000
_EDGE_S = 0.001
_MOST_VOICES = 32


def label_sound(excerpt: Excerpt) -> Samples | None:
    """Clicks for beats and onsets, and tones for chords and for notes or else f0, at `SR`."""
    lines = [np.array([(start, pitch), (end, pitch)]) for start, end, pitch in excerpt.notes]
    parts = [
        (0.6, _sonified("beat_position", _beats(excerpt), excerpt)),
        (0.6, _sonified("onset", [(time, 0, None) for time in excerpt.onsets], excerpt)),
        (0.3, _sonified("chord", _chords(excerpt), excerpt)),
        (0.6, _sonified("pitch_contour", _contours(lines or excerpt.f0_lines, excerpt), excerpt)),
    ]
    heard = [gain * y / np.abs(y).max() for gain, y in parts if y is not None and y.any()]
    return np.sum(heard, axis=0, dtype=np.float32) if heard else None


def _sonified(namespace: str, rows: Iterable[tuple], excerpt: Excerpt) -> np.ndarray | None:
    annotation = jams.Annotation(namespace)
    for time, duration, value in rows:
        annotation.append(time=max(0, time - excerpt.start), duration=duration, value=value)
    if not len(annotation.data) or excerpt.duration < 0.1:
        return None
    y = jams.sonify.sonify(annotation, sr=SR, duration=excerpt.duration)
    # A contour that rests holds its last sample, which would shift the whole mix.
    return y - scipy.ndimage.uniform_filter1d(y, SR // 30) if namespace == "pitch_contour" else y


def _beats(excerpt: Excerpt) -> list[tuple]:
    bar = {"measure": 0, "num_beats": 4, "beat_units": 4}
    return [(time, 0, bar | {"position": 1 if first else 2}) for time, first in excerpt.beats]


def _chords(excerpt: Excerpt) -> list[tuple]:
    rows, until = [], excerpt.start
    for start, end, label in sorted(excerpt.lane("chords")):
        start, end = max(start, until), min(end, excerpt.end)
        if end - start > _EDGE_S and _is_chord(label):
            if start - until > _EDGE_S:
                rows.append((until, start - until, "N"))
            rows.append((start, end - start, label))
            until = end
    return rows


def _is_chord(label: str) -> bool:
    try:
        return mir_eval.chord.encode(label)[0] >= 0
    except mir_eval.chord.InvalidChordException:
        return False


def _contours(lines: list[np.ndarray], excerpt: Excerpt) -> list[tuple]:
    """Lines of time and pitch as contour points, each line in the voice that came free first."""
    rows, voices = [], [(-np.inf, 0)]
    for line in sorted(lines, key=lambda line: line[0, 0]):
        times, first = np.unique(line[:, 0].clip(excerpt.start + 2 * _EDGE_S), return_index=True)
        is_free = voices[0][0] < times[0] - _EDGE_S
        if not is_free and len(voices) == _MOST_VOICES:
            continue
        voice = heapq.heappop(voices)[1] if is_free else len(voices)
        heapq.heappush(voices, (times[-1] + _EDGE_S, voice))
        hz = 440 * 2 ** ((line[first, 1] - 69) / 12)
        points = [
            (times[0] - _EDGE_S, 0),
            *zip(times, hz * (hz < SR / 2), strict=True),
            (times[-1] + _EDGE_S, 0),
        ]
        # jams applies `~` to this flag, which Python 3.12 deprecates for a bool.
        rows += [(t, 0, {"index": voice, "frequency": float(f), "voiced": 1}) for t, f in points]
    return rows
