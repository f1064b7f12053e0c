"""Check a JAMS against its schemas, against sense, and against its audio."""

from .checks import validate as validate
from .findings import Finding as Finding
from .findings import Findings as Findings
