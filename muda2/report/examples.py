"""The outputs that a report shows, each beside its source, within a budget of bytes."""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import jams

from muda2.core.loading import jam_pack
from muda2.errors import InputError, MudaError
from muda2.files.audio.reader import read_audio
from muda2.files.jams_reader import read_jams
from muda2.report.excerpt import Excerpt, labelled_s
from muda2.report.originals import Original, source_time
from muda2.report.panel import Panel
from muda2.report.words import history_in_words
from muda2.validation import Findings, validate

N_EXAMPLES = 12
CLIP_S = 24.0
# No example is begun past this. One adds under 3 MB, with its source.
BUDGET_BYTES = 20_000_000

_N_SOURCES = 4
_SHORTEST_S, _MOMENT_S = 1.0, 0.01


@dataclass
class Output:
    """A row of the manifest, once read and validated."""

    row: dict[str, str]
    findings: Findings
    history: list[dict] = field(default_factory=list)
    duration: float = 0.0
    original: Original | None = None  # None if the output cannot be read


@dataclass(frozen=True)
class Example:
    name: str
    steps: list[str]
    panel: Panel
    findings: Findings

    @property
    def n_agreeing(self) -> int:
        return sum(f.severity == "note" and f.measured is not None for f in self.findings)

    @property
    def n_measured(self) -> int:
        return sum(f.check in ("offset", "transposition") for f in self.findings)


@dataclass
class Group:
    """One window of a source, and the examples that come from it."""

    name: str
    panel: Panel | None
    note: str
    examples: list[Example] = field(default_factory=list)


def chosen(outputs: list[Output]) -> list[Output]:
    """A few outputs of each of a few sources, in the given order but for errors first."""
    readable = [output for output in outputs if output.original]
    changed = [output for output in readable if output.history] or readable
    by_source = defaultdict(list)
    for output in sorted(changed, key=lambda output: output.findings.ok):
        by_source[output.row["source"]].append(output)
    each = math.ceil(N_EXAMPLES / min(_N_SOURCES, len(by_source) or 1))
    picked = [
        o for some in by_source.values() for o in sorted(some[:each], key=lambda o: o.row["jams"])
    ]
    return picked[:N_EXAMPLES]


def grouped(run: Path, outputs: list[Output], done: Callable[[], None]) -> list[Group]:
    """Draw and encode the outputs and their sources, and check each output against its audio."""
    groups: dict[tuple[str, int, float], Group] = {}
    n_bytes = 0
    for original, alike in groupby(outputs, key=lambda output: output.original):
        assert original
        siblings = list(alike)
        source, note = _loaded(original)
        source_s = labelled_s(source) if source else 0.0
        axis_s = min(CLIP_S, max(source_s, *(output.duration for output in siblings))) or None
        for output in siblings:
            if n_bytes > BUDGET_BYTES:
                break
            start = _window_start(output.history[original.step :], source_s)
            key = output.row["source"], id(original), start
            if key not in groups:
                panel = Panel.of(Excerpt.of(source, start, CLIP_S), axis_s) if source else None
                groups[key] = Group(output.row["source"], panel, note)
                n_bytes += panel.n_bytes if panel else 0
            example = _example(run, output, original.step, axis_s)
            groups[key].examples.append(example)
            n_bytes += example.panel.n_bytes
            done()
    return list(groups.values())


def _window_start(history: list[dict], source_s: float) -> float:
    """Where the clip of a source begins that holds the start of an output."""
    if source_s <= CLIP_S:
        return 0.0
    start = source_time(history)
    if source_time(history, _MOMENT_S) < start:  # played backwards
        return max(0.0, min(start, source_s) - CLIP_S)
    return min(start, source_s - _SHORTEST_S)


def _loaded(original: Original) -> tuple[jams.JAMS | None, str]:
    try:
        return original.load(audio=True) if original.source else None, original.note
    except MudaError:
        return None, "The source or its labels can no longer be read."


def _example(run: Path, output: Output, first_step: int, axis_s: float | None) -> Example:
    jams_path, audio_path = run / output.row["jams"], run / output.row["audio"]
    jam = read_jams(jams_path)
    with suppress(InputError):  # Validation has reported audio that is there but unreadable.
        y, info = read_audio(audio_path)
        output.findings = validate(jams_path, against_audio=True, audio=(y, info.sr))
        jam = jam_pack(jam, _audio={"y": y, "sr": info.sr})
    panel = Panel.of(Excerpt.of(jam, 0, CLIP_S), axis_s)
    name = output.row["audio" if panel.plain else "jams"]
    return Example(name, history_in_words(output.history[first_step:]), panel, output.findings)
