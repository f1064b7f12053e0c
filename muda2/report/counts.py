"""Count, for the page's bar charts, the values that a run drew and the classes of its labels."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from muda2.corpus.manifest import STEPS_COLUMN, Row
from muda2.labels import LabelTable
from muda2.labels.spelling import key_identity
from muda2.labels.values import meant_ends
from muda2.model import Recording
from muda2.report.excerpt import LANES, note_labels, text_labels
from muda2.report.history_text import BOOKKEEPING, format_value, setting_name, step_name
from muda2.validation.notes import as_floats

_MOST_BARS = 13
_LONGEST_NAME = 80
_PITCH_CLASSES = ["C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B"]
_TEMPO_BIN_BPM = 10
_KINDS = ("Chord roots", "Keys", "Notes, by pitch class", "Tempo, in BPM", "Segments", "Tags")

# A class of label: its place in a natural order, where there is one, and its name.
type LabelClass = tuple[float, str]


def parameter_counts(rows: list[Row]) -> dict[str, list[tuple[str, int]]]:
    """Count how often each deformer of a manifest ran, then the values of their parameters."""
    uses = Counter(
        name for row in rows for name in dict.fromkeys(row.get(STEPS_COLUMN, "").split())
    )
    charts = {"Deformers": [(step_name(name), n) for name, n in uses.items()]} if uses else {}
    for column in rows[0]:
        name, *repeat, key = column.split(".") if "." in column else ("", "")
        if name in uses and not BOOKKEEPING.fullmatch(key):
            cells = [row[column] for row in rows]
            if not any(cell.startswith(("[", "{")) for cell in cells):
                setting = ", in ".join(filter(None, setting_name(key)))
                charts[f"{' '.join([step_name(name), *repeat])}: {setting}"] = value_counts(cells)
    return charts


def value_counts(cells: list[str]) -> list[tuple[str, int]]:
    """Count each value of a manifest's column, or ranges of them where they are many."""
    values = pd.Series([cell for cell in cells if cell])
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if not np.isfinite(numbers).all():
        common = Counter(value[:_LONGEST_NAME] for value in values).most_common()
        bars = sorted(common[:_MOST_BARS])
        bars += [("others", sum(n for _, n in common[_MOST_BARS:]))] * (len(common) > _MOST_BARS)
    elif numbers.nunique() < _MOST_BARS // 2 + 1 or (
        numbers.nunique() <= _MOST_BARS and not numbers.mod(1).any()
    ):
        bars = [(format_value(value), n) for value, n in sorted(Counter(numbers).items())]
    else:
        edges = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(numbers.min(), numbers.max())
        counts = np.histogram(numbers.clip(edges[0], edges[-1]), edges)[0].tolist()
        bars = [
            (f"{round(a, 9) + 0:g} to {round(b, 9) + 0:g}", n)
            for a, b, n in zip(edges, edges[1:], counts, strict=False)
        ]
    return bars + [("not applied", len(cells) - len(values))] * (len(values) < len(cells))


@dataclass
class LabelTotals:
    """The seconds of each class of label, over some recordings. C# and Db are one class."""

    seconds: dict[str, dict[LabelClass, float]] = field(default_factory=lambda: defaultdict(dict))
    n_recordings: int = 0

    def add(self, recording: Recording) -> None:
        self.n_recordings += 1
        for table in recording.labels:
            for kind, label, seconds in _classify(table, recording.shape.duration):
                if seconds > 0:
                    self.seconds[kind][label] = self.seconds[kind].get(label, 0) + seconds


def balance(before: LabelTotals, after: LabelTotals) -> dict[str, list[tuple[str, float, float]]]:
    """List each kind of label's commonest classes, with their shares before and after."""
    charts = {}
    for kind in _KINDS:
        old, new = _shares(before.seconds[kind]), _shares(after.seconds[kind])
        ranked = sorted(old | new, key=lambda label: (-old[label] - new[label], label))
        bars = [(label[1], old[label], new[label]) for label in sorted(ranked[:_MOST_BARS])]
        if rest := ranked[_MOST_BARS:]:
            totals = sum(old[label] for label in rest), sum(new[label] for label in rest)
            bars.append((f"{len(rest):,} others", *totals))
        if bars:
            charts[kind] = bars
    return charts


def _shares(seconds: dict[LabelClass, float]) -> dict[LabelClass, float]:
    total = sum(seconds.values())
    return defaultdict(float, {label: value / total for label, value in seconds.items()})


def _classify(table: LabelTable, whole_s: float) -> Iterator[tuple[str, LabelClass, float]]:
    """Yield the chart, the class and the length in seconds of each label."""
    roots, keys, notes, tempos, segments, tags = _KINDS
    namespace = table.namespace
    for start, end, pitch in note_labels(table):
        yield notes, (round(pitch) % 12, _PITCH_CLASSES[round(pitch) % 12]), end - start
    if namespace == "tempo":
        lengths_s = meant_ends(table, whole_s) - table.times
        for bpm, seconds in zip(as_floats(table.values), lengths_s.tolist(), strict=True):
            if np.isfinite(bpm):
                low = int(bpm // _TEMPO_BIN_BPM * _TEMPO_BIN_BPM)
                yield tempos, (low, f"{low} to {low + _TEMPO_BIN_BPM}"), seconds
    elif namespace in ("chord", "chord_harte", "key_mode"):
        is_key = namespace == "key_mode"
        for start, end, text in text_labels(table, whole_s):
            found = key_identity(text if is_key else text.replace("/", ":").partition(":")[0])
            place, name = 12, text
            if isinstance(found, tuple):
                place, mode = found
                name = f"{_PITCH_CLASSES[place]} {mode}" if is_key else _PITCH_CLASSES[place]
            yield keys if is_key else roots, (place, name[:_LONGEST_NAME]), end - start
    elif namespace in (*LANES["segments"], *LANES["tags"]):
        kind = tags if namespace in LANES["tags"] else segments
        for start, end, text in text_labels(table, whole_s):
            yield kind, (0, text[:_LONGEST_NAME]), end - start
