"""The package's source files."""

from tests.support.runs import ROOT

FOLDERS = {
    "bayesnet": "bayesnet",
    "bayesnet.samplers": "samplers",
    "bayesnet.diagnostics": "diagnostics",
}


def modules():
    """The file of each module, by its full name."""
    found = {}
    for package, folder in FOLDERS.items():
        for file in sorted((ROOT / folder).rglob("*.py")):
            inner = file.relative_to(ROOT / folder).with_suffix("").parts
            found[".".join([package, *inner]).removesuffix(".__init__")] = file
    return found
