"""Undo a history's changes of time and pitch on labels, for test-time augmentation."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import jams
import numpy as np

from muda2.errors import ReplayError, naming
from muda2.jams_io import build_jams
from muda2.labels import Effect, LabelTable, PitchCurve, TimeMap, kind_of
from muda2.labels.apply import apply_effect, check_on_unknown
from muda2.labels.stems import owner_of
from muda2.labels.table import unite
from muda2.labels.time_map import Passage
from muda2.model import Entry, History, SourceInfo
from muda2.replaying.published import Published
from muda2.replaying.rerun import find_deformer
from muda2.replaying.search import AssetFinder

# Two parts of a note that are this near, in seconds, were one.
_SEAM = 1e-6


def map_back(out: jams.JAMS, *, on_unknown: str | None = None) -> jams.JAMS:
    """Move an output's annotations, a model's predictions among them, back onto its source.

    What lay in padding goes, and each copy of a repeated span maps back to it. Nothing is said of
    what was cut away.

    Parameters
    ----------
    out
        An output, with any annotations that have been appended to it.
    on_unknown
        "drop" or "keep" the annotations that have no rule for a change, instead of refusing.

    Returns
    -------
    jams.JAMS
        Without audio or history, in the time and pitch of the whole file that the history began
        with, also if only a window of it was loaded, or the output was saved and loaded again.

    Examples
    --------
    >>> import muda2
    >>> out = muda2.deformers.Speed(2).sample(muda2.load_jam_audio(None, "song.wav"))
    >>> out.annotations.append(predicted := jams.Annotation("note_midi"))
    >>> predicted.append(time=1.0, duration=0.5, value=72.0)
    >>> map_back(out).annotations[-1].data[0][:3]
    (2.0, 1.0, 60.0)
    """
    check_on_unknown(on_unknown)
    published = Published.read(out)
    history, recording = published.history, published.recording
    tables, duration = list(recording.labels), recording.shape.duration
    assets, sources = AssetFinder(known=history.paths), history.sources
    starts = [source.step for source in sources] or [0]
    stages = zip(sources or [None], starts, [*starts[1:], len(history.entries)], strict=True)
    for source, start, stop in reversed(list(stages)):
        for index in reversed(range(start, stop)):
            entry, earlier = (
                history.entries[index],
                replace(history, entries=history.entries[:index]),
            )
            with naming(f"{published.name}: {entry.name}"):
                effect = _effect_of(entry, assets)
                before = _duration_before(entry, effect, duration)
                steps = _steps_taken(tables, entry, earlier)
                undone = _undo(steps, effect, duration, before, on_unknown)
            tables = [moved for table in tables if (moved := undone.get(table, table)) is not None]
            duration = duration if entry.stem else before
        if source:
            with naming(published.name):
                tables = _undo_loading(tables, source, duration, on_unknown)
            duration = source.duration
    file_metadata = recording.metadata["file_metadata"] | {"duration": duration}
    return build_jams({**recording.metadata, "file_metadata": file_metadata}, tables)


def _steps_taken(
    tables: Sequence[LabelTable], entry: Entry, earlier: History
) -> dict[LabelTable, int]:
    """List the tables that a step reached, each with the whole steps by which its symbols moved."""
    if entry.stem:
        return {table: entry.steps for table in tables if owner_of(table, [entry.stem])}
    steps = dict.fromkeys(tables, entry.steps)
    if entry.semitones is not None:
        stems, tuning = {e.stem for e in earlier.entries if e.stem}, entry.state.get("tuning", 0.0)
        for table in tables:
            if stem := owner_of(table, stems):
                steps[table] = earlier.symbol_steps(stem, entry.semitones, tuning)
    return steps


def _undo_loading(
    tables: list[LabelTable], source: SourceInfo, duration: float, on_unknown: str | None
) -> list[LabelTable]:
    """Move labels from the window that was loaded to its place in the file."""
    window = source.load.window(source.sr, source.n_samples, source.name)
    start, stop = (n / source.sr for n in window)
    if (length := stop - start) < duration - 2 / source.sr:  # A reverb's tail.
        cut = Effect(TimeMap.window(0, length))
        tables = apply_effect(tables, cut, duration, length, on_unknown=on_unknown)
    if not source.load.cuts:
        return tables
    cut = Effect(TimeMap.window(start, stop))
    undone = _undo(dict.fromkeys(tables, 0), cut, length, source.duration, on_unknown)
    return [table for table in undone.values() if table is not None]


def _effect_of(entry: Entry, assets: AssetFinder) -> Effect:
    """Work out how a step moved time and pitch."""
    if entry.by:
        raise ReplayError("muda wrote this step; replay the history first, and map that back")
    if not entry.is_custom and entry.params.keys() & {"files", "ir_files"}:
        return Effect()  # They move nothing, so their files need not be found.
    deformer = find_deformer(entry, assets)
    if "_label_hooks" in vars(deformer):
        raise ReplayError("its hooks move labels, and cannot be undone; declare an effect()")
    return deformer.checked_effect(assets.resolve(entry.state, deformer.takes_paths_as_text))


def _duration_before(entry: Entry, effect: Effect, duration: float) -> float:
    if "input_samples" in entry.state:
        return entry.state["input_samples"] / entry.state["input_sr"]
    if (time_map := effect.time_map) is None:
        return duration
    if time_map.extend:
        return float(time_map.passages[-1].inverse(duration))
    return float(time_map.pieces[:, :2].max())


def _undo(
    steps: Mapping[LabelTable, int],
    effect: Effect,
    duration: float,
    before: float,
    on_unknown: str | None,
) -> dict[LabelTable, LabelTable | None]:
    """Give each table of `steps` as it was before a step, or None if it is dropped."""
    semitones = effect.semitones
    if isinstance(semitones, PitchCurve):
        pitch = Effect(semitones=PitchCurve(semitones.times, -np.asarray(semitones.semitones)))
    else:
        pitch = Effect(semitones=-semitones)
    inverses = list(_inverses(effect.time_map)) if effect.time_map else [None]
    undone: dict[LabelTable, LabelTable | None] = {}
    for table in steps:
        moves = (Effect(inverse) for inverse in inverses)
        parts = [apply_effect([table], e, duration, before, on_unknown=on_unknown) for e in moves]
        undone[table] = _united([part for (part,) in parts]) if all(parts) else None
    # Those of one interval at once, as keys spell the chords. A mark tells which were not dropped.
    by_steps = defaultdict[int, list[LabelTable]](list)
    for place, (table, timed) in enumerate(undone.items()):
        if timed is not None:
            by_steps[steps[table]].append(timed.with_marks(place=place))
    by_place = {
        table.marks["place"]: table.with_marks(place=None)
        for n, group in by_steps.items()
        for table in apply_effect(group, pitch, before, before, steps=-n, on_unknown=on_unknown)
    }
    return {table: by_place.get(place) for place, table in enumerate(undone)}


def _inverses(time_map: TimeMap) -> Iterator[TimeMap]:
    """Invert each passage on its own, since several may play the same part of the source."""
    for passage in time_map.passages:
        inverse = TimeMap(
            _pieces(passage), extend=time_map.extend and passage is time_map.passages[-1]
        )
        inverse.padding = []  # What was cut away is unknown, and not silent.
        yield inverse


def _pieces(passage: Passage) -> np.ndarray:
    source, output = passage.source, passage.output
    return np.stack([output[:-1], output[1:], source[:-1], source[1:]], 1)


def _united(parts: Sequence[LabelTable]) -> LabelTable:
    """Unite the rows that the passages gave, and join each note that a seam had split."""
    first, *others = parts
    if not others:
        return first
    if kind_of(first.namespace).whole_track:  # Each passage has the rows of the whole track.
        others = [part.take(part.ends > 0) for part in others]
    table = unite([first, *others])
    durations, no_release, is_kept = (
        table.durations.copy(),
        table.no_release.copy(),
        ~table.no_attack,
    )
    for row in np.flatnonzero(table.no_attack):
        meets = is_kept & no_release & (np.abs(table.times + durations - table.times[row]) < _SEAM)
        firsts = [i for i in np.flatnonzero(meets) if table.values[i] == table.values[row]]
        if firsts:
            durations[firsts[0]] += durations[row]
            no_release[firsts[0]] = no_release[row]
        is_kept[row] = not firsts
    return replace(table, durations=durations, no_release=no_release).take(is_kept)
