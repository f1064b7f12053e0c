"""Check a JAMS against its schemas, against sense, and against its audio."""

from .findings import Finding, Findings
from .levels import validate

__all__ = ["Finding", "Findings", "validate"]
