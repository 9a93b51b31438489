"""Text for a terminal or a log."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

# Control codes other than the tab and the line break, codes that reverse text, and non-characters.
_HIDDEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def say(*notes: str) -> None:
    """Print notes to standard error, above any progress bar."""
    from tqdm import tqdm

    for note in notes:
        tqdm.write(printable(note), file=sys.stderr)


def watched() -> bool:
    """Whether standard error is a terminal or a notebook, where a line can be redrawn."""
    return sys.stderr.isatty() or "ipykernel" in sys.modules


def printable(text: Any) -> str:
    """`text` with line breaks and a terminal's control codes spelled out."""
    return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in str(text))


def visible(text: Any) -> str:
    """`text` for a page or a picture: as it is, but with control codes spelled out."""
    return _HIDDEN.sub(lambda code: printable(code[0]), str(text))


def safe_on_terminal(stream: Any) -> Any:
    """A terminal that is sent no control codes, or any other stream as it is."""
    return _Terminal(stream) if stream.isatty() else stream


class _Terminal:
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, text: str) -> Any:
        return self._stream.write(visible(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def aligned(rows: Iterable[Sequence[str]], gap: str) -> list[str]:
    """A line for each row, with the cells in columns."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [gap.join(map(str.ljust, row, widths)).rstrip() for row in rows]
