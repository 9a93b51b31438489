"""Lists of names for notes and errors that stay short on wide tables."""

from collections.abc import Iterable


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join the first `most` items with commas, and count the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def quoted(names: Iterable[object], most: int = 8) -> str:
    """A listing of names in quotes."""
    return listing((repr(str(name)) for name in names), most)


def columns_are(names: Iterable[object]) -> str:
    """The start of a sentence about one or several columns."""
    names = list(names)
    return f"Column {quoted(names)} is" if len(names) == 1 else f"Columns {quoted(names)} are"
