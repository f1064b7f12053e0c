"""Check a JAMS against its schemas, against sense, and against its audio."""

from .checks import validate
from .findings import Finding, Findings

__all__ = ["Finding", "Findings", "validate"]
