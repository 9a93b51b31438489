"""List sets of variables to adjust for, each with the probability that it is valid."""

from argparse import ArgumentParser, Namespace

from bayesnet._utils.terminal import say
from bayesnet.cli.answers import add_format_argument, print_answer, status_of


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `bayesnet adjust`."""
    add = parser.add_argument
    add("saved", metavar="RUN.nc", help="a run that was saved with -o")
    add("--source", required=True, metavar="COLUMN")
    add("--target", required=True, metavar="COLUMN")
    add(
        "--set",
        dest="sets",
        nargs="*",
        action="append",
        metavar="COLUMN",
        help="a set to judge in place of the proposed ones; may be repeated",
    )
    add_format_argument(parser)


def run(args: Namespace) -> int:
    """Print the sets. Return 0, or 3 if the run has not converged."""
    from bayesnet.posterior.storage import load
    from bayesnet.queries.adjustment import adjustment_sets

    idata = load(args.saved)
    table = adjustment_sets(idata, args.source, args.target, sets=args.sets)
    say(f"The probability that any set is valid is {table.attrs['adjustable']:.3f}.")
    print_answer(table.assign(set=[", ".join(x) or "(empty)" for x in table["set"]]), args.format)
    return status_of(idata)
