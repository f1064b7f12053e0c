"""What labels keep of their file, so that they can be written back alike. No path is kept."""

from dataclasses import asdict, dataclass, field
from typing import Any

from muda2.errors import InputError
from muda2.files.delimited import SEPARATORS
from muda2.files.label_files.layout import MAX_COLUMNS
from muda2.labels import LabelTable


@dataclass
class LabelFileInfo:
    """How a label file was written. A JAMS has it at ``annotation.sandbox.label_file``."""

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


def file_info_of(table: LabelTable) -> LabelFileInfo:
    """Get what a table has kept of its file. The layout is empty if it came from no label file."""
    fields, usual = table.metadata.get("sandbox", {}).get("label_file", {}), vars(LabelFileInfo())
    if isinstance(fields, dict) and all(
        key in usual and type(value) is type(usual[key]) for key, value in fields.items()
    ):
        info = LabelFileInfo(**fields)
        if (
            info.separator in SEPARATORS
            and all(type(at) is int and 0 <= at < MAX_COLUMNS for at in info.positions)
            and all(type(text) is str for text in [*info.header, *info.spelling.values()])
            and info.program in range(128)
            and not set(info.suffix) & set("/\\:\0")
        ):
            return info
    raise InputError(f"sandbox.label_file of a {table.namespace} annotation is damaged")


def build_table(namespace: str, info: LabelFileInfo, *columns: Any) -> LabelTable:
    """Build a table of times, durations, values and confidences that remembers its file."""
    usual = vars(LabelFileInfo())
    fields = {key: value for key, value in asdict(info).items() if value != usual[key]}
    metadata = {"sandbox": {"label_file": fields}}
    return LabelTable.from_columns(namespace, *columns, metadata=metadata)
