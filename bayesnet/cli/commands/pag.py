"""Search for one PAG, which allows for unmeasured confounders, and print its edges."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from bayesnet._utils.terminal import printable
from bayesnet.cli.arguments.data import add_data_arguments, data_options, data_source
from bayesnet.cli.outputs import check_outputs
from bayesnet.cli.statuses import UNFINISHED

# Each is passed on to `bayesnet.bfci` if given, so that the defaults stand in one place.
_NUMBERS = {
    "--alpha": ("alpha", float, "the level of the test (default: 0.01)"),
    "--depth": ("depth", int, "the largest conditioning set"),
    "--max-dsep-path": ("max_possible_dsep_path_length", int, "in edges"),
    "--max-discriminating-path": ("max_discriminating_path_length", int, "in edges"),
    "--score-check-discount": ("score_check_penalty_discount", float, "of its BIC (default: 1)"),
    "--starts": ("num_starts", int, "of BOSS (default: 1)"),
    "--max-parents": ("max_parents", int, "in BOSS's DAG"),
    "--threads": ("num_threads", int, "for BOSS's starts and the tests (default: 1)"),
    "--time-limit": (
        "time_limit",
        float,
        "seconds until the current PAG is printed (default: 600)",
    ),
}
_SWITCHES = {
    "--max-p": ("use_max_p", True, "take the strongest sepset, not the smallest"),
    "--no-possible-dsep": ("use_possible_dsep", False, "seek sepsets among neighbours only"),
    "--no-gating": ("do_legality_gating", False, "remove every separable edge, then repair"),
    "--incomplete-rules": ("complete_rule_set_used", False, "orient by R1 to R4 only"),
    "--exclude-selection-bias": ("exclude_selection_bias", True, "allow no undirected edge"),
    "--heuristic-only": ("lv_heuristic_only", True, "print the PAG of BOSS's DAG"),
    "--bes": ("boss_use_bes", True, "follow BOSS with backward equivalence search"),
    "--verbose": ("verbose", True, "print each proposed removal to standard error"),
    "--quiet": ("progress", False, "show no progress"),
}


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `bayesnet pag`."""
    add_data_arguments(parser)
    _add_search_arguments(parser)
    output = parser.add_argument_group("output")
    output.add_argument(
        "--format",
        choices=("edges", "tetrad", "dot", "graphml", "dagitty", "csv", "amat.pag"),
        default="edges",
        help="of standard output (default: one edge a line)",
    )
    output.add_argument(
        "-o",
        "--output",
        metavar="PATH",
        help="also write the PAG: .txt, .dot, .graphml, .dagitty, .csv or .pag",
    )


def _add_search_arguments(parser: ArgumentParser) -> None:
    """Add the arguments that `_search_options` reads."""
    group = parser.add_argument_group("search")
    group.add_argument(
        "--search",
        choices=("bfci-score-check", "bfci"),
        help="default: bfci-score-check for continuous data, otherwise bfci",
    )
    group.add_argument(
        "--test",
        choices=("fisher-z", "g-squared", "poisson-bic", "score"),
        help="default: chosen by the types of the columns",
    )
    for flag, (name, kind, meaning) in _NUMBERS.items():
        group.add_argument(
            flag, dest=name, type=kind, metavar="N" if kind is int else "X", help=meaning
        )
    for flag, (name, value, meaning) in _SWITCHES.items():
        group.add_argument(flag, dest=name, action="store_const", const=value, help=meaning)


def _search_options(args: Namespace) -> dict[str, Any]:
    """The keyword arguments for `bayesnet.bfci` that were given."""
    names = ["test", *(entry[0] for entry in (_NUMBERS | _SWITCHES).values())]
    options = {name: value for name in names if (value := getattr(args, name)) is not None}
    return options | {"parallelized": options.get("num_threads", 1) > 1}


def run(args: Namespace) -> int:
    """Search, print, and return 0, or 3 if the search was stopped early."""
    from bayesnet.data.rows.options import ROW_OPTIONS
    from bayesnet.graphs.formats.dispatch import graph_text, write_graph
    from bayesnet.search.bfci.api import bfci
    from bayesnet.search.inputs import read_for_search

    check_outputs(args, ["output"])
    options = data_options(args) | _search_options(args)
    if options.pop("interventions") is not None:
        raise ValueError("The PAG searches need observational data: they take no --interventions.")
    keys = "types", "categorical", "weights", "missing", "transform", *ROW_OPTIONS
    reading = {key: options.pop(key) for key in keys}
    dataset, _ = read_for_search(data_source(args), options["score"], args.test, **reading)
    _check_formats(args, dataset.names)
    continuous = bool(dataset.varying().continuous.all())
    checked = continuous if args.search is None else args.search == "bfci-score-check"
    pag = bfci(dataset, use_score_check=checked, **options)
    if args.output is not None:
        write_graph(pag, args.output)
    edges = [f"{printable(edge)}\n" for edge in pag.edge_strings()]
    sys.stdout.write("".join(edges) if args.format == "edges" else graph_text(pag, args.format))
    if args.progress is None:
        name = "BfciScoreCheck" if checked and args.do_legality_gating is None else "Bfci"
        start = len(pag.start.edge_list())
        print(f"{name} kept {len(edges)} of the {start} edges that BOSS found.", file=sys.stderr)
    return 0 if pag.stop_reason == "finished" else UNFINISHED


def _check_formats(args: Namespace, names: Sequence[str]) -> None:
    """Refuse now what could not be written after the search."""
    from bayesnet.graphs.formats.dispatch import check_names, choose_format

    if args.format != "edges":
        check_names(names, args.format)
    if args.output is None:
        return
    if choose_format(args.output) == "bnlearn":
        raise ValueError("A bnlearn model string cannot hold a PAG.")
    check_names(names, choose_format(args.output))
