"""Say whether a saved run has converged, and whether the data contradict its model."""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

from bayesnet.cli.arguments.saved import add_saved_arguments, saved_options
from bayesnet.cli.figures import add_plot_argument, check_plot, write_plot
from bayesnet.cli.outputs import check_outputs, check_run_output
from bayesnet.cli.statuses import UNFINISHED


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `bayesnet check`."""
    add_saved_arguments(parser)
    output = parser.add_argument_group("output")
    output.add_argument(
        "-o", "--output", metavar="RUN.nc", help="save the run with the model check, for the report"
    )
    add_plot_argument(output)


def run(args: Namespace) -> int:
    """Print both verdicts. Return 0, or 3 if the run has not converged."""
    check_plot(args)
    check_outputs(args, ["output", "plot"])
    check_run_output(args.output, source=args.saved)
    from bayesnet.diagnostics.attachments import MODEL_CHECK, attached
    from bayesnet.diagnostics.model_check.api import check_model
    from bayesnet.diagnostics.verdict import check
    from bayesnet.posterior.draws import verdict_shown
    from bayesnet.posterior.storage import save

    given = saved_options(args)
    with verdict_shown():
        verdict, found = check(given["idata"]), check_model(**given)
    try:
        print(verdict, found, sep="\n")
    finally:  # a reader such as `head` may close the pipe
        if args.output is not None:
            save(attached(given["idata"], MODEL_CHECK, found.describe()), args.output)
        write_plot(args.plot, partial(_both_plots, found))
    return 0 if verdict.converged else UNFINISHED


def _both_plots(found: Any) -> Any:
    import matplotlib.pyplot as plt

    upper, lower = plt.subplots(2, figsize=(8.5, 8), layout="constrained")[1]
    found.plot_residuals(ax=upper)
    return found.plot_generated(ax=lower)
