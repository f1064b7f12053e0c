"""Suggest layouts for a label file. A guess is for a message to the user, never for reading."""

from pathlib import Path

import numpy as np

from muda2.errors import InputError
from muda2.files.audio.reader import is_audio_file
from muda2.files.delimited import SEPARATORS, split_line
from muda2.files.label_files.cells import is_number_text
from muda2.files.label_files.columns import read_lines
from muda2.files.label_files.importing import read_labels
from muda2.files.label_files.layout import parse_layout
from muda2.labels.table import as_list

_BY_SUFFIX = {".mid": "midi", ".midi": "midi", ".pv": "ikala-pitch", ".bpm": "tempo"}
LABEL_SUFFIXES = {".lab", ".txt", ".csv", ".tsv", ".beats", ".onsets", ".f0", ".key", *_BY_SUFFIX}
# By the cells of a row: n for a number and t for text. The strictest layout comes first.
_BY_SHAPE = {
    "n": ("beats", "onsets", "tempo"),
    "t": ("key", "tags"),
    "tt": ("key",),
    "nn": ("beats", "bar-beats", "f0"),
    "nt": ("chord:time,value", "boundaries", "onsets"),
    "nnn": ("notes", "vocadito-notes", "note_midi:start,duration,value", "multi-f0"),
    "nnt": (
        *("chords", "keys", "notes", "segments"),
        *("chords:unit=ms", "segments:unit=ms", "rwc-chorus"),
    ),
    "nntt": ("keys", "segments"),
}
_PLAIN_TEXT = ("segments", "segments:unit=ms", "rwc-chorus", "boundaries", "onsets", "tags")
_LOWEST_LIKELY_NOTE = 12
_LONGEST_F0_HOP_S = 0.06
_LONGEST_TAG_WORDS = 3
# Whole numbers that go higher are more likely milliseconds or centiseconds.
_LATEST_WHOLE_SECOND = 500


def guess_layouts(path: str | Path) -> list[str]:
    """List the layouts that read a file plausibly, the likeliest first."""
    path = Path(path)
    try:
        candidates = _candidates(path)
    except InputError:
        return []
    fitting = [layout for layout in candidates if _is_plausible(path, layout)]
    if not fitting and "bar-beats" in candidates and _is_plausible(path, "beat:time"):
        return ["beat:time"]  # Beats whose positions cannot be read.
    if any(layout.startswith(("chord", "key", "note")) for layout in fitting):
        # Read as plain text, these labels would not follow a pitch shift.
        fitting = [name for name in fitting if name not in _PLAIN_TEXT]
    return sorted(fitting, key=lambda layout: layout.rstrip("s") not in path.name.lower())


def _candidates(path: Path) -> tuple[str, ...]:
    suffix = path.suffix.lower()
    if suffix in _BY_SUFFIX:
        return (_BY_SUFFIX[suffix],)
    lines = [line for line in read_lines(path) if line.strip()]
    if not lines or suffix not in LABEL_SUFFIXES:
        return ()
    if "metre_auto" in lines[0]:
        return ("jtd-beats",)
    rows = [list(filter(None, split_line(lines[-1][:10_000], mark))) for mark in SEPARATORS]
    cells = max(rows, key=lambda row: sum(map(is_number_text, row)))
    shape = "".join("n" if is_number_text(cell) else "t" for cell in cells)
    if "lyric" in path.name.lower():
        return ("lyrics:start,end,value", "ikala-lyrics") if "n" in shape else ("lyrics-text",)
    return _BY_SHAPE.get(shape) or _BY_SHAPE.get(shape[:3], ())


def _is_plausible(path: Path, name: str) -> bool:
    layout = parse_layout(name)
    try:
        table = read_labels(path, layout, warn=False)[0]
    except InputError:
        return False
    times, values = table.times, as_list(table.values)
    if layout.hop_s or layout.is_midi:
        return True
    if layout.namespace == "tag_open":
        is_short = all(len(value.split()) <= _LONGEST_TAG_WORDS for value in values)
        return is_short and not any(is_audio_file(value) for value in values)
    if layout.namespace.startswith("note_"):
        return all(value >= _LOWEST_LIKELY_NOTE for value in values)
    ticks = np.round(times * layout.units_per_second, 6)
    counts_ticks = not (ticks % 1).any() and ticks.max(initial=0) > _LATEST_WHOLE_SECOND
    if counts_ticks == (layout.units_per_second == 1):
        return False
    is_dense = len(times) > 1 and np.diff(times).mean() < _LONGEST_F0_HOP_S
    if layout.namespace == "pitch_hz":
        return bool(is_dense)
    return not is_dense or not any(isinstance(value, int | float | dict) for value in values)
