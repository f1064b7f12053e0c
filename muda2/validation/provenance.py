"""Check what a JAMS says of itself: its history, and its audio's duration and hash."""

import math
from collections.abc import Iterator

import muda2.deformers  # noqa: F401  (registers the classes that a history names)
from muda2.core.schemas import history_faults
from muda2.dsp.identity import fingerprint, fingerprints_match, sample_hash
from muda2.errors import MudaError
from muda2.files.songs import MIXTURE
from muda2.jams_io.documents import Document
from muda2.model import History, OutputInfo
from muda2.model.matching import CODEC_PADDING_S, LENGTH_NOTE

from .audio_lookup import FoundAudio
from .findings import Finding, Severity, file_finding

_SAME_DURATION_S = 0.001
LOSSY_FORMATS = ("mp3", "ogg")
_BY_MUDA = "its history was written by muda, and has no schema to check"
_NOT_THE_SAVED_AUDIO = (
    "does not match the hash that was saved with these labels: it has been changed, or "
    "belongs to another JAMS; muda2 replay rebuilds it"
)


def check_history(stored: Document) -> tuple[History, list[Finding]]:
    """Read and check ``sandbox.muda``. The history is empty if it is muda's, or malformed."""
    if "format" not in stored:
        return History(), [file_finding("note", _BY_MUDA, "schema")] if "history" in stored else []
    if faults := history_faults(stored):
        return History(), [file_finding("error", f"sandbox.muda: {f}", "schema") for f in faults]
    try:
        history = History.from_json(stored, "the JAMS")
    except MudaError as error:
        return History(), [file_finding("error", f"sandbox.muda: {error}", "schema")]
    notes = [note for note in history.inherited if note.startswith(LENGTH_NOTE)]
    return history, [file_finding("error", note).as_inherited() for note in notes]


def check_duration(stated_s: float, actual_s: float) -> Iterator[Finding]:
    """Compare the stated duration, which is infinite if there is none, with the audio's."""
    difference_s = abs(stated_s - actual_s)
    if _SAME_DURATION_S < difference_s < math.inf:
        severity: Severity = "note" if difference_s <= CODEC_PADDING_S else "error"
        message = f"its duration is {stated_s:.3f} s, but the audio lasts {actual_s:.3f} s"
        yield file_finding(severity, message)


def check_saved_hashes(history: History, audio: FoundAudio) -> Iterator[Finding]:
    """Check that the mixture and each stem are those that were saved with this history."""
    if not (saved := history.output):
        return
    parts = {MIXTURE: audio.mixture, **audio.stems}
    for name, marks in _saved_marks(saved).items():
        if name not in parts or marks["hash"] == sample_hash(y := parts[name]):
            continue
        if saved.format in LOSSY_FORMATS and fingerprints_match(
            marks["fingerprint"], fingerprint(y)
        ):
            fault = "matches its fingerprint but not its hash, as with another decoder"
            yield file_finding("note", f"{_subject(name)} {fault}")
        else:
            yield file_finding("error", f"{_subject(name)} {_NOT_THE_SAVED_AUDIO}")


def check_loaded_hashes(history: History) -> Iterator[Finding]:
    """Check that the audio loaded last, if whole and lossless, is that saved with the labels."""
    source = history.source
    if not (source and (saved := source.saved_as)) or source.load.cuts:
        return
    loaded = {file.stem: file.hash for file in source.stems} or {MIXTURE: source.hash}
    for name, marks in _saved_marks(saved).items():
        if saved.format not in LOSSY_FORMATS and loaded.get(name) not in (None, marks["hash"]):
            yield file_finding("error", f"{_subject(name)} {_NOT_THE_SAVED_AUDIO}")


def _saved_marks(saved: OutputInfo) -> dict[str, Document]:
    if not (saved.hash and saved.fingerprint):
        return {}
    return {MIXTURE: {"hash": saved.hash, "fingerprint": saved.fingerprint}, **(saved.stems or {})}


def _subject(name: str) -> str:
    return "the audio" if name == MIXTURE else f"the stem {name!r}"
