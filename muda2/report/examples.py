"""Choose and render the outputs that a report shows beside their sources, within a size limit."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from muda2.errors import InputError, MudaError
from muda2.files.songs import MIXTURE
from muda2.jams_io.loading import load_labels
from muda2.model import Entry, Recording
from muda2.model.stems import refuse_nan_in
from muda2.report.excerpt import Excerpt, with_samples
from muda2.report.history_text import describe_step
from muda2.report.panel import Panel
from muda2.report.source_lookup import FoundSource, source_time
from muda2.validation import Findings, validate
from muda2.validation.audio_lookup import FoundAudio

N_EXAMPLES = 12
CLIP_S = 24.0
# An example adds under 3 MB with its source, and up to 11 MB more for their stems.
BUDGET_BYTES = 23_000_000

_N_SOURCES = 4
_SHORTEST_S, _MOMENT_S = 1.0, 0.01


@dataclass
class InspectedOutput:
    """A row of the manifest, once read and validated."""

    row: dict[str, str]
    findings: Findings
    entries: Sequence[Entry] = ()
    duration: float = 0.0
    original: FoundSource | None = None  # None if the output cannot be read

    @property
    def n_agreeing(self) -> int:
        return sum(f.severity == "note" and f.measured is not None for f in self.findings)

    @property
    def n_measured(self) -> int:
        return sum(f.check in ("offset", "transposition") for f in self.findings)


@dataclass
class ExampleGroup:
    """One window of a source, and the examples that come from it."""

    name: str
    panel: Panel | None
    note: str
    examples: list[tuple[InspectedOutput, Panel, list[str]]]  # with their steps in words


def choose_examples(outputs: list[InspectedOutput]) -> list[InspectedOutput]:
    """Choose a few outputs of each of a few sources, in the given order but for errors first."""
    readable = [output for output in outputs if output.original]
    changed = [output for output in readable if output.entries] or readable
    by_source = defaultdict(list)
    for output in sorted(changed, key=lambda output: output.findings.ok):
        by_source[output.row["source"]].append(output)
    each = math.ceil(N_EXAMPLES / min(_N_SOURCES, len(by_source) or 1))
    picked = [
        o for some in by_source.values() for o in sorted(some[:each], key=lambda o: o.row["jams"])
    ]
    return picked[:N_EXAMPLES]


def render_examples(
    run: Path, outputs: list[InspectedOutput], done: Callable[[], None]
) -> list[ExampleGroup]:
    """Draw and encode the outputs and their sources, and check each output against its audio."""
    groups: dict[tuple[str, int, float], ExampleGroup] = {}
    n_bytes = 0
    for original, alike in groupby(outputs, key=lambda output: output.original):
        assert original
        siblings = list(alike)
        source, note = _load_original(original)
        source_s = source.shape.duration if source else 0.0
        axis_s = min(CLIP_S, max(source_s, *(output.duration for output in siblings))) or None
        for output in siblings:
            entries = output.entries[original.step :]
            start = _window_start(entries, source_s)
            key = output.row["source"], id(original), start
            if (group := groups.get(key)) is None:
                excerpt = Excerpt.cut(source, start, CLIP_S) if source else None
                panel = Panel.from_excerpt(excerpt, axis_s) if excerpt else None
                group = ExampleGroup(output.row["source"], panel, note, [])
                n_bytes += panel.n_bytes if panel else 0
            panel = Panel.from_excerpt(Excerpt.cut(_load_and_audit(run, output), 0, CLIP_S), axis_s)
            if (n_bytes := n_bytes + panel.n_bytes) > BUDGET_BYTES:
                return list(groups.values())
            group.examples.append((output, panel, list(map(describe_step, entries))))
            groups[key] = group
            done()
    return list(groups.values())


def _window_start(entries: Sequence[Entry], source_s: float) -> float:
    """Find where to start a source's clip, so that it holds the start of an output."""
    if source_s <= CLIP_S:
        return 0.0
    start = source_time(entries)
    if source_time(entries, _MOMENT_S) < start:  # played backwards
        return max(0.0, min(start, source_s) - CLIP_S)
    return min(start, source_s - _SHORTEST_S)


def _load_original(original: FoundSource) -> tuple[Recording | None, str]:
    try:
        return original.load(audio=True) if original.source else None, original.note
    except MudaError:
        return None, "The source or its labels can no longer be read."


def _load_and_audit(run: Path, output: InspectedOutput) -> Recording:
    """Load an output and, if it has audio, add the measurements against it to its findings."""
    jams_path, audio_path = run / output.row["jams"], run / output.row["audio"]
    recording = load_labels(jams_path)
    with suppress(InputError):  # Validation has reported audio that is there but unreadable.
        audio = FoundAudio.from_argument(audio_path, recording.history)
        output.findings = validate(jams_path, against_audio=True, audio=audio_path)
        refuse_nan_in({MIXTURE: audio.mixture, **audio.stems}, "the audio")
        recording = with_samples(recording, audio)
    return recording
