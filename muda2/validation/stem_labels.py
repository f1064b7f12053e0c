"""Check that labels which belong to a stem have that stem, and came with its audio."""

from collections.abc import Iterator, Mapping, Sequence

from muda2.jams_io.documents import Document
from muda2.model import Entry, History

from .audio_lookup import FoundAudio
from .findings import Finding, Severity

# The deformers that bring sounds of their own, and may bring labels for them.
ADDING = frozenset({"AddEvents", "BackgroundNoise", "Mix"})


def steps_heard_in(stem: str | None, history: History) -> Sequence[Entry]:
    """List the steps that made a stem, from the last `Remix` of it on; for None, all steps."""
    steps: list[Entry] = []
    for entry in history.entries:
        if _donor(entry, stem) is not None:
            steps.clear()
        if stem is None or entry.stem in (None, stem):
            steps.append(entry)
    return steps


def check_owners(
    marks: Mapping[int, Document], audio: FoundAudio | None, history: History
) -> Iterator[tuple[str, Finding]]:
    """Check the stem that each annotation's `marks` name, and give each finding with its kind."""
    if not (audio or history.source):
        return
    stems = {*audio.stems, *audio.faults} if audio else set()
    stems = stems or (history.source.stem_names if history.source else set())
    has = f"only {', '.join(map(repr, sorted(stems)))}" if stems else "no stems"
    for index, each in marks.items():
        if (stem := each.get("stem")) is None:
            continue
        severity: Severity = "warning" if stems else "note"
        if not isinstance(stem, str) or stem not in stems:
            fault = f"the recording has {has}, so it counts as a label of the whole song"
        elif (song := _only_song(stem, history)) not in (None, each.get("source")):
            fault = f"Remix has replaced that by the stem of {song!r}, and it did not come with it"
        else:
            continue
        message = f"it belongs to the stem {stem!r:.80}, but {fault}"
        yield message, Finding(None, index, None, severity, message)


def _only_song(stem: str, history: History) -> str | None:
    """Name the song that `Remix` took a stem from, unless a later step may have added labels."""
    steps = steps_heard_in(stem, history)
    has_added = any(entry.stem and (entry.is_custom or entry.name in ADDING) for entry in steps)
    return _donor(steps[0], stem) if steps and not has_added else None


def _donor(entry: Entry, stem: str | None) -> str | None:
    replaced = entry.state["replaced"] if entry.name == "Remix" and not entry.is_custom else ()
    return next((each["song"] for each in replaced if each["stem"] == stem), None)
