"""Write an output as a pair of files: whole, valid and unclipped, or not at all."""

import warnings
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path

import jams

from muda2.arguments import AnyPath
from muda2.errors import InputError, LabelError, ParameterError, naming
from muda2.files.atomic import atomic_path
from muda2.files.audio.reader import is_audio_file
from muda2.files.audio.writer import deepest_subtype, encode_together, format_of
from muda2.files.songs import MIXTURE, saved_path
from muda2.files.stem_streams import file_of
from muda2.jams_io.convert import NO_AUDIO, marks_of, packed_audio, recording_document
from muda2.jams_io.documents import Document, annotation_document, fields_of, stored_history
from muda2.jams_io.faults import annotation_faults, file_faults
from muda2.jams_io.writer import encode_document, encode_rows
from muda2.model import History, OutputInfo, Recording
from muda2.model.stems import Parts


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
    Stems take the same gain. Those of ``take.wav`` go into ``take.stems/``, and those of a
    ``mixture.wav`` beside it.

    Parameters
    ----------
    filename_audio
        A .wav, .flac, .aiff, .ogg or .mp3 file; None writes the JAMS alone.
    filename_jam
        A .jams file, or .jamz to compress it.
    jam
        The output.
    strict
        False warns of invalid labels in place of refusing them. Faults that the source came with
        are never refused.
    fmt
        "jams" or "jamz", in place of the JAMS file's suffix.
    subtype
        As soundfile names it. By default "PCM_16", or the depth of a deeper lossless source.
    format
        In place of the audio file's suffix. With no audio file, the format for `replay` to write.

    Examples
    --------
    >>> import muda2
    >>> out = muda2.deformers.PitchShift(2).sample(muda2.load_jam_audio("song.jams", "song.wav"))
    >>> save("up.flac", "up.jams", out)
    >>> muda2.validate("up.jams").ok
    True
    """
    if not all(isinstance(name, str | PathLike) for name in (filename_audio or "", filename_jam)):
        raise ParameterError("save takes the audio's path, the JAMS's path and then the JAMS")
    if not isinstance(jam, jams.JAMS):
        raise ParameterError(f"{filename_jam}: save needs a jams.JAMS, not {type(jam).__name__}")
    with naming(filename_jam):
        history, audio = History.from_json(stored_history(jam), filename_jam), packed_audio(jam)
    # Each annotation is converted, checked and encoded in turn, while its rows are in the cache.
    document = fields_of(jam) | {"annotations": map(annotation_document, jam.annotations)}
    paths = None if filename_audio is None else Path(filename_audio), Path(filename_jam)
    _write(*paths, document, history, audio, format, subtype, strict, fmt)


def save_recording(
    audio_path: Path | None,
    jams_path: Path,
    recording: Recording,
    *,
    format: str | None = None,
    subtype: str | None = None,
) -> None:
    """Save as `save` does, but build no JAMS. Without `audio_path`, nothing is rendered."""
    audio = (recording.parts(), recording.shape.sr) if audio_path else None
    document = recording_document(recording)
    _write(audio_path, jams_path, document, recording.history, audio, format, subtype)


def _write(
    audio_path: Path | None,
    jams_path: Path,
    document: Document,
    history: History,
    audio: tuple[Parts, int] | None,
    format: str | None,
    subtype: str | None,
    strict: bool = True,
    jams_format: str = "auto",
) -> None:
    names = audio[0] if audio else [MIXTURE]
    audio_paths = {name: saved_path(audio_path, name) for name in names} if audio_path else {}
    _refuse_paths(list(audio_paths.values()), jams_path, history)
    format = format.lower() if format else format_of(audio_path) if audio_path else "wav"
    subtype = subtype or deepest_subtype(format, history.source.subtype if history.source else None)
    output, files = OutputInfo(format, subtype.upper()), {}
    with naming(jams_path):
        if audio_path and not audio:
            raise InputError(NO_AUDIO)
        if audio:
            encoded = encode_together(*audio, format, subtype)
            output = OutputInfo.from_encoded(encoded, format)
            duration = audio[0][MIXTURE].shape[-1] / audio[1]
            document["file_metadata"] = document["file_metadata"] | {"duration": duration}
            files = {path: encoded[name].content for name, path in audio_paths.items()}
        stored = replace(history, output=output, paths=()).to_json()
        public = {key: value for key, value in stored.items() if not key.startswith("_")}
        document["sandbox"] = document["sandbox"] | {"muda": public}
        if faults := _check_and_encode(document, history):
            more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
            if strict:
                raise LabelError(
                    f"not written, as {faults[0]}{more}; strict=False writes it anyway"
                )
            warnings.warn(f"{jams_path}: {faults[0]}{more}", stacklevel=3)
        kind = jams_path.suffix[1:] if jams_format == "auto" else jams_format
        files[jams_path] = encode_document(document, compress=kind.lower() in ("jamz", "gz"))
    with ExitStack() as renames:  # All are written before any is renamed, the JAMS last.
        for path in reversed(files):
            renames.enter_context(atomic_path(path)).write_bytes(files[path])


def _refuse_paths(audio_paths: list[Path], jams_path: Path, history: History) -> None:
    if jams_path.absolute() in map(Path.absolute, audio_paths):
        raise ParameterError(f"{jams_path}: the audio and the JAMS need different names")
    if is_audio_file(jams_path):
        raise ParameterError(f"{jams_path}: this names audio; the JAMS needs .jams or .jamz")
    for path in (*audio_paths, jams_path):
        if path.is_dir():
            raise InputError(f"{path}: this is a folder; give the name of a file")
        if path.exists() and any(
            used.exists() and path.samefile(used) for used in map(file_of, history.paths)
        ):
            raise InputError(
                f"{path}: this is one of the output's sources; save under another name"
            )


def _check_and_encode(document: Document, history: History) -> list[str]:
    """Encode each annotation's rows in place, and list the faults that the source did not have."""
    faults, encoded = [], []
    for index, annotation in enumerate(document["annotations"]):
        if annotation is None:
            raise LabelError(f"not written, as item {index} is not an Annotation")
        inherited = marks_of(annotation).get("inherited", ())
        for fault in annotation_faults(annotation):
            if fault.kind not in inherited:
                row = "" if fault.observation is None else f", observation {fault.observation}"
                where = f"annotation {index} ({annotation['namespace']}){row}"
                faults.append(f"{where} is invalid: {fault.message}")
        encoded.append(encode_rows(annotation))
    document["annotations"] = encoded
    return [f.message for f in file_faults(document) if f.kind not in history.inherited] + faults
