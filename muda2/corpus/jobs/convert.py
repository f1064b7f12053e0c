"""Label files to JAMS and back, file by file. A file that differs is never written over."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import jams

from muda2.corpus.inputs.listing import folder_names, list_jams
from muda2.corpus.outputs.track_writer import exported
from muda2.errors import InputError, LabelError, ParameterError
from muda2.files.atomic import write_bytes
from muda2.files.audio.reader import audio_info
from muda2.files.jams_writer import jams_bytes
from muda2.files.label_files import EXPORT_KINDS, import_labels, parse_layout
from muda2.files.pairing import is_jams_file
from muda2.jams_io.reader import read_jams
from muda2.model.matching import refuse_overrun


def checked_kinds(given: Iterable[str]) -> tuple[str, ...]:
    """Kinds of label file to export, each once; a comma may separate them."""
    kinds = dict.fromkeys(kind.strip().lower() for text in given for kind in text.split(","))
    if unknown := [kind for kind in kinds if kind not in EXPORT_KINDS]:
        raise ParameterError(f"cannot export as {unknown[0]!r}; use {', '.join(EXPORT_KINDS)}")
    return tuple(kinds)


def planned_imports(paths: Sequence[Path], layout: str, out: Path) -> dict[Path, list[Path]]:
    """The label files of each JAMS to write: all for an `out` that is one, or else one each."""
    parse_layout(layout)
    if is_jams_file(out):
        return {out: list(paths)}
    planned: dict[Path, list[Path]] = {}
    for path, folder in zip(paths, folder_names([path.parent for path in paths]), strict=True):
        planned.setdefault(out / folder / f"{path.stem}.jams", []).append(path)
    return planned


def import_to(
    target: Path, paths: Sequence[Path], layout: str, audio: Path | None, duration: float | None
) -> jams.JAMS:
    """Write the label files of one recording as a JAMS."""
    if audio is not None:
        if duration is not None:
            raise ParameterError("give --audio or --duration, not both")
        info = audio_info(audio)
        duration = info.n_samples / info.sr
    jam = import_labels(paths, layout, duration=duration)
    end = max((row.time + row.duration for labels in jam.annotations for row in labels), default=0)
    if duration is not None:
        refuse_overrun(end, duration, ", ".join(map(str, paths)))
    _write_new({target: jams_bytes(jam, target.suffix.lower() != ".jams")})
    return jam


def planned_exports(paths: Sequence[Path], out: Path) -> dict[Path, Path]:
    """For each JAMS, the path without a suffix that its label files start with."""
    return {path: out / Path(name).with_suffix("") for name, path in list_jams(paths).items()}


def export_to(stem: Path, path: Path, kinds: Sequence[str]) -> int:
    """Write a JAMS as label files, and return their number."""
    jam = read_jams(path)
    try:
        files = exported(jam, kinds)
    except (InputError, LabelError) as error:
        raise type(error)(f"{path}: {error}") from None
    if not files:
        raise InputError(f"{path}: it has no labels to export as {' or '.join(kinds)}; try csv")
    _write_new({stem.with_name(stem.name + suffix): content for suffix, content in files.items()})
    return len(files)


def _write_new(files: dict[Path, bytes]) -> None:
    for path, content in files.items():
        if path.exists() and not (path.is_file() and path.read_bytes() == content):
            raise InputError(f"{path}: it exists with other content; move it, or change --out")
    for path, content in files.items():
        if not path.exists():
            write_bytes(path, content)
