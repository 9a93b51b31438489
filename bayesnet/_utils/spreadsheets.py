"""Keeping users' text from being run by a spreadsheet."""

import re

# Apostrophes that are already there count too, so that `from_text` can tell them from ours.
_FORMULA = re.compile(r"['\s]*[-=+@]")


def as_text(cell: str) -> str:
    """`cell`, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
