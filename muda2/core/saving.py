"""Write an output as a pair of files: whole, valid and unclipped, or not at all."""

import warnings
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

import jams

from muda2.core.loading import AnyPath, get_audio
from muda2.core.record import Record, adopted, output_record, stored_record
from muda2.core.recording import refuse_drift
from muda2.core.signal import checked_audio
from muda2.errors import InputError, LabelError, ParameterError, naming
from muda2.files.assets import is_in_use
from muda2.files.atomic import atomic_path
from muda2.files.audio_reader import is_audio_file
from muda2.files.audio_writer import deepest_subtype, encode_audio, format_of
from muda2.files.jams_faults import annotation_faults, file_faults
from muda2.files.jams_writer import jams_bytes, prewritten
from muda2.labels.bulk import columns, replaced
from muda2.labels.track import marks


def save(
    filename_audio: AnyPath | None,
    filename_jam: AnyPath,
    jam: jams.JAMS,
    strict: bool = True,
    fmt: str = "auto",
    *,
    subtype: str | None = None,
    format: str | None = None,
) -> None:
    """Validate an output and write its audio, then its JAMS.

    Audio past full scale is scaled down to fit an integer format, and the gain is recorded.

    Parameters
    ----------
    filename_audio
        A .wav, .flac, .aiff, .ogg or .mp3 file; None writes the JAMS alone.
    filename_jam
        A .jams file, or .jamz to compress it.
    strict
        False warns of invalid labels in place of refusing them. Faults that the source came with
        are never refused.
    fmt
        "jams" or "jamz", in place of the JAMS file's suffix.
    subtype
        As soundfile names it. By default "PCM_16", or the depth of a deeper lossless source.
    format
        In place of the audio file's suffix. With no audio file, the format for `replay` to write.
    """
    if not all(isinstance(name, str | PathLike) for name in (filename_audio or "", filename_jam)):
        raise ParameterError("save takes the audio's path, the JAMS's path and then the JAMS")
    jams_path = Path(filename_jam)
    audio_path = None if filename_audio is None else Path(filename_audio)
    if not isinstance(jam, jams.JAMS):
        raise ParameterError(f"{jams_path}: save needs a jams.JAMS, not {type(jam).__name__}")
    record = adopted(stored_record(jam), str(jams_path))
    _refuse_sources(audio_path, jams_path, record)
    format = format.lower() if format else format_of(audio_path) if audio_path else "wav"
    source = record["sources"][-1] if record["sources"] else {}
    subtype = subtype or deepest_subtype(format, source.get("subtype"))
    metadata, files = jam.file_metadata, {}
    with naming(jams_path):
        record["output"] = {"format": format, "subtype": subtype.upper()}
        if audio_path or record.get("_audio"):
            y, sr = get_audio(jam)
            y, sr = checked_audio({"y": y, "sr": sr}, "the audio")
            refuse_drift(jam, y.shape[-1] / sr)
            encoded = encode_audio(y, sr, format, subtype)
            record["output"] = output_record(encoded, format)
            metadata = replaced(metadata, duration=y.shape[-1] / sr)
            files = {audio_path: encoded.content} if audio_path else {}
        record.pop("verified", None)
        sandbox = replaced(jam.sandbox, muda=replaced(jams.Sandbox(), **record))
        written, faults = _checked(replaced(jam, file_metadata=metadata, sandbox=sandbox), record)
        if faults:
            more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
            if strict:
                raise LabelError(
                    f"not written, as {faults[0]}{more}; strict=False writes it anyway"
                )
            warnings.warn(f"{jams_path}: {faults[0]}{more}", stacklevel=2)
        kind = jams_path.suffix[1:] if fmt == "auto" else fmt
        files[jams_path] = jams_bytes(written, compress=kind.lower() in ("jamz", "gz"))
    with ExitStack() as renames:  # Both are written before either is renamed, the audio first.
        for path in reversed(files):
            renames.enter_context(atomic_path(path)).write_bytes(files[path])


def _refuse_sources(audio_path: Path | None, jams_path: Path, record: Record) -> None:
    if audio_path and audio_path.absolute() == jams_path.absolute():
        raise ParameterError(f"{jams_path}: the audio and the JAMS need different names")
    if is_audio_file(jams_path):
        raise ParameterError(f"{jams_path}: this names audio; the JAMS needs .jams or .jamz")
    for path in filter(None, (audio_path, jams_path)):
        if is_in_use(path, record.get("_paths", ())):
            raise InputError(
                f"{path}: this is one of the output's sources; save under another name"
            )
        if path.is_dir():
            raise InputError(f"{path}: this is a folder; give the name of a file")


def _checked(jam: jams.JAMS, record: Record) -> tuple[jams.JAMS, list[str]]:
    """The JAMS to write, and the faults that the source did not have."""
    faults = [f.message for f in file_faults(jam) if f.kind not in record.get("inherited", ())]
    annotations = []
    for index, annotation in enumerate(jam.annotations):
        cells, inherited = columns(annotation), marks(annotation).get("inherited", ())
        for fault in annotation_faults(annotation, cells):
            if fault.kind not in inherited:
                row = "" if fault.observation is None else f", observation {fault.observation}"
                faults.append(
                    f"annotation {index} ({annotation.namespace}){row} is invalid: {fault.message}"
                )
        # Written now, while its rows are still in the processor's cache.
        annotations.append(annotation if faults else prewritten(annotation, cells))
    return replaced(jam, annotations=annotations), faults
