"""Counts for the page's bar charts: the values that a run drew, and the balance of its labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import jams
import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from muda2.core.distributions import is_number
from muda2.corpus.manifest import STEPS_COLUMN, Row
from muda2.report.excerpt import LANES, labelled_s, named_spans, notes_of
from muda2.report.words import BOOKKEEPING, setting_name, step_name, value_in_words

_MOST_BARS = 13
_LONGEST_NAME = 80
_PITCH_CLASSES = ["C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B"]
_ROOT = re.compile(r"([A-G])([#b]*)(?=$|[:/])")
_TEMPO_BIN_BPM = 10
_KINDS = ("Chord roots", "Keys", "Notes, by pitch class", "Tempo, in BPM", "Segments", "Tags")

# A class of label: its place in a natural order, where there is one, and its name.
Class = tuple[float, str]


def parameter_counts(rows: list[Row]) -> dict[str, list[tuple[str, int]]]:
    """How often each deformer of a manifest ran, then the counts of each of their parameters."""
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
    """How often each value of a manifest's column occurs, or each range where they are many."""
    values = pd.Series([cell for cell in cells if cell])
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if not np.isfinite(numbers).all():
        common = Counter(value[:_LONGEST_NAME] for value in values).most_common()
        bars = sorted(common[:_MOST_BARS])
        bars += [("others", sum(n for _, n in common[_MOST_BARS:]))] * (len(common) > _MOST_BARS)
    elif numbers.nunique() < _MOST_BARS // 2 + 1 or (
        numbers.nunique() <= _MOST_BARS and not numbers.mod(1).any()
    ):
        bars = [(value_in_words(value), n) for value, n in sorted(Counter(numbers).items())]
    else:
        edges = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(numbers.min(), numbers.max())
        counts = np.histogram(numbers.clip(edges[0], edges[-1]), edges)[0].tolist()
        bars = [
            (f"{round(a, 9) + 0:g} to {round(b, 9) + 0:g}", n)
            for a, b, n in zip(edges, edges[1:], counts, strict=False)
        ]
    return bars + [("not applied", len(cells) - len(values))] * (len(values) < len(cells))


@dataclass
class Tally:
    """Seconds of each class of label, over some recordings. C# and Db are one class."""

    seconds: dict[str, dict[Class, float]] = field(default_factory=lambda: defaultdict(dict))
    n_recordings: int = 0

    def add(self, jam: jams.JAMS) -> None:
        self.n_recordings += 1
        whole_s = labelled_s(jam)
        for annotation in jam.annotations:
            for kind, label, seconds in _classes(annotation, whole_s):
                if seconds > 0:
                    self.seconds[kind][label] = self.seconds[kind].get(label, 0) + seconds


def balance(before: Tally, after: Tally) -> dict[str, list[tuple[str, float, float]]]:
    """For each kind of label, its commonest classes with their shares before and after."""
    charts = {}
    for kind in _KINDS:
        old, new = _shares(before.seconds[kind]), _shares(after.seconds[kind])
        ranked = sorted(old | new, key=lambda label: (-old[label] - new[label], label))
        bars = [(label[1], old[label], new[label]) for label in sorted(ranked[:_MOST_BARS])]
        if rest := ranked[_MOST_BARS:]:
            bars.append((f"{len(rest):,} others", _total(old, rest), _total(new, rest)))
        if bars:
            charts[kind] = bars
    return charts


def _shares(seconds: dict[Class, float]) -> dict[Class, float]:
    total = sum(seconds.values())
    return defaultdict(float, {label: value / total for label, value in seconds.items()})


def _total(shares: dict[Class, float], labels: Iterable[Class]) -> float:
    return sum(shares[label] for label in labels)


def _classes(annotation: jams.Annotation, whole_s: float) -> Iterator[tuple[str, Class, float]]:
    roots, keys, notes, tempos, segments, tags = _KINDS
    namespace = annotation.namespace
    for start, end, pitch in notes_of(annotation):
        yield notes, (round(pitch) % 12, _PITCH_CLASSES[round(pitch) % 12]), end - start
    if namespace == "tempo":
        for row in annotation.data:
            if is_number(row.value):
                low = int(row.value // _TEMPO_BIN_BPM * _TEMPO_BIN_BPM)
                yield tempos, (low, f"{low} to {low + _TEMPO_BIN_BPM}"), row.duration or whole_s
    elif namespace in ("chord", "chord_harte", "key_mode"):
        for start, end, label in named_spans(annotation, whole_s):
            place, name = _rooted(label)
            if namespace != "key_mode":
                yield roots, (place, name), end - start
            else:
                mode = label.partition(":")[2] or "major"
                yield (
                    keys,
                    (place, f"{name} {mode}"[:_LONGEST_NAME] if place < 12 else name),
                    end - start,
                )
    elif namespace in (*LANES["segments"], *LANES["tags"]):
        kind = tags if namespace in LANES["tags"] else segments
        for start, end, label in named_spans(annotation, whole_s):
            yield kind, (0, label[:_LONGEST_NAME]), end - start


def _rooted(label: str) -> Class:
    if not (root := _ROOT.match(label)):
        return 12, label[:_LONGEST_NAME]
    place = (_PITCH_CLASSES.index(root[1]) + root[2].count("#") - root[2].count("b")) % 12
    return place, _PITCH_CLASSES[place]
