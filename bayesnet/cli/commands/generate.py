"""Write new rows like the data of a saved run, with or without interventions; or its network."""

import sys
from argparse import ArgumentParser, Namespace

from bayesnet.cli.answers import as_safe_csv, status_of
from bayesnet.cli.arguments.data import seed
from bayesnet.cli.arguments.saved import add_saved_arguments, saved_options
from bayesnet.cli.outputs import check_outputs


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `bayesnet generate`."""
    add_saved_arguments(parser)
    add = parser.add_argument
    add("--rows", type=int, metavar="N", help="to print as CSV (default: 1000)")
    add(
        "--do",
        nargs=2,
        action="append",
        default=[],
        metavar=("COLUMN", "VALUE"),
        help="set a variable; may be repeated",
    )
    add("--seed", type=seed, metavar="N", help="default: the run's")
    add("--bif", metavar="FILE", help="in place of rows, write the best DAG with its tables")


def run(args: Namespace) -> int:
    """Print the rows, or write the network. Return 0, or 3 if the run has not converged."""
    if args.bif is not None and (args.do or args.rows is not None):
        raise ValueError("--bif writes no rows: leave --rows and --do out.")
    check_outputs(args, ["bif"], ("saved",))
    from bayesnet.queries.bif import write_bif
    from bayesnet.queries.generation import generate

    given = saved_options(args)
    if args.bif is not None:
        write_bif(**given, path=args.bif)
    else:
        count = {} if args.rows is None else {"rows": args.rows}
        sys.stdout.write(as_safe_csv(generate(**given, **count, do=dict(args.do), seed=args.seed)))
    return status_of(given["idata"])
