"""The option --plot."""

from argparse import ArgumentParser, Namespace, _ArgumentGroup
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bayesnet._utils.safe_files import replacing
from bayesnet.cli.outputs import check_outputs

_SUFFIXES = (".pdf", ".png", ".svg")


def add_plot_argument(parser: ArgumentParser | _ArgumentGroup) -> None:
    """Add --plot."""
    parser.add_argument("--plot", metavar="PATH", help=f"ending in {', '.join(_SUFFIXES)}")


def check_plot(args: Namespace) -> None:
    """Refuse a plot of an unknown kind, or in the place of the saved run."""
    if args.plot is not None and Path(args.plot).suffix.lower() not in _SUFFIXES:
        raise ValueError(f"--plot must end in {', '.join(_SUFFIXES)}, unlike {args.plot}.")
    check_outputs(args, ["plot"], inputs=("saved",))


def write_plot(path: str | None, plot: Callable[[], Any]) -> None:
    """If there is a path, save the figure of the axes that `plot` returns."""
    if path is not None:
        import matplotlib

        matplotlib.use("Agg")
        with replacing(path) as partial:
            plot().figure.savefig(partial, format=Path(path).suffix[1:], dpi=150)
