"""Names made to fit into a picture."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from bayesnet._utils.terminal import printable, visible

_LONGEST_NAME = 100
_ONE_LINE = 10  # a name of up to so many letters is never folded
_WORD = re.compile(r".+?(?:[-_ .]+|(?<=[a-z])(?=[A-Z])|$)")


def distinct_labels(names: Iterable[object]) -> list[str]:
    """Each name on one line. A very long one loses its middle, unless that makes it distinct."""
    texts = [str(name) for name in names]
    labels = [_shortened(visible(" ".join(text.split()))) for text in texts]
    uses = Counter(labels)
    return [x if uses[x] == 1 else printable(text) for x, text in zip(labels, texts, strict=True)]


def fold(label: str) -> str:
    """Put a long label on several lines of about the same length, breaking it between words."""
    if len(label) <= _ONE_LINE:
        return label
    count = max(2, round(math.sqrt(len(label) / 4)))
    lines, words = [""], _WORD.findall(label)
    longest = max(24, 2 * len(label) // count)
    for piece in (word[k : k + longest] for word in words for k in range(0, len(word), longest)):
        if lines[-1] and len(lines[-1]) + len(piece) / 2 > len(label) / count:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def _shortened(text: str) -> str:
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}"
