"""Whether a JAMS's record of itself holds: its history, and its audio's duration and hash."""

import math
from collections.abc import Iterator

import muda2.deformers  # noqa: F401  (registers the classes that a history names)
from muda2.core.record import Record
from muda2.core.schemas import history_faults
from muda2.dsp import Samples
from muda2.dsp.identity import fingerprint, fingerprints_match, sample_hash

from .findings import Finding, Severity

_SAME_DURATION_S = 0.001
_CODEC_PADDING_S = 0.1
_LOSSY_FORMATS = ("mp3", "ogg")
_NOT_THE_SAVED_AUDIO = (
    "the audio does not match the hash that was saved with these labels: it has been changed, or "
    "belongs to another JAMS; muda2 replay rebuilds it"
)


def history_findings(record: Record) -> Iterator[Finding]:
    """The faults of our own history, or a note that it is muda's."""
    if "format" in record:
        for fault in history_faults(record):
            yield Finding(None, None, None, "error", f"sandbox.muda: {fault}", check="schema")
    elif "history" in record:
        message = "its history was written by muda, and has no schema to check"
        yield Finding(None, None, None, "note", message, check="schema")


def duration_findings(stated_s: float, actual_s: float) -> Iterator[Finding]:
    """An infinite ``stated_s`` means that the JAMS states none."""
    difference_s = abs(stated_s - actual_s)
    if _SAME_DURATION_S < difference_s < math.inf:
        severity: Severity = "note" if difference_s <= _CODEC_PADDING_S else "error"
        message = f"its duration is {stated_s:.3f} s, but the audio lasts {actual_s:.3f} s"
        yield Finding(None, None, None, severity, message)


def saved_hash_findings(record: Record, y: Samples) -> Iterator[Finding]:
    """Whether ``y`` is the audio that was saved with this record."""
    saved = record.get("output", {}) if "format" in record else {}
    if "hash" not in saved or saved["hash"] == sample_hash(y):
        return
    is_lossy = saved["format"] in _LOSSY_FORMATS
    if is_lossy and fingerprints_match(saved["fingerprint"], fingerprint(y)):
        message = "the audio matches its fingerprint but not its hash, as with another decoder"
        yield Finding(None, None, None, "note", message)
    else:
        yield Finding(None, None, None, "error", _NOT_THE_SAVED_AUDIO)


def packed_hash_findings(record: Record) -> Iterator[Finding]:
    """Whether the audio last loaded, if whole and lossless, was that saved with the labels."""
    for source in record["sources"][-1:] if "format" in record else ():
        saved = source.get("saved_as", {})
        is_whole = not source["load"].keys() & {"offset", "duration"}
        is_comparable = is_whole and "hash" in saved and saved["format"] not in _LOSSY_FORMATS
        if is_comparable and saved["hash"] != source["hash"]:
            yield Finding(None, None, None, "error", _NOT_THE_SAVED_AUDIO)


def count_steps(record: Record, deformer: str) -> int:
    """How often our history has applied the deformer of this name."""
    steps = record["history"] if "format" in record else ()
    return sum(step["transformer"]["__class__"] == deformer for step in steps)
