"""Catch labels that are being paired with audio which they do not describe."""

import logging

from muda2.arguments import is_number
from muda2.dsp import Samples
from muda2.dsp.identity import fingerprint, fingerprints_resemble
from muda2.dsp.resample import resample
from muda2.errors import InputError
from muda2.model.history import History
from muda2.model.recording import Recording
from muda2.model.sources import SourceInfo

# A JAMS whose duration is further than both of these from its audio's is likely another's.
MISMATCH_S = 2.0
MISMATCH_RATIO = 0.1
# A smaller difference is noted, but for what rounding to whole seconds leaves.
NOTED_S = 1.0
LENGTH_NOTE = "the source's labels state"
# What a codec may add to the length of one of our outputs.
CODEC_PADDING_S = 0.1


def lengths_differ(stated_s: object, actual_s: float) -> bool:
    if not isinstance(stated_s, int | float) or stated_s <= 0:
        return False
    return abs(stated_s - actual_s) > max(MISMATCH_S, MISMATCH_RATIO * actual_s)


def refuse_other_length(labels: Recording, actual_s: float, name: object) -> None:
    """Refuse audio of a clearly other length than its labels state."""
    if lengths_differ(stated_s := _stated_length(labels, actual_s), actual_s):
        raise InputError(
            f"{name}: it lasts {actual_s:.1f} s but its labels say {stated_s:.1f} s: likely a "
            "wrong pairing; if they belong together, correct file_metadata.duration"
        )


def note_other_length(labels: Recording, source: SourceInfo) -> History:
    """Log a smaller difference of length, and return the labels' history with it as inherited."""
    stated_s = _stated_length(labels, source.duration)
    if abs(stated_s - source.duration) <= NOTED_S or lengths_differ(stated_s, source.duration):
        return labels.history
    note = f"{LENGTH_NOTE} {stated_s:.1f} s, and its audio lasts {source.duration:.1f} s"
    logging.getLogger("muda2").warning(
        "%s: %s; check that they are of the same edit", source.name or "the audio", note
    )
    return labels.history.with_inherited([note])


def refuse_overrun(end_s: float, duration_s: float, name: object) -> None:
    """Refuse a label file whose last label ends clearly after its recording."""
    if end_s > duration_s and lengths_differ(end_s, duration_s):
        raise InputError(
            f"{name}: its labels run to {end_s:.1f} s but the recording lasts {duration_s:.1f} s; "
            "check the pairing and the layout's unit"
        )


def refuse_other_audio(
    labels: Recording, source: SourceInfo, whole: Samples | None, name: object
) -> None:
    """Refuse audio that is not what labels with a history were made for.

    `whole` is all of the audio, where it has been decoded. A converted copy of an output passes.
    """
    history, stated_s, output = labels.history, labels.stated_duration, labels.history.output
    left_behind = [s for s in history.sources if s.step < len(history.entries) or s.load.cuts]
    if not left_behind or not is_number(stated_s) or (output and source.hash == output.hash):
        return
    is_other = abs(source.duration - stated_s) > CODEC_PADDING_S
    is_a_source = any(_is_same_file(earlier, source, whole is not None) for earlier in left_behind)
    is_unknown = not is_other and not is_a_source and stated_s > 0
    if is_unknown and whole is not None and output and output.fingerprint and output.n_samples:
        saved_sr = round(output.n_samples / stated_s)
        as_saved = resample(whole, source.sr, saved_sr, int(output.n_samples))
        is_other = not fingerprints_resemble(fingerprint(as_saved), output.fingerprint)
    if is_other or is_a_source:
        what = "the source that these labels were made from" if is_a_source else "other audio"
        raise InputError(
            f"{name}: this is {what}, and the labels describe an output; muda2.replay rebuilds "
            "its audio, and deleting sandbox.muda from the JAMS pairs them all the same"
        )


def _stated_length(labels: Recording, actual_s: float) -> float:
    """Get the length that labels give their audio, or `actual_s` where they do not tell."""
    stated_s = labels.stated_duration
    if not is_number(stated_s) or stated_s <= 0 or not any(map(len, labels.labels)):
        return actual_s
    # An import that had no audio knows only where its last label ends.
    is_last_label = labels.metadata.get("sandbox", {}).get("duration_from_labels")
    return max(stated_s, actual_s) if is_last_label else stated_s


def _is_same_file(earlier: SourceInfo, source: SourceInfo, is_whole: bool) -> bool:
    if (earlier.sr, earlier.n_samples) != (source.sr, source.n_samples):
        return False
    if earlier.hash == source.hash:
        return True
    # Hashes of different windows say nothing, so the name must.
    return (
        (earlier.load.cuts or not is_whole)
        and earlier.name is not None
        and earlier.name == source.name
    )
