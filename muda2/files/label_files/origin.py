"""How an annotation's file was written, kept at ``annotation.sandbox.label_file``. No path is."""

from dataclasses import dataclass, field

import jams

from muda2.errors import InputError
from muda2.files.delimited import SEPARATORS
from muda2.files.label_files.table import MAX_COLUMNS
from muda2.labels.bulk import copied, observations


@dataclass
class Origin:
    layout: str = ""
    suffix: str = ""
    part: int = 0  # Which of its file's annotations this is.
    separator: str = "\t"
    header: list[str] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)  # Of the layout's columns in the file.
    decimal_comma: bool = False
    whole_times: bool = False
    quoted: bool = False
    closing: str = ""  # The label of a last row that only closes the one before.
    spelling: dict[str, str] = field(default_factory=dict)  # How keys or notes were typed.
    blemishes: list[str] = field(default_factory=list)  # What was mended, with its line.
    channel: int = 0
    program: int = 0
    instrument: str = ""


def origin_of(annotation: jams.Annotation) -> Origin:
    """The annotation's origin; its layout is empty if it came from no label file."""
    fields, usual = vars(annotation.sandbox).get("label_file", {}), vars(Origin())
    if isinstance(fields, dict) and all(
        key in usual and type(value) is type(usual[key]) for key, value in fields.items()
    ):
        origin = Origin(**fields)
        if (
            origin.separator in SEPARATORS
            and all(type(at) is int and 0 <= at < MAX_COLUMNS for at in origin.positions)
            and all(type(text) is str for text in [*origin.header, *origin.spelling.values()])
            and origin.program in range(128)
            and not set(origin.suffix) & set("/\\:\0")
        ):
            return origin
    raise InputError(f"sandbox.label_file of a {annotation.namespace} annotation is damaged")


def annotation_from(namespace: str, rows: list[tuple], origin: Origin) -> jams.Annotation:
    """An annotation of (time, duration, value, confidence) rows that remembers its origin."""
    usual = vars(Origin())
    fields = {key: value for key, value in vars(origin).items() if value != usual[key]}
    annotation = jams.Annotation(namespace, sandbox={"label_file": copied(fields)})
    annotation.data = observations(rows)
    return annotation
