"""The findings that validation reports.

An error means that the file should not be used as it is, a warning that somebody should look, and
a note is a measurement or an ordinary blemish.
"""

from dataclasses import dataclass, fields, replace
from typing import Literal

import pandas as pd

from muda2.jams_io.oddities import Severity

Check = Literal["schema", "sense", "sum", "offset", "transposition", "hits"]


@dataclass(frozen=True)
class Finding:
    """A fault or measurement that occurs ``count`` times; the other fields describe the first.

    ``annotation`` and ``observation`` are positions from 0, the latter in order of time. An offset
    has its ``measured`` value in seconds and a transposition in semitones, labels minus audio.
    A sum has its residual in dB, relative to the mixture.
    """

    file: str | None
    annotation: int | None
    observation: int | None
    severity: Severity
    message: str
    count: int = 1
    check: Check = "sense"
    measured: float | None = None
    confidence: float | None = None

    def as_inherited(self) -> Finding:
        """Turn an error into a warning that the source had the same fault."""
        message = f"{self.message} (inherited from the source)"
        return replace(self, severity="warning", message=message)

    def __str__(self) -> str:
        numbered = {"annotation": self.annotation, "observation": self.observation}
        place = [f"{name} {number}" for name, number in numbered.items() if number is not None]
        parts = (self.file, ", ".join(place), self.severity, self.message)
        repeats = f" (and {self.count - 1} more)" if self.count > 1 else ""
        return ": ".join(filter(None, parts)) + repeats


def file_finding(severity: Severity, message: str, check: Check = "sense") -> Finding:
    """Make a finding about a whole JAMS, and not one of its annotations."""
    return Finding(None, None, None, severity, message, check=check)


class Findings(list[Finding]):
    """A list of findings."""

    @property
    def errors(self) -> Findings:
        """The findings that are errors."""
        return Findings(finding for finding in self if finding.severity == "error")

    @property
    def ok(self) -> bool:
        """Whether there is no error."""
        return not self.errors

    def to_dataframe(self) -> pd.DataFrame:
        """Make a table with a row per finding and a column per field."""
        frame = pd.DataFrame(map(vars, self), columns=[field.name for field in fields(Finding)])
        positions = dict.fromkeys(["annotation", "observation"], "Int64")
        return frame.astype(positions | {"count": int, "measured": float, "confidence": float})

    def __str__(self) -> str:
        return "\n".join(map(str, self))
