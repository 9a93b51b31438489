"""Markup from Jinja templates, which escape every value that is not markup itself."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from bayesnet._utils.terminal import visible


def render(beside: str, template: str, /, **values: Any) -> Markup:
    """Fill in a template that lies in the same folder as the file `beside`."""
    return Markup(_environment(Path(beside).parent).get_template(template).render(values))


@cache
def _environment(folder: Path) -> Environment:
    return Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        finalize=lambda value: visible(value) if type(value) is not Markup else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
