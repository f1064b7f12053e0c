"""Draw a spectrogram on a pitch axis, with the labels over it and in lanes above it.

Figures are made without pyplot, so drawing needs no display and leaves no global state.
"""

from operator import attrgetter
from typing import Any

import numpy as np
import scipy.fft
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from muda2.dsp import Samples
from muda2.dsp.channels import to_mono
from muda2.labels.values import midi_to_hz
from muda2.report.excerpt import LANES, Excerpt, TimedLabel, stem_of

# Where the time axis starts and ends, as shares of the width; the page's cursor runs between.
LEFT, RIGHT = 0.085, 0.99

_WIDTH_IN, _SPECTRUM_IN, _LANE_IN, _FOOT_IN = 7.0, 2.9, 0.22, 0.42
_DPI = 180
_FONT_PT, _SMALL_PRINT = 8, 0.75
_LETTER_IN = 0.58 * _FONT_PT / 72
_LOWEST, _HIGHEST = 33, 117  # A1 and A8, widened for labels that lie outside
_WINDOW_S = 0.093
_N_COLUMNS, _ROWS_PER_SEMITONE = 1200, 5
_RANGE_DB = 70
_MOST_BEAT_LINES = 120  # More would hide the spectrogram, so they become ticks.
_INK = "#1c2230"
_BEAT_COLOR = "#ffffff"
# The labels of each stem have a colour of their own, if there are enough.
_COLORS = {
    "notes": ("#22e0ff", "#ff9de2", "#b9ffd0", "#a9b4ff"),
    "f0": ("#8dff6b", "#ffffb0"),
    "onsets": ("#ffd43b", "#ff6b6b"),
}
_LONGEST_STEM_NAME, _LEGEND_LETTERS = 14, 110
_PLAIN_TEXT: dict[str, Any] = {"color": _INK, "parse_math": False, "usetex": False, "clip_on": True}
_LANE_SHADES = {
    "tags": ("#e9ecf1", "#dde1e8"),
    "segments": ("#d3f2dc", "#b5e4c4"),
    "key": ("#ffefc4", "#ffe29a"),
    "chords": ("#dce4ff", "#c0ceff"),
}


def draw_excerpt(excerpt: Excerpt, axis_s: float | None = None) -> Figure:
    """Draw an excerpt. Figures with the same `axis_s` have the same time scale."""
    lanes = {name: labels for name in reversed(LANES) if (labels := excerpt.lane(name))}
    height = _FOOT_IN + _SPECTRUM_IN + _LANE_IN * len(lanes) + 0.06
    figure = Figure(figsize=(_WIDTH_IN, height), dpi=_DPI)

    def axes_at(bottom_in: float, height_in: float) -> Axes:
        axes = figure.add_axes((LEFT, bottom_in / height, RIGHT - LEFT, height_in / height))
        axes.set_xlim(excerpt.start, excerpt.start + (axis_s or excerpt.duration))
        axes.spines[:].set_visible(False)
        axes.tick_params(labelsize=_FONT_PT, colors=_INK, length=2, pad=2)
        return axes

    _draw_pitches(axes_at(_FOOT_IN, _SPECTRUM_IN), excerpt)
    for index, (name, labels) in enumerate(lanes.items()):
        axes = axes_at(_FOOT_IN + _SPECTRUM_IN + 0.03 + index * _LANE_IN, _LANE_IN - 0.03)
        _draw_lane(axes, name, labels, excerpt)
    return figure


