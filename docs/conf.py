"""Settings of the manual's site: `sphinx-build -W docs build/manual`.

The pages are plain Markdown, so that they read well in any viewer. What only the site needs, its
navigation and the text of the docstrings, is added to them here as they are read.
"""

import re
import sys
from inspect import isclass
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

import bayesnet

project = "bayesnet"
release = bayesnet.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

html_theme = "furo"
html_title = f"bayesnet {release}"
html_show_copyright = False
html_copy_source = False
myst_heading_anchors = 3
smartquotes = False  # it would turn the edge a --- b into a dash

default_role = "py:obj"  # `name` in a docstring is code, and a link if the name is public
autodoc_typehints = "none"  # the docstrings say what is accepted
autodoc_member_order = "bysource"
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]  # allows several names on a line
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

_SECTION = re.compile(r"^(?=## )", re.MULTILINE)
_PAGE_ROW = re.compile(r"^\| \[[^]]+\]\(([^)#]+)\.md\)", re.MULTILINE)
_PUBLIC_NAME = re.compile(r"`bn\.(\w+)`")


def _with_navigation(section: str) -> str:
    """A section of the index becomes a group in the sidebar, with the pages of its table."""
    if not (pages := _PAGE_ROW.findall(section)):
        return section
    caption = section.splitlines()[0].removeprefix("## ")
    return "\n".join([section, "```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```\n"])


def _with_docstrings(section: str) -> str:
    """A section of the reference gets the docstring of each name in its table."""
    lines = ["```{eval-rst}", ".. currentmodule:: bayesnet"]
    for name in _PUBLIC_NAME.findall(section):
        if isclass(getattr(bayesnet, name)):
            lines += [f".. autoclass:: {name}", "   :members:"]
        else:
            lines += [f".. autofunction:: {name}"]
    linked = _PUBLIC_NAME.sub(r"{py:obj}`bn.\1 <bayesnet.\1>`", section)
    return "\n".join([linked, *lines, "```\n"])


def _complete(app: Any, page: str, source: list[str]) -> None:
    if complete := {"index": _with_navigation, "reference/api": _with_docstrings}.get(page):
        opening, *sections = _SECTION.split(source[0])
        source[0] = opening + "\n".join(map(complete, sections))


def setup(app: Any) -> None:
    app.connect("source-read", _complete)
