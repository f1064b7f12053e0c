"""Work out where in a history the given source stands, so that no step is applied twice."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from muda2.core.loading import (
    LoadOptions,
    read_labels,
    with_audio_file,
    with_decoded,
)
from muda2.core.matching import lengths_differ
from muda2.core.record import Record, source_record
from muda2.core.recording import Recording
from muda2.dsp.identity import probe
from muda2.errors import InputError, ReplayError
from muda2.files.old_reading import old_reading
from muda2.from_muda import stated_duration
from muda2.replaying.finding import ON_PURPOSE, is_same_source, wrong_source
from muda2.replaying.published import Published


class Start(NamedTuple):
    recording: Recording
    step: int
    source_index: int | None  # into the history's sources; None for audio that it does not know


def load_source(
    path: Path, labels: Path | None, source: Record | None, options: LoadOptions | None = None
) -> Recording:
    """A source file as its record says it was loaded, or else with `options`."""
    options = LoadOptions(**source["load"]) if source else options or LoadOptions()
    return with_audio_file(read_labels(labels), path, options)


def start_of(published: Published, given: Recording, verify: bool) -> Start:
    """Find the step of the history from which to go on with the given recording."""
    if start := _own_start(published, given):
        return start
    old = _in_old_reading(given) if published.sources else None
    if old and (start := _own_start(published, old)):
        return start
    if verify and published.sources and given.signal.has_samples:
        ours = (given.record["sources"] or [{}])[-1]
        raise ReplayError(wrong_source(published, ours.get("name", "the given audio")))
    if verify and published.is_by_muda and not given.history:
        _check_muda_duration(published, given)
    done = len(given.history)
    return Start(given, done if given.history == published.history[:done] else 0, None)


def _own_start(published: Published, given: Recording) -> Start | None:
    """Return the start, if the given recording is or comes from one of the history's sources."""
    done = len(given.history)
    shares_history = given.history == published.history[:done]
    ours = given.record["sources"][-1] if given.record["sources"] else None
    is_loaded = ours is not None and ours["step"] == done
    for index, source in reversed(
        list(enumerate(published.sources)) if ours and given.signal.has_samples else []
    ):
        assert ours
        if is_loaded and (loaded := _loaded_as(source, given, ours)):
            earlier = {
                "history": published.history[: int(source["step"])],
                "sources": published.sources[: index + 1],
            }
            recording = replace(loaded, record=loaded.record | earlier)
            return Start(
                recording.with_audio(loaded.signal.take(), loaded.extent.sr),
                int(source["step"]),
                index,
            )
        if (
            shares_history
            and not is_loaded
            and source["step"] == ours["step"]
            and is_same_source(source, ours)
            and source["load"] == ours["load"]
        ):
            if any(entry.get("fused") for entry in published.history[done : done + 1]):
                raise ReplayError(
                    f"{published.name}: its next step ran in one pass with the last; "
                    "replay it from the first source"
                )
            return Start(given, done, index)
    return None


def _in_old_reading(given: Recording) -> Recording | None:
    """Load a lossy source again, as 0.1.0 read its file."""
    ours = (given.record["sources"] or [{}])[-1]
    paths = [path for path in given.record.get("_paths", []) if Path(path).name == ours.get("name")]
    if "probe" not in ours or ours["step"] != len(given.history) or not paths:
        return None
    try:
        old = load_source(old_reading(paths[-1]), None, ours)
    except InputError:
        return None
    source = old.record["sources"][-1] | {"step": ours["step"]}
    return given.with_audio(old.signal.take(), old.extent.sr, source)


def _loaded_as(source: Record, given: Recording, ours: Record) -> Recording | None:
    """The given recording with the recorded load options, if it is that source."""
    if source["load"] == ours["load"]:
        return given if is_same_source(source, ours) else None
    if (source["sr"], source["n_samples"]) != (ours["sr"], ours["n_samples"]):
        return None
    if ours["load"]:
        if is_same_source(source, ours) or source.get("name") == ours.get("name"):
            wanted = ", ".join(f"{key}={value!r}" for key, value in source["load"].items())
            raise ReplayError(
                f"load {ours.get('name')} with {wanted or 'no options'}, or give its path"
            )
        return None
    options = LoadOptions(**source["load"])
    y = options.cut(given.signal.y, ours["sr"], ours.get("name"))
    found = source_record(y, ours["sr"]) | {"n_samples": ours["n_samples"], "probe": probe(y)}
    return with_decoded(given, y, source, options) if is_same_source(source, found) else None


def _check_muda_duration(published: Published, given: Recording) -> None:
    """muda recorded nothing of its source, but the duration that it wrote betrays a wrong one."""
    stated = published.jam.file_metadata.duration
    expected = stated_duration(published.history, given.extent.duration)
    if lengths_differ(stated, expected):
        raise ReplayError(
            f"{published.name}: it lasts {stated:.1f} s, and this source would give "
            f"{expected:.1f} s. {ON_PURPOSE}"
        )
