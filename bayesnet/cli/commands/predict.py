"""Predict one column from any of the others, averaged over a saved run."""

from argparse import ArgumentParser, Namespace

from bayesnet.cli.answers import add_format_argument, print_answer, status_of
from bayesnet.cli.arguments.data import seed
from bayesnet.cli.arguments.saved import add_saved_arguments, saved_options


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `bayesnet predict`."""
    add_saved_arguments(parser)
    add, either = parser.add_argument, parser.add_mutually_exclusive_group()
    add("--target", required=True, metavar="COLUMN")
    either.add_argument("--rows", metavar="FILE", help="a table of new rows; each gets one line")
    either.add_argument(
        "--given",
        nargs=2,
        action="append",
        default=[],
        metavar=("COLUMN", "VALUE"),
        help="one cell of a single query; may be repeated",
    )
    add(
        "--probability",
        type=float,
        default=0.95,
        metavar="P",
        help="of the interval; default: 0.95",
    )
    add("--draws", type=int, metavar="N", help="to average over (default: 30 to 200)")
    add("--seed", type=seed, metavar="N", help="default: the run's")
    add_format_argument(parser)


def run(args: Namespace) -> int:
    """Print the predictions. Return 0, or 3 if the run has not converged."""
    from bayesnet.queries.prediction.api import predict

    given, rows = saved_options(args), dict(args.given) if args.rows is None else args.rows
    options = {name: getattr(args, name) for name in ("target", "probability", "draws", "seed")}
    print_answer(predict(**given, rows=rows, **options), args.format)
    return status_of(given["idata"])
