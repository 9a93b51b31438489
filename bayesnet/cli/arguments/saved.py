"""The arguments of the commands that work on a saved run and the data that it was made from."""

from argparse import ArgumentParser, Namespace
from typing import Any

from bayesnet.cli.arguments.data import data_source


def add_saved_arguments(parser: ArgumentParser) -> None:
    """Add RUN.nc, FILE, and the options for reading it that a run does not store."""
    parser.add_argument("saved", metavar="RUN.nc", help="a run that was saved with -o")
    data = parser.add_argument_group("data")
    data.add_argument("file", nargs="?", metavar="FILE", help="its data, unless it has kept them")
    data.add_argument("--example", action="store_true", help="use the bundled table as FILE")
    data.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    for option in ("--interventions", "--weights"):
        data.add_argument(option, metavar="COLUMN", help="as it was given to `bayesnet sample`")
    parser.set_defaults(exclude=[])  # the run names its own columns


def saved_options(args: Namespace) -> dict[str, Any]:
    """The keyword arguments `idata`, `data`, `interventions` and `weights`."""
    from bayesnet.posterior.storage import load

    design = {"interventions": args.interventions, "weights": args.weights}
    data = data_source(args) if args.file is not None or args.example else None
    return {"idata": load(args.saved), "data": data, **design}
