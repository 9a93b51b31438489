"""Estimate what setting some variables would do to another, averaged over a saved run."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

from bayesnet._utils.terminal import say
from bayesnet.cli.answers import add_format_argument, print_answer, status_of
from bayesnet.cli.arguments.data import seed
from bayesnet.cli.arguments.saved import add_saved_arguments, saved_options
from bayesnet.cli.figures import add_plot_argument, check_plot, write_plot
from bayesnet.cli.outputs import check_outputs


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `bayesnet effect`."""
    add_saved_arguments(parser)
    add = parser.add_argument_group("effect").add_argument
    add("--source", action="append", required=True, metavar="COLUMN", help="repeat to set several")
    add("--target", required=True, metavar="COLUMN")
    add(
        "--values",
        nargs="+",
        action="append",
        metavar="X",
        help="what to set each source to, the baseline first (default: a category's levels)",
    )
    add("--measure", choices=("difference", "ratio", "odds_ratio", "mean"), default="difference")
    add("--level", nargs="+", metavar="L", help="the target's levels whose probability is compared")
    add(
        "--within",
        nargs="+",
        action="append",
        default=[],
        metavar="WORD",
        help="a subgroup: a column, then its levels or the ends of a range; may be repeated",
    )
    add("--horizon", type=int, metavar="N", help="steps to follow, for a run with lags")
    add(
        "--sustained", action="store_true", help="hold the source in every step, not only the first"
    )
    add("--no-guard", action="store_true", help="do not adjust for confounders that a graph drops")
    add("--rows", type=int, metavar="N", help="simulated in each draw (default: as needed)")
    add(
        "--probability",
        type=float,
        default=0.95,
        metavar="P",
        help="of the interval; default: 0.95",
    )
    add("--seed", type=seed, metavar="N", help="default: the run's")
    add_format_argument(parser)
    add_plot_argument(parser)


def run(args: Namespace) -> int:
    """Print the effect. Return 0, or 3 if the run has not converged."""
    check_plot(args)
    check_outputs(args, ["plot"], ("saved",))
    if any(len(words) < 2 for words in args.within):
        raise ValueError("--within takes a column, and then at least one value.")
    from bayesnet._utils.validation import check_number
    from bayesnet.posterior.schema import settings_of
    from bayesnet.queries.effects.api import effect
    from bayesnet.queries.effects.table import effect_table

    check_number("probability", args.probability, 0, 1)
    given = saved_options(args)
    categories = settings_of(given["idata"])["data"]["levels"]
    values = args.values or None
    if values and len(values) == len(args.source):
        pairs = zip(args.source, values, strict=True)
        values = [own if name in categories else list(map(_number, own)) for name, own in pairs]
    draws = effect(
        **given,
        source=args.source,
        target=args.target,
        values=values,
        measure=args.measure,
        level=args.level,
        within={name: own if len(own) > 1 else own[0] for name, *own in args.within},
        horizon=args.horizon,
        sustained=args.sustained,
        guard=not args.no_guard,
        rows=args.rows,
        seed=args.seed,
    )
    say(f"The numbers are the {draws.attrs['scale'].removeprefix('the ')}.")
    try:
        print_answer(effect_table(draws, args.probability), args.format)
    finally:  # a reader such as `head` may close the pipe
        write_plot(args.plot, lambda: _plot(draws, args.probability))
    return status_of(given["idata"])


def _number(word: str) -> Any:
    """What is no number is left for `effect` to refuse by name."""
    with suppress(ValueError):
        return float(word)
    return word


def _plot(draws: Any, probability: float) -> Any:
    from bayesnet.diagnostics.plots.effects import plot_effect

    return plot_effect(draws, probability)
