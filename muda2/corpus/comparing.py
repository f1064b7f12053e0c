"""Tell, without rendering, whether a stored output is what this version of muda2 would write."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jams

from muda2.core.record import Record, stored_record
from muda2.corpus.ledger import Ledger, Receipt, label_hash
from muda2.files.jams_reader import read_jams
from muda2.files.jams_writer import jams_bytes
from muda2.labels.bulk import replaced

_TOLERANCE = 1e-6
_DECIMAL = re.compile(rb"(-?\d+\.\d+(?:e[-+]?\d+)?)")
_SOURCE_FIELDS = ("step", "name", "sr", "n_samples", "hash", "load")
# A fingerprint counts half decibels down from +20 dB, so this is -60 dB.
_SILENT_LEVEL = 160


@dataclass(frozen=True)
class StoredOutput:
    """One output of a receipt. `name` is the path of its JAMS within the output folder."""

    ledger: Ledger
    receipt: Receipt
    name: str
    record: Record

    @classmethod
    def read(cls, ledger: Ledger, receipt: Receipt, name: str) -> "StoredOutput":
        return cls(ledger, receipt, name, stored_record(read_jams(ledger.out / name)))

    @property
    def is_silent(self) -> bool:
        levels = bytes.fromhex(self.record.get("output", {}).get("fingerprint", ""))
        return min(levels, default=0) > _SILENT_LEVEL

    def matches(self, jam: jams.JAMS) -> bool:
        """Check that `jam` has the same sources, draws and labels."""
        with_stored_record = replaced(jam, sandbox=replaced(jam.sandbox, muda=self.record))
        return _is_same_record(self.record, stored_record(jam)) and self.holds(
            self.name, jams_bytes(with_stored_record, not self.name.lower().endswith(".jams"))
        )

    def holds(self, name: str, content: bytes) -> bool:
        """Check that a label file was written with this content, even if it was edited since."""
        if label_hash(content) == self.receipt.label_hashes.get(name):
            return True
        if name not in self.receipt.label_hashes:
            return False
        stored = (self.ledger.out / name).read_bytes()
        if name.lower().endswith(".jams"):
            return _agree(json.loads(stored), json.loads(content))
        return _agree(_with_numbers_parsed(stored), _with_numbers_parsed(content))


def assets_in(value: Any) -> Iterator[Record]:
    """Yield the records of the files that a history identifies by hash."""
    if isinstance(value, dict) and {"asset", "hash"} <= value.keys():
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from assets_in(item)


def _is_same_record(stored: Record, fresh: Record) -> bool:
    def essentials(record: Record) -> list[Any]:
        sources = [[source.get(key) for key in _SOURCE_FIELDS] for source in record["sources"]]
        return json.loads(json.dumps([sources, record.get("inherited"), record["history"]]))

    old, new = essentials(stored), essentials(fresh)
    for asset in assets_in(old):
        asset.pop("probe", None)
        if "sr" not in asset:  # A JAMS, whose labels are compared in the output.
            del asset["hash"]
    return _agree(old, new, allow_new_fields=True)


def _agree(old: Any, new: Any, allow_new_fields: bool = False) -> bool:
    """Compare two JSON values, allowing for the last digits of their floats."""
    if isinstance(old, dict) and isinstance(new, dict):
        has_fields = old.keys() <= new.keys() if allow_new_fields else old.keys() == new.keys()
        return has_fields and all(_agree(old[key], new[key], allow_new_fields) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(
            _agree(a, b, allow_new_fields) for a, b in zip(old, new, strict=True)
        )
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    return bool(old == new)


def _with_numbers_parsed(text: bytes) -> list[bytes | float]:
    return [float(part) if i % 2 else part for i, part in enumerate(_DECIMAL.split(text))]
