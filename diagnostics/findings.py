"""A verdict's summary and lists, for a terminal or a page."""

from collections.abc import Mapping, Sequence

from bayesnet._utils.terminal import printable

Sections = Mapping[str, Sequence[str]]


def as_text(summary: str, sections: Sections) -> str:
    """The summary, then each list that is not empty under its title."""
    lines = [summary]
    for title, items in sections.items():
        if items:
            lines += [f"{title}:", *(f"  - {item}" for item in items)]
    return "\n".join(map(printable, lines))


def as_html(summary: str, sections: Sections, good: bool) -> str:
    """The same as a fragment of a page."""
    from bayesnet._utils.templates import render

    return render(__file__, "findings.html", summary=summary, sections=sections, good=good)
