"""Convert between a `Recording` and a JAMS, or its document."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import jams
import numpy as np
import xxhash

from muda2.dsp.identity import sample_hash
from muda2.errors import InputError
from muda2.files.songs import MIXTURE
from muda2.jams_io.documents import (
    DEFAULTS,
    Document,
    annotation_document,
    build_object,
    collector_paused,
    sorted_observations,
    stored_history,
    to_document,
)
from muda2.labels import LabelTable
from muda2.labels.midi_part import SANDBOX_KEY, part_from_json, part_to_json
from muda2.labels.performance import BENDS_OF
from muda2.labels.table import CUT_COLUMNS, Column
from muda2.model import History, Recording
from muda2.model.recording import identify_parts
from muda2.model.stems import Parts, check_parts, is_sum, refuse_nan_in
from muda2.plain_json import ATOMS, deep_copy

NO_AUDIO = "the JAMS has no audio packed; make it with muda2.load_jam_audio or muda2.jam_pack"
_SAME_LENGTH_S = 0.05
_converted = WeakKeyDictionary[LabelTable, Any]()


def from_jams(jam: jams.JAMS) -> Recording:
    """Build a recording from a JAMS with packed audio. Changed audio counts as a new source."""
    if not isinstance(jam, jams.JAMS):
        raise InputError(f"expected a jams.JAMS with audio packed, not {type(jam).__name__}")
    if "_audio" not in (stored := stored_history(jam)):
        raise InputError(NO_AUDIO)
    recording = from_document(document := to_document(jam), "the JAMS")
    if (audio := packed_audio(jam)) is None:
        return replace(recording, seed_path=_identity_of_labels(recording, document))
    parts, sr = audio
    is_output = stored.get("_hash") is None  # It has no hash until it is loaded or packed.
    is_unchanged = not is_output and stored["_hash"] == packing_marks(jam, parts, sr)["_hash"]
    if not is_unchanged:
        refuse_nan_in(parts, "the packed audio")
    history = recording.history
    is_known = history.source is not None and (is_output or is_unchanged)
    if len(parts) > 1 and history.mixture_is_sum:
        if is_sum(parts):
            parts = {name: y for name, y in parts.items() if name != MIXTURE}
        else:
            is_known = False
    if is_known and history.source and history.source.stem_names == parts.keys() - {MIXTURE}:
        return recording.with_audio(parts, sr)
    parts, source = identify_parts(parts, sr)
    return recording.with_audio(parts, sr, source)


def from_document(document: Document, name: object) -> Recording:
    """Build a recording without audio from the labels and the history of a document."""
    if None in document["annotations"]:
        raise InputError(f"{name}: its annotations must all be jams.Annotation objects")
    history = History.from_json(stored_history(document), name)
    metadata = {key: value for key, value in document.items() if key != "annotations"}
    metadata["sandbox"] = {key: item for key, item in metadata["sandbox"].items() if key != "muda"}
    tables = list(map(table_from_document, document["annotations"]))
    return Recording.from_labels(tables, history, metadata)


def to_jams(recording: Recording, audio: bool = True) -> jams.JAMS:
    """Build a JAMS that shares nothing mutable with any other; render the audio if asked to."""
    jam = build_jams(_metadata(recording), recording.labels)
    vars(jam.sandbox)["muda"] = to_sandbox(recording, audio)
    return jam


def to_sandbox(recording: Recording, audio: bool = True) -> jams.Sandbox:
    """Build a ``sandbox.muda``, with the history and the audio."""
    sandbox = build_object("sandbox", recording.history.to_json() | {"_audio": None})
    if audio and recording.mixture.has_samples:
        stems = {"stems": recording.take_stems()} if recording.stems else {}
        vars(sandbox)["_audio"] = {"y": recording.take_samples(), "sr": recording.shape.sr} | stems
    return sandbox


def recording_document(recording: Recording) -> Document:
    """Convert a recording to a document, but for its history. They share their values."""
    annotations = [_header(table) | {"data": table.lists} for table in recording.labels]
    return DEFAULTS["jams"] | _metadata(recording) | {"annotations": annotations}


@collector_paused()
def build_jams(metadata: Mapping[str, Any], tables: Iterable[LabelTable]) -> jams.JAMS:
    jam = build_object("jams", metadata)
    vars(jam)["annotations"] = jams.AnnotationArray()
    jam.annotations.extend(map(annotation_from_table, tables))
    return jam


def table_from_annotation(annotation: jams.Annotation) -> LabelTable:
    return table_from_document(annotation_document(annotation))


def table_from_document(annotation: Document) -> LabelTable:
    metadata = dict(annotation)
    namespace, (times, durations, *cells) = metadata.pop("namespace"), metadata.pop("data")
    covers, marks = (metadata.pop("time"), metadata.pop("duration")), dict(marks_of(annotation))
    sandbox = metadata["sandbox"]
    midi = sandbox.get(SANDBOX_KEY) if type(sandbox) is dict else None
    if marks or midi is not None:
        metadata["sandbox"] = {k: v for k, v in sandbox.items() if k not in ("muda", SANDBOX_KEY)}
    cut_rows = {name: marks.pop(name) for name in CUT_COLUMNS if name in marks}
    seconds = (np.fromiter(column, float, len(column)) for column in (times, durations))
    table = LabelTable.from_columns(
        namespace, *seconds, *cells, covers=covers, marks=marks, metadata=metadata
    )
    for name, rows in cut_rows.items():
        setattr(table, name, np.isin(np.arange(len(table)), rows or ()))
    if midi is not None:
        table.midi = part_from_json(table, midi)
    return table


def annotation_from_table(table: LabelTable) -> jams.Annotation:
    """Build an annotation that shares nothing mutable with the table."""
    annotation = build_object("annotation", _header(table))
    vars(annotation)["data"] = sorted_observations(*_unshared_columns(table))
    return annotation


def marks_of(annotation: Document) -> Document:
    """Get what muda2 has noted on an annotation, at its ``sandbox.muda``."""
    sandbox = annotation["sandbox"]
    return marks if type(sandbox) is dict and type(marks := sandbox.get("muda")) is dict else {}


def packed_audio(jam: jams.JAMS) -> tuple[Parts, int] | None:
    """Get and check a JAMS's audio. Refuse it if only one of the two was cut after packing."""
    stored = stored_history(jam)
    if stored.get("_audio") is None:
        return None
    parts, sr = check_packed(stored["_audio"], "the packed audio")
    if MIXTURE not in parts or len({y.shape for y in parts.values()}) > 1:
        raise InputError("the packed mixture and stems differ in shape; pack them with jam_pack")
    lengths = stated_s, actual_s = jam.file_metadata.duration, parts[MIXTURE].shape[-1] / sr
    has_changed = lengths != stored.get("_lengths") and isinstance(stated_s, int | float)
    if has_changed and abs(stated_s - actual_s) > _SAME_LENGTH_S:
        raise InputError(
            f"the JAMS lasts {stated_s:.2f} s and its audio {actual_s:.2f} s, as one was cut after "
            "loading; cut both with Crop, or set file_metadata.duration if the labels are right"
        )
    return parts, sr


