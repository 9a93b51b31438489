"""Turn a saved run into one page of HTML, to read, print or hand in."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bayesnet.cli.outputs import check_outputs
from bayesnet.cli.statuses import UNFINISHED


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `bayesnet report`."""
    parser.add_argument("file", metavar="RUN.nc", help="a run that was saved with -o")
    parser.add_argument(
        "-o",
        "--output",
        metavar="REPORT.html",
        help="the page to write (default: the run's name with .html, if there is no such file)",
    )


def run(args: Namespace) -> int:
    """Write the page, and say where it is and whether the run converged."""
    from bayesnet.diagnostics.report.api import check_page_path, render, write_page
    from bayesnet.diagnostics.verdict import check
    from bayesnet.posterior.storage import load

    idata = load(args.file)
    if args.output is None:
        args.output = Path(args.file).expanduser().with_suffix(".html")
        if args.output.exists():
            raise ValueError(f"{args.output} exists. To replace it, name it with -o.")
    check_outputs(args, ["output"])
    check_page_path(args.output)
    verdict = check(idata)
    write_page(render(idata, verdict), args.output)
    print(verdict.summary, f"Wrote {args.output}.", sep="\n", file=sys.stderr)
    return 0 if verdict.converged else UNFINISHED
