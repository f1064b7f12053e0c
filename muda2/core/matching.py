"""Catch labels that are being paired with audio which they do not describe."""

import logging

from muda2.core.distributions import is_number
from muda2.core.record import Record, with_inherited
from muda2.core.recording import Recording
from muda2.dsp import Samples
from muda2.dsp.identity import fingerprint, fingerprints_resemble
from muda2.dsp.resample import resample
from muda2.errors import InputError

# A JAMS whose duration is further than both of these from its audio's is likely another's.
MISMATCH_S = 2.0
MISMATCH_RATIO = 0.1
# A smaller difference than that is noted, but for what rounding to whole seconds leaves.
NOTED_S = 1.0
OTHER_LENGTH = "duration: "
# What a codec may add to the length of one of our outputs.
_CODEC_PADDING_S = 0.1


def lengths_differ(stated_s: object, actual_s: float) -> bool:
    if not isinstance(stated_s, int | float) or stated_s <= 0:
        return False
    return abs(stated_s - actual_s) > max(MISMATCH_S, MISMATCH_RATIO * actual_s)


def refuse_other_length(labels: Recording, source: Record, name: object) -> None:
    """Refuse audio of a clearly other length than its labels state."""
    stated_s, actual_s = labels.shell.file_metadata.duration, source["n_samples"] / source["sr"]
    if not any(map(len, labels.tracks)) or not lengths_differ(stated_s, actual_s):
        return
    # An import that had no audio knows only where its last label ends.
    if stated_s > actual_s or not getattr(labels.shell.sandbox, "duration_from_labels", False):
        raise InputError(
            f"{name}: it lasts {actual_s:.1f} s but its labels say {stated_s:.1f} s: likely a "
            "wrong pairing; if they belong together, correct file_metadata.duration"
        )


def with_length_noted(labels: Recording, source: Record) -> Record:
    """Give the labels' record, with a note if they state a somewhat other length than the audio."""
    stated_s, actual_s = labels.shell.file_metadata.duration, source["n_samples"] / source["sr"]
    if not is_number(stated_s) or stated_s <= 0 or not any(map(len, labels.tracks)):
        return labels.record
    is_last_label = getattr(labels.shell.sandbox, "duration_from_labels", False)
    difference_s = stated_s - actual_s if is_last_label else abs(stated_s - actual_s)
    if difference_s <= NOTED_S or lengths_differ(stated_s, actual_s):
        return labels.record
    note = f"the source's labels state {stated_s:.1f} s, and its audio lasts {actual_s:.1f} s"
    logging.getLogger("muda2").warning(
        "%s: %s; check that they are of the same edit", source.get("name", "the audio"), note
    )
    return with_inherited(labels.record, [OTHER_LENGTH + note])


def refuse_overrun(end_s: float, duration_s: float, name: object) -> None:
    """Refuse a label file whose last label ends clearly after its recording."""
    if end_s > duration_s and lengths_differ(end_s, duration_s):
        raise InputError(
            f"{name}: its labels run to {end_s:.1f} s but the recording lasts {duration_s:.1f} s; "
            "check the pairing and the layout's unit"
        )


def refuse_other_audio(
    labels: Recording, source: Record, whole: Samples | None, name: object
) -> None:
    """Refuse audio that is not what labels with a record were made for.

    `whole` is all of the audio, where it has been decoded. A converted copy of an output passes.
    """
    record, stated = labels.record, labels.shell.file_metadata.duration
    output = record.get("output", {})
    if (
        not record["sources"]
        or not is_number(stated)
        or source.get("hash") == output.get("hash", "")
    ):
        return
    left_behind = [
        earlier
        for earlier in record["sources"]
        if earlier["step"] < len(labels.history) or {"offset", "duration"} & earlier["load"].keys()
    ]
    if not left_behind:
        return
    is_other = abs(source["n_samples"] / source["sr"] - stated) > _CODEC_PADDING_S
    is_a_source = any(_is_the_file(earlier, source, whole is not None) for earlier in left_behind)
    if not is_other and not is_a_source and whole is not None and "hash" in output and stated > 0:
        as_saved = resample(
            whole, source["sr"], round(output["n_samples"] / stated), int(output["n_samples"])
        )
        is_other = not fingerprints_resemble(fingerprint(as_saved), output["fingerprint"])
    if is_other or is_a_source:
        what = "the source that these labels were made from" if is_a_source else "other audio"
        raise InputError(
            f"{name}: this is {what}, and the labels describe an output; muda2.replay rebuilds "
            "its audio, and deleting sandbox.muda from the JAMS pairs them all the same"
        )


def _is_the_file(earlier: Record, source: Record, is_whole: bool) -> bool:
    if (earlier["sr"], earlier["n_samples"]) != (source["sr"], source["n_samples"]):
        return False
    if is_whole and not {"offset", "duration"} & earlier["load"].keys():
        return earlier["hash"] == source["hash"]
    # Hashes of different windows say nothing, so the name must.
    return earlier["hash"] == source.get("hash") or earlier.get("name", "") == source.get("name")
