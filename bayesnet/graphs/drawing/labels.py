"""Names made to fit into a picture."""

import re

_LONGEST_NAME = 28


def short(name: str) -> str:
    """A name on one line, without its middle if it is long."""
    name = "".join(x if x.isprintable() else "\ufffd" for x in " ".join(str(name).split()))
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def fold(name: str) -> str:
    """Put a long name on two lines, at the word break nearest its middle."""
    breaks = [found.end() for found in re.finditer(r"[-_ .](?=.)|[a-z](?=[A-Z])", name)]
    if len(name) <= 10 or not breaks:
        return name
    cut = min(breaks, key=lambda place: abs(2 * place - len(name)))
    return f"{name[:cut].rstrip()}\n{name[cut:]}"
