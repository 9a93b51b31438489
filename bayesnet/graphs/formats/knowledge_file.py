"""The syntax of Tetrad's knowledge files."""

import re
from collections.abc import Iterable
from itertools import product
from typing import Any

Line = tuple[int, list[str]]

_SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")
_WORD = re.compile(r'"([^"]+)"|(\S+)')
_TIER = re.compile(r"([0-9]+)(\*?-?|-\*)")


def parse_knowledge(lines: Iterable[str]) -> dict[str, Any]:
    """Turn the lines of a file into the arguments of `Knowledge`."""
    sections = _sections(lines)
    return {
        **_tiers(sections["addtemporal"]),
        "forbidden": _edges(sections["forbiddirect"]) + _groups(sections["forbiddengroup"]),
        "required": _edges(sections["requiredirect"]) + _groups(sections["requiredgroup"]),
    }


def _sections(lines: Iterable[str]) -> dict[str, list[Line]]:
    sections: dict[str, list[Line]] = {name: [] for name in _SECTIONS}
    current = None
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith(("//", "#")) or line.lower() == "/knowledge":
            continue
        if line.lower() in sections:
            current = sections[line.lower()]
        elif current is None:
            raise ValueError(f"line {number}: expected one of {', '.join(_SECTIONS)}, not {line!r}")
        else:
            current.append((number, [quoted or bare for quoted, bare in _WORD.findall(line)]))
    if current is None:
        raise ValueError(f"it has none of the sections {', '.join(_SECTIONS)}")
    return sections


def _tiers(lines: list[Line]) -> dict[str, Any]:
    members: dict[int, list[str]] = {}
    flags: dict[int, str] = {}
    for number, (label, *names) in lines:
        match = _TIER.fullmatch(label)
        if match is None:
            raise ValueError(f"line {number}: expected a tier such as 1 or 1*, not {label!r}")
        tier = int(match[1])
        members.setdefault(tier, []).extend(names)
        flags[tier] = flags.get(tier, "") + match[2]
        if "-" in match[2]:  # Tetrad leaves an empty tier out, but it is still the next one
            members.setdefault(tier + 1, [])
    order = sorted(members)
    return {
        "tiers": [members[tier] for tier in order],
        "forbidden_within": [k for k, tier in enumerate(order) if "*" in flags.get(tier, "")],
        "only_next_tier": [k for k, tier in enumerate(order) if "-" in flags.get(tier, "")],
    }


def _edges(lines: list[Line]) -> list[tuple[str, ...]]:
    for number, words in lines:
        if len(words) != 2:
            raise ValueError(
                f"line {number}: expected a source and a target, not {words}; "
                "put a name that has spaces in double quotes"
            )
    return [tuple(words) for _, words in lines]


def _groups(lines: list[Line]) -> list[tuple[str, ...]]:
    """Each group is a line of sources and then a line of targets."""
    if len(lines) % 2:
        raise ValueError(f"line {lines[-1][0]}: a group's sources need a line of targets")
    pairs = zip(lines[::2], lines[1::2], strict=True)
    return [edge for (_, sources), (_, targets) in pairs for edge in product(sources, targets)]
