"""A JAMS with a history, read and checked before anything acts on it."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import jams

import muda2.deformers  # noqa: F401  (registers the built-in classes)
from muda2.core.record import Record, adopted, builds, stored_record
from muda2.core.schemas import history_faults
from muda2.errors import ParameterError, ReplayError
from muda2.files.jams_reader import read_jams


@dataclass(frozen=True)
class Published:
    name: str
    jam: jams.JAMS
    record: Record

    @classmethod
    def read(cls, history: Any) -> "Published":
        if isinstance(history, jams.JAMS):
            name, jam = "the JAMS", history
        elif isinstance(history, str | PathLike):
            name, jam = str(history), read_jams(Path(history))
        else:
            raise ParameterError(f"replay needs a JAMS or its path, not {type(history).__name__}")
        if "history" not in stored_record(jam):
            raise ReplayError(
                f"{name}: it has no history; replay takes a JAMS that muda2 or muda wrote"
            )
        record = adopted(stored_record(jam), name)
        if faults := history_faults(record):
            raise ReplayError(f"{name}: its history is malformed: {faults[0]}")
        steps = [source["step"] for source in record["sources"]]
        if steps != sorted(steps) or max(steps, default=0) > len(record["history"]):
            raise ReplayError(f"{name}: its history is malformed: the sources are out of order")
        return cls(name, jam, record)

    @property
    def history(self) -> list[dict[str, Any]]:
        return self.record["history"]

    @property
    def sources(self) -> list[Record]:
        return self.record["sources"]

    @property
    def is_by_muda(self) -> bool:
        """muda wrote it, so it identifies no source and some of its labels may be wrong."""
        return "format" not in stored_record(self.jam)

    @property
    def has_our_builds(self) -> bool:
        """Whether all that rendered it is here too, so that its samples must come out the same."""
        saved = [source["saved_as"] for source in self.sources if "saved_as" in source]
        versions = [self.record["version"], *(stage["version"] for stage in saved)]
        # The version of the Rubber Band program is not on record.
        uses_program = any(
            "by" in e or "rubberband" in str(e["state"].get("engine")) for e in self.history
        )
        return not uses_program and all(version == builds() for version in versions)