def _draw_pitches(axes: Axes, excerpt: Excerpt) -> None:
    notes, lines, beats = excerpt.notes, excerpt.f0_lines, excerpt.beats
    pitches = np.concatenate([[note.value for note in notes], *(line[:, 1] for line in lines)])
    low, high = (pitches - 2).min(initial=_LOWEST), (pitches + 2).max(initial=_HIGHEST)
    rows = np.arange(low, high, 1 / _ROWS_PER_SEMITONE) + 0.5 / _ROWS_PER_SEMITONE
    levels = _levels_db(*excerpt.audio, rows) if excerpt.audio else np.full((1, 1), -_RANGE_DB)
    extent = (excerpt.start, excerpt.end, low, high)
    axes.imshow(
        levels, "magma", vmin=-_RANGE_DB, vmax=18, aspect="auto", origin="lower", extent=extent
    )
    octaves = range(int(low) // 12 + 1, int(high) // 12 + 1)
    axes.set_yticks([12 * octave for octave in octaves], [f"C{octave - 1}" for octave in octaves])
    axes.set_ylim(low, high)
    axes.set_facecolor("#eef0f4")
    axes.set_xlabel("seconds", fontsize=_FONT_PT, color=_INK, loc="right", labelpad=3)

    top = high if len(beats) <= _MOST_BEAT_LINES else low + 3
    for is_downbeat, width, alpha in ((False, 0.5, 0.4), (True, 0.9, 0.75)):
        times = [time for time, starts_bar in beats if starts_bar == is_downbeat]
        axes.vlines(times, low, top, _BEAT_COLOR, linewidth=width, alpha=alpha, gid="beats")
    keys = [("beats", _BEAT_COLOR)] if beats else []
    for kind, colors in _COLORS.items():
        for row, (name, marks) in enumerate(_marks_by_stem(excerpt, kind)):
            _draw_marks(axes, kind, marks, colors[row], excerpt.end, high - 6 * row)
            keys += [(name, colors[row])] if marks else []
    if keys:
        _draw_legend(axes, keys)


def _marks_by_stem(excerpt: Excerpt, kind: str) -> list[tuple[str, list[Any]]]:
    """List the notes, f0 or onsets of each stem under its name in the legend, or all as one."""
    read = attrgetter("f0_lines" if kind == "f0" else kind)
    stems = dict.fromkeys(map(stem_of, excerpt.labels))
    own = [
        (f"{kind}: {_printable(stem, _LONGEST_STEM_NAME)}" if stem else kind, marks)
        for stem in stems
        if (marks := read(excerpt.of_stem(stem)))
    ]
    return own if 0 < len(own) <= len(_COLORS[kind]) else [(kind, read(excerpt))]


def _draw_marks(
    axes: Axes, kind: str, marks: list[Any], color: str, end_s: float, ticks_top: float
) -> None:
    if kind == "onsets":
        axes.vlines(marks, ticks_top - 6, ticks_top, color, linewidth=0.8, gid=kind)
    elif kind == "f0":
        axes.add_collection(LineCollection(marks, color=color, linewidth=0.5, gid=kind))
    else:
        boxes = [_box(start, min(end, end_s), at - 0.8, at + 0.8) for start, end, at in marks]
        axes.add_collection(
            PolyCollection(boxes, facecolor="none", edgecolor=color, linewidth=0.75, gid=kind)
        )


def _draw_legend(axes: Axes, keys: list[tuple[str, str]]) -> None:
    n_letters = sum(len(name) + 8 for name, _ in keys)  # with the line and the gaps
    legend = axes.legend(
        handles=[Line2D([], [], color=color, label=name) for name, color in keys],
        ncols=len(keys),
        loc="upper left",
        bbox_to_anchor=(0, -0.21 / _SPECTRUM_IN),
        borderaxespad=0,
        fontsize=(_FONT_PT - 1) * min(1, _LEGEND_LETTERS / n_letters),
        handlelength=1.2,
        facecolor=_INK,
        edgecolor="none",
        labelcolor="white",
        framealpha=1,
    )
    for text in legend.get_texts():
        text.set(parse_math=False, usetex=False)


def _printable(text: str, room: int) -> str:
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:room])
    return shown if len(text) <= room else shown[:-1] + "…"


def _draw_lane(axes: Axes, name: str, labels: list[TimedLabel], excerpt: Excerpt) -> None:
    axes.set_xticks([])
    axes.set_yticks([0.5], [name], fontsize=_FONT_PT - 1)
    axes.tick_params(length=0)
    axes.set_ylim(0, 1)
    letter_s = np.ptp(axes.get_xlim()) * _LETTER_IN / (_WIDTH_IN * (RIGHT - LEFT))
    labels = [
        TimedLabel(max(s.start, excerpt.start), min(s.end, excerpt.end), s.value) for s in labels
    ]
    boxes = [_box(start, end, 0, 1) for start, end, _ in labels]
    axes.add_collection(PolyCollection(boxes, facecolors=_LANE_SHADES[name], linewidth=0, gid=name))
    written_until = excerpt.start
    for start, end, value in sorted(labels):
        left = max(start, written_until) + 0.3 * letter_s
        scale = 1.0 if len(value) * letter_s <= end - left else _SMALL_PRINT
        room = int((end - left) / (scale * letter_s))
        if room >= min(len(value), 3):
            text = _printable(value, room)
            axes.text(left, 0.45, text, va="center", size=scale * _FONT_PT, **_PLAIN_TEXT)
            written_until = min(end, left + (len(text) + 1) * scale * letter_s)


def _box(left: float, right: float, bottom: float, top: float) -> list[tuple[float, float]]:
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


def _levels_db(y: Samples, sr: int, pitches: np.ndarray) -> np.ndarray:
    """Compute levels below the loudest, by pitch and time, in work that no length increases."""
    half = max(1, round(_WINDOW_S * sr / 2))
    padded = np.pad(to_mono(y), half)
    centres = ((np.arange(_N_COLUMNS) + 0.5) * y.shape[-1] / _N_COLUMNS).astype(int)
    frames = np.lib.stride_tricks.sliding_window_view(padded, 2 * half)[centres]
    size = scipy.fft.next_fast_len(6 * half)
    spectra = np.abs(scipy.fft.rfft(frames * np.hanning(2 * half).astype(np.float32), size))
    bins = midi_to_hz(pitches) * size / sr
    heard = np.round(bins[bins < spectra.shape[1] - 1]).astype(int)
    levels = np.zeros((len(pitches), _N_COLUMNS))
    if len(heard):  # A high row spans many bins and takes their greatest, so no partial is lost.
        levels[: len(heard)] = np.maximum.reduceat(spectra[:, : heard[-1] + 1], heard, axis=1).T
    return 20 * np.log10(levels / max(levels.max(), 1e-12) + 1e-9)
