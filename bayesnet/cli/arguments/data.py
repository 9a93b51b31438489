"""The arguments that every command takes which reads data."""

import dataclasses
import runpy
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

from bayesnet._utils.option_names import flag
from bayesnet._utils.safe_files import reading

# Each is the name of a field of one or more scores.
_SCORE_OPTIONS = {
    "penalty_discount": "multiplies the penalty of the BIC scores",
    "ess": "equivalent sample size of bdeu",
    "risk_bound": "of zhang-shen",
    "m0": "of zhang-shen: the most parents that a variable is thought to have",
    "poisson_lambda": "of poisson: the expected number of parents",
    "effective_sample_size": "used in place of the number of rows",
    "singularity_lambda": "for collinear data: a ridge if positive, a pseudoinverse if negative",
}


def add_data_arguments(parser: ArgumentParser) -> None:
    """Add FILE and the options that say how to read and score it."""
    data = parser.add_argument_group("data")
    data.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="a table (CSV, TSV, Excel, Parquet), a Tetrad covariance file or a jkl score file",
    )
    data.add_argument("--example", action="store_true", help="use a small bundled table as FILE")
    for option, meaning in (
        ("--categorical", "columns to take as unordered categories"),
        ("--continuous", "columns to take as measurements"),
        ("--ordinal", "columns to take as ratings, in the order of their numbers or of --levels"),
        ("--count", "columns to take as counts"),
        ("--exclude", "columns to leave out"),
    ):
        data.add_argument(
            option, type=_names, action="extend", default=[], metavar="A,B", help=meaning
        )
    data.add_argument(
        "--levels",
        nargs=2,
        action="append",
        default=[],
        metavar=("COLUMN", "A,B"),
        help="all levels of a category, seen or not; may be repeated",
    )
    data.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    data.add_argument(
        "--interventions", metavar="COLUMN", help="names each row's targets, or says none"
    )
    data.add_argument("--weights", metavar="COLUMN", help="counts, or sampling weights")
    data.add_argument(
        "--weight-kind", choices=("counts", "sampling"), help="default: counts if they can be"
    )
    data.add_argument(
        "--lags",
        type=lags,
        metavar="N",
        help="allow edges from up to N steps before, or auto; 0 declares the rows independent",
    )
    data.add_argument("--time", metavar="COLUMN", help="orders the rows, and reveals gaps")
    data.add_argument(
        "--groups",
        type=_names,
        action="extend",
        metavar="A,B",
        help="subjects or sites, in which each variable has its own level",
    )
    data.add_argument(
        "--missing",
        choices=("impute", "drop", "error"),
        default="impute",
        help="what to do about missing values (default: impute)",
    )
    data.add_argument(
        "--transform",
        action=BooleanOptionalAction,
        help="transform skewed columns for a linear score (default: only for the PAG searches)",
    )
    data.add_argument("--knowledge", metavar="FILE", help="a Tetrad knowledge file")
    data.add_argument(
        "--edge-probability",
        nargs=3,
        action="append",
        default=[],
        metavar=("SOURCE", "TARGET", "P"),
        help="the prior probability of one edge; may be repeated",
    )
    _add_score_arguments(parser)
    parser.add_argument("--seed", type=seed, metavar="N", help="makes the result repeatable")


def _add_score_arguments(parser: ArgumentParser) -> None:
    score = parser.add_argument_group("score")
    score.add_argument(
        "--score",
        metavar="NAME",
        help="adaptive, bge, bic, zhang-shen, poisson, bdeu, discrete-bic, mixed-bic, or your own "
        "as FILE.py:FUNCTION (default: adaptive)",
    )
    for name, meaning in _SCORE_OPTIONS.items():
        score.add_argument(flag(name), type=float, metavar="X", help=meaning)


def seed(text: str) -> int:
    """Parse a seed. argparse names this function in its message about a bad one."""
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def lags(text: str) -> int | str:
    """Parse a number of lags. argparse names this function in its message about a bad one."""
    return text if text == "auto" else int(text)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def data_source(args: Namespace) -> Any:
    """What to pass as `data`: the path, or the table if only a part of the file is wanted."""
    if args.example == (args.file is not None):
        raise ValueError("Give either a data FILE or --example.")
    from bayesnet.data.covariance import Covariance
    from bayesnet.data.example import EXAMPLE_PATH
    from bayesnet.data.names import require_columns
    from bayesnet.data.readers.read import read_data

    path = str(EXAMPLE_PATH) if args.example else args.file
    if not args.exclude and args.sheet is None:
        return path
    data = read_data(path, sheet=args.sheet)
    names = list(data.names if isinstance(data, Covariance) else data.columns)
    require_columns(args.exclude, names, "--exclude")
    if isinstance(data, Covariance):
        return data.select([name for name in names if name not in args.exclude])
    return data.drop(columns=args.exclude)


def data_options(args: Namespace) -> dict[str, Any]:
    """The keyword arguments for `bayesnet.sample` that these options stand for."""
    types: dict[str, Any] = dict.fromkeys(args.categorical, True)
    types |= {name: _names(levels) for name, levels in args.levels}
    if both := sorted(types.keys() & set(args.continuous)):
        option = "--categorical" if both[0] in args.categorical else "--levels"
        raise ValueError(f"{both[0]!r} is under both {option} and --continuous.")
    types |= dict.fromkeys(args.continuous, False)
    kinds = dict.fromkeys(args.ordinal, "ordinal") | dict.fromkeys(args.count, "count")
    for name in kinds:
        if [*args.categorical, *args.continuous, *args.ordinal, *args.count].count(name) > 1:
            raise ValueError(f"{name!r} is given more than one kind.")
    return {
        "score": _score(args),
        "types": kinds or None,
        "categorical": types or None,
        "interventions": args.interventions,
        "weights": args.weights,
        "weight_kind": args.weight_kind,
        "lags": args.lags,
        "time": args.time,
        "groups": args.groups,
        "missing": args.missing,
        "transform": args.transform,
        "knowledge": _knowledge(args),
        "seed": args.seed,
    }


def _knowledge(args: Namespace) -> Any:
    if not args.edge_probability and not (args.knowledge and args.exclude):
        return args.knowledge
    from bayesnet.graphs.knowledge import as_knowledge

    try:
        soft = {(source, target): float(text) for source, target, text in args.edge_probability}
    except ValueError as error:
        raise ValueError(f"--edge-probability must end in a number: {error}.") from None
    return as_knowledge(args.knowledge).without(args.exclude).with_probabilities(soft)


def _named_score(text: str) -> Any:
    """A score's name as it is, or the function that FILE.py:FUNCTION stands for."""
    path, _, name = text.rpartition(":")
    if not path.endswith(".py"):
        return text
    with reading(path, Exception) as file:
        function = runpy.run_path(str(file)).get(name)
    if not callable(function):
        raise ValueError(f"--score: {path} has no function {name!r}.")
    return function


def _score(args: Namespace) -> Any:
    from bayesnet.scores.registry import SCORES, as_score

    given = {name: value for name in _SCORE_OPTIONS if (value := getattr(args, name)) is not None}
    score: Any = None if args.score is None else as_score(_named_score(args.score))
    for option in given:
        takers = [name for name, kind in SCORES.items() if hasattr(kind, option)]
        if score is None or score.name not in takers:
            raise ValueError(f"{flag(option)} needs --score {' or '.join(takers)}.")
    return dataclasses.replace(score, **given) if given else score