def check_packed(audio: Any, name: str) -> tuple[Parts, int]:
    """Convert an ``_audio`` dict to its mixture and stems, by name, and their rate."""
    if not isinstance(audio, dict) or not audio.keys() & {"y", "stems"} or "sr" not in audio:
        raise InputError(
            f'{name} must be a dict with the samples "y" (or "stems") and the rate "sr"'
        )
    if audio.get("stems") is None:
        return check_parts(audio.get("y"), audio["sr"], name)
    if not isinstance(stems := audio["stems"], Mapping):
        raise InputError(f"{name}: give the stems as a dict of arrays, by their names")
    mixture = {} if audio.get("y") is None else {MIXTURE: audio["y"]}
    return check_parts({**stems, **mixture}, audio["sr"], name)


def packing_marks(jam: jams.JAMS, parts: Parts, sr: int, known_hash: str | None = None) -> Document:
    """Compute the private fields by which we notice a later change to a JAMS or its audio."""
    is_known = known_hash and len(parts) == 1
    hashes = [known_hash] if is_known else [sample_hash(parts[name]) for name in sorted(parts)]
    shape = parts[MIXTURE].shape
    return {
        "_hash": f"{hashes} {shape} {sr}",
        "_lengths": (jam.file_metadata.duration, shape[-1] / sr),
    }


def _metadata(recording: Recording) -> Document:
    """Give the metadata with the true duration; labels alone keep theirs until a step moves it."""
    duration, stated_s = recording.shape.duration, recording.stated_duration
    is_stated = not recording.mixture.has_samples and isinstance(stated_s, int | float)
    if is_stated and abs(stated_s - duration) <= 0.5 / recording.shape.sr:
        duration = stated_s
    file_metadata = DEFAULTS["file_metadata"] | recording.metadata.get("file_metadata", {})
    return {**recording.metadata, "file_metadata": file_metadata | {"duration": duration}}


def _header(table: LabelTable) -> Document:
    time, duration = table.covers
    header = {**DEFAULTS["annotation"], **table.metadata}
    header.update(namespace=table.namespace, time=time, duration=duration)
    marks = dict(table.marks)
    for name in CUT_COLUMNS:
        if np.count_nonzero(is_cut := getattr(table, name)):
            marks[name] = is_cut.nonzero()[0].tolist()
    if table.midi:
        header["sandbox"] = header["sandbox"] | {SANDBOX_KEY: part_to_json(table, table.midi)}
    if marks:
        header["sandbox"] = header["sandbox"] | {"muda": marks}
    return header


def _unshared_columns(table: LabelTable) -> list[Any]:
    """List a table's four columns, with dicts and lists that no other annotation holds.

    The outputs of a grid share tables. From the second on, copying is quicker than converting.
    """
    is_first = table not in _converted
    if (columns := _converted.get(table)) is None:
        arrays = table.times, table.durations, table.values, table.confidences
        columns = [
            (cells, _copier(a, cells, is_first))
            for a, cells in zip(arrays, table.lists, strict=True)
        ]
        _converted[table] = None if is_first else columns
    return [copy(cells) if copy else cells for cells, copy in columns]


def _copier(column: Column, cells: list[Any], is_used_once: bool) -> Callable[..., Any] | None:
    if column.dtype.names:
        return None if is_used_once else partial(map, dict.copy)
    return None if column.dtype != object or ATOMS.issuperset(map(type, cells)) else deep_copy


def _identity_of_labels(recording: Recording, document: Document) -> str:
    """Tell labels without audio from others. Seeds draw by this, so its text must never change."""
    rows = [
        (table.namespace, xxhash.xxh3_64_hexdigest(table.times.tobytes()), source["data"][2][:64])
        for table, source in zip(recording.labels, document["annotations"], strict=True)
        if BENDS_OF not in table.marks
    ]
    title, (sr, axes) = document["file_metadata"]["title"], recording.shape
    text = f"[{title!a}, Extent(sr={sr}, shape={axes}), {rows!a}, {len(recording.history.entries)}]"
    return xxhash.xxh3_64_hexdigest(text.encode())
