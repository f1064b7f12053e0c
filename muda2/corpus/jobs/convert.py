"""Convert label files to JAMS and back. A file that differs is never written over."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from muda2.corpus.inputs.listing import folder_names
from muda2.corpus.outputs.track_writer import encode_label_files
from muda2.errors import InputError, ParameterError, naming
from muda2.files.atomic import write_bytes
from muda2.files.audio.reader import audio_info
from muda2.files.label_files import EXPORT_KINDS, import_labels, parse_layout
from muda2.files.pairing import is_jams_file
from muda2.jams_io.convert import from_document, table_from_document
from muda2.jams_io.documents import to_document
from muda2.jams_io.reader import read_document
from muda2.jams_io.writer import encode_document
from muda2.labels.table import LabelTable, last_end
from muda2.model.matching import refuse_overrun


def parse_export_kinds(given: Iterable[str]) -> tuple[str, ...]:
    """List the kinds of label file to export, each once; a comma may separate them."""
    kinds = dict.fromkeys(kind.strip().lower() for text in given for kind in text.split(","))
    if unknown := [kind for kind in kinds if kind not in EXPORT_KINDS]:
        raise ParameterError(f"cannot export as {unknown[0]!r}; use {', '.join(EXPORT_KINDS)}")
    return tuple(kinds)


def plan_imports(paths: Sequence[Path], layout: str, out: Path) -> dict[Path, list[Path]]:
    """Give each JAMS to write its label files: all if `out` is a JAMS, or else one each."""
    parse_layout(layout)
    if is_jams_file(out):
        return {out: list(paths)}
    planned: dict[Path, list[Path]] = {}
    for path, folder in zip(paths, folder_names([path.parent for path in paths]), strict=True):
        planned.setdefault(out / folder / f"{path.stem}.jams", []).append(path)
    return planned


def import_to(
    target: Path, paths: Sequence[Path], layout: str, audio: Path | None, duration: float | None
) -> Sequence[LabelTable]:
    """Write the label files of one recording as a JAMS, and return their labels."""
    if audio is not None:
        if duration is not None:
            raise ParameterError("give --audio or --duration, not both")
        info = audio_info(audio)
        duration = info.n_samples / info.sr
    document = to_document(import_labels(paths, layout, duration=duration))
    tables = from_document(document, target).labels
    if duration is not None:
        refuse_overrun(last_end(tables), duration, ", ".join(map(str, paths)))
    _write_new({target: encode_document(document, compress=target.suffix.lower() != ".jams")})
    return tables


def export_to(stem: Path, path: Path, kinds: Sequence[str]) -> int:
    """Write a JAMS as label files whose paths start with `stem`, and return their number."""
    document = read_document(path)
    tables = list(map(table_from_document, document["annotations"]))
    with naming(path):
        files = encode_label_files(tables, document["file_metadata"]["duration"], kinds)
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
