"""The library's messages, with each keyword argument turned into the option that stands for it."""

import re
from collections.abc import Collection, Mapping

_PHRASES = {
    "pass this result as `resume`": "give --resume a run that was saved with -o",
    "Look at plot_chains": "Look at the traces of `bayesnet report`",
    ", the default of bn.sample": "",
}
_MENTION = re.compile(
    r"""
    `(?P<ticked>\w+)`
    | \b(?P<keyword>\w+)=(?P<value>"[\w-]+"|'[\w-]+'|[\w.+-]*\w)
    | ^(?P<subject>\w+)(?=\ (?:must|can|needs|is\ an\ option))
    | (?<!\w)(?:'[^'\n]*'|"[^"\n]*"|\S*[/\\]\S*)  # the user's names and paths stay as they are
    | (?<=Set\ |wer\ )(?P<object>\w+)
    """,
    re.VERBOSE,
)


def flag(name: str) -> str:
    """The option for a keyword argument."""
    return "--" + name.replace("_", "-")


def for_command(message: object, options: Collection[str], spelling: Mapping[str, str] = {}) -> str:
    """`message`, naming those of its keyword arguments that are among `options` as options.

    `spelling` has the options that are not simply the keyword with hyphens.
    """

    def reword(match: re.Match[str]) -> str:
        name = match["ticked"] or match["keyword"] or match["subject"] or match["object"]
        if name not in options:
            return match[0]
        value = (match["value"] or "True").strip("'\"")
        return spelling.get(name, flag(name)) + ("" if value == "True" else f" {value}")

    text = str(message)
    for phrase, replacement in _PHRASES.items():
        text = text.replace(phrase, replacement)
    return _MENTION.sub(reword, text)
