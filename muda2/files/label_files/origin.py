"""What is kept of the file that labels were read from, so that they can be written back alike."""

from dataclasses import asdict, dataclass, field
from typing import Any

from muda2.errors import InputError
from muda2.files.delimited import SEPARATORS
from muda2.files.label_files.table import MAX_COLUMNS
from muda2.labels import LabelTable


@dataclass
class Origin:
    """A JAMS has this at ``annotation.sandbox.label_file``. It holds no path."""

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


def origin_of(table: LabelTable) -> Origin:
    """Get what a table has kept of its file. The layout is empty if it came from no label file."""
    fields, usual = table.metadata.get("sandbox", {}).get("label_file", {}), vars(Origin())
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
    raise InputError(f"sandbox.label_file of a {table.namespace} annotation is damaged")


def build_table(namespace: str, origin: Origin, *columns: Any) -> LabelTable:
    """Build a table of times, durations, values and confidences that remembers its file."""
    usual = vars(Origin())
    fields = {key: value for key, value in asdict(origin).items() if value != usual[key]}
    metadata = {"sandbox": {"label_file": fields}}
    return LabelTable.from_columns(namespace, *columns, metadata=metadata)
