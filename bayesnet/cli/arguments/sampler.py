"""The arguments that set the prior and the sampler."""

from argparse import ArgumentParser, Namespace
from typing import Any

from bayesnet._utils.option_names import flag
from bayesnet.samplers.registry import method_names

# Passed on to `bayesnet.sample` if given, so that the defaults stand in one place.
_OPTIONS: dict[str, dict[str, Any]] = {
    "confounders": {
        "type": float,
        "nargs": "?",
        "const": True,
        "metavar": "RHO",
        "help": "allow for hidden common causes, with this prior weight (default: 0.5)",
    },
    "method": {"choices": method_names(), "help": "default: exact where quick, else order"},
    "order_prior": {"action": "store_true", "help": "Friedman and Koller's prior over orders"},
    "chains": {"type": int, "help": "default: 4"},
    "draws": {"type": int, "help": "kept from each chain (default: 1000)"},
    "precision": {"type": float, "help": "the largest standard error of an edge (default: 0.02)"},
    "sweeps": {"type": int, "help": "a fixed length, in place of the stopping rule"},
    "time_limit": {"type": float, "metavar": "SECONDS", "help": "default: 600"},
    "imputations": {
        "type": int,
        "help": "completed data sets, if values are missing (default: as --precision needs)",
    },
    "replicas": {"type": int, "help": "temperatures in each chain of the order method"},
    "candidates": {"type": int, "help": "parents tabulated for each node by the order method"},
    "moves": {
        "type": lambda text: text.split(","),
        "metavar": "A,B",
        "help": "of the structure method (default: edge,reversal,blanket)",
    },
    "cores": {"type": int, "help": "default: all that are available"},
}


def add_prior_arguments(parser: ArgumentParser) -> None:
    """Add the arguments that `prior_options` reads."""
    group = parser.add_argument_group("prior")
    either = group.add_mutually_exclusive_group()
    either.add_argument("--prior", metavar="NAME", help="fair (the default) or uniform")
    either.add_argument(
        "--edge-penalty", type=float, metavar="NATS", help="a prior that charges this for each edge"
    )
    group.add_argument(
        "--max-parents", type=int, metavar="N", help="default: as many as the data can support"
    )


def prior_options(args: Namespace) -> dict[str, Any]:
    """The keyword arguments `prior` and `max_parents`."""
    from bayesnet._utils.validation import check_number
    from bayesnet.scores.priors import EdgePenalty

    prior = args.prior
    if args.edge_penalty is not None:
        check_number("edge_penalty", args.edge_penalty)
        prior = EdgePenalty(args.edge_penalty)
    return {"prior": prior, "max_parents": args.max_parents}


def add_sampler_arguments(parser: ArgumentParser) -> None:
    """Add the arguments that `sampler_options` reads."""
    add_prior_arguments(parser)
    group = parser.add_argument_group("sampler")
    for name, settings in _OPTIONS.items():
        kind = settings.get("type")
        metavar: dict[str, Any] = {"metavar": "X" if kind is float else "N"} if kind else {}
        group.add_argument(flag(name), default=None, **(metavar | settings))
    group.add_argument("--quiet", action="store_true", help="show no progress")


def sampler_options(args: Namespace) -> dict[str, Any]:
    """The keyword arguments for `bayesnet.sample` that were given."""
    options = {name: getattr(args, name) for name in _OPTIONS} | prior_options(args)
    given = {name: value for name, value in options.items() if value is not None}
    return given | {"progress": not args.quiet}
