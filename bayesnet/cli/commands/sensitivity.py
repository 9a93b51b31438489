"""Sample again under other assumptions, and mark the edges that survive them all."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from bayesnet.cli.arguments.saved import add_saved_arguments, saved_options
from bayesnet.cli.figures import add_plot_argument, check_plot, write_plot
from bayesnet.cli.outputs import check_outputs, check_run_output
from bayesnet.cli.statuses import UNFINISHED


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `bayesnet sensitivity`."""
    add_saved_arguments(parser)
    runs = parser.add_argument_group("runs")
    runs.add_argument(
        "--time-limit", type=float, default=600, metavar="SECONDS", help="of each (default: 600)"
    )
    runs.add_argument("--cores", type=int, metavar="N", help="default: all")
    runs.add_argument("--quiet", action="store_true", help="show no progress")
    output = parser.add_argument_group("output")
    output.add_argument(
        "-o", "--output", metavar="RUN.nc", help="save the run with the table, for the report"
    )
    output.add_argument(
        "--threshold",
        type=float,
        default=0.5,
        metavar="P",
        help="list pairs that are at least this likely under some variation (default: 0.5)",
    )
    output.add_argument("--format", choices=("table", "csv"), default="table")
    add_plot_argument(output)


def run(args: Namespace) -> int:
    """Print the table. Return 0, or 3 if the run or a variation has not converged."""
    check_plot(args)
    check_outputs(args, ["output", "plot"])
    check_run_output(args.output, source=args.saved)
    from bayesnet.diagnostics.attachments import with_sensitivity
    from bayesnet.diagnostics.plots.checks import plot_sensitivity
    from bayesnet.diagnostics.sensitivity import sensitivity
    from bayesnet.posterior.storage import save

    given = saved_options(args)
    running = {"time_limit": args.time_limit, "cores": args.cores, "progress": not args.quiet}
    table = sensitivity(**given, threshold=args.threshold, **running)
    try:
        _print(table, args.format)
    finally:  # a reader such as `head` may close the pipe
        if args.output is not None:
            save(with_sensitivity(given["idata"], table), args.output)
        write_plot(args.plot, lambda: plot_sensitivity(table))
    return 0 if table.attrs["converged"] else UNFINISHED


def _print(table: Any, layout: str) -> None:
    from bayesnet._utils.terminal import aligned, printable
    from bayesnet.cli.printing import as_csv

    converged = table.attrs["converged"]
    if layout == "csv":
        sys.stdout.write(as_csv(table, converged))
        return
    chances = table.loc[:, "adjacency":"lowest"]
    rows = [["source", "target", *(name.replace("_", " ") for name in chances), "robust"]]
    for row, values in zip(table.itertuples(), chances.values, strict=True):
        names = map(printable, (row.source, row.target))
        rows.append([*names, *(f"{x:.2f}" for x in values), "yes" if row.robust else "no"])
    title = "NOT CONVERGED. " * (not converged) + "Probability of adjacency under each variation"
    likely = (table["adjacency"] > 0.5).sum()
    footer = f"{table['robust'].sum()} of the run's {likely} likely edges stay above 0.5 in all."
    print(title, "", *aligned(rows, "  "), "", footer, sep="\n")
