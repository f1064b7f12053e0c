"""Keep text from running as a formula when a CSV is opened in a spreadsheet."""

import re

# A plain number or a lone sign is harmless. Leading apostrophes count, so that escaping inverts.
_FORMULA = re.compile(r"(?![-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\Z|[-+]\Z)'*\s*[-+=@]")


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would evaluate."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """Remove the apostrophe that `as_text` adds."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
