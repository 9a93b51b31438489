"""Set the posterior beside the single graphs of Bfci, BOSS and PC, and beside a true graph."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

from bayesnet._utils.option_names import flag
from bayesnet._utils.terminal import printable
from bayesnet._utils.validation import check_probability
from bayesnet.cli.arguments.data import add_data_arguments, data_options, data_source
from bayesnet.cli.arguments.sampler import add_sampler_arguments, prior_options, sampler_options
from bayesnet.cli.figures import add_plot_argument, check_plot, write_plot
from bayesnet.cli.outputs import check_outputs, check_run_output
from bayesnet.cli.statuses import UNFINISHED

_SEARCHES = ("bfci", "bfci-score-check", "boss", "pc")
# The data options that a saved run holds.
_STORED = (
    "lags",
    "time",
    "groups",
    "weight_kind",
    "score",
    "categorical",
    "ordinal",
    "count",
    "continuous",
    "levels",
    "transform",
    "knowledge",
    "edge_probability",
)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `bayesnet compare`."""
    add_data_arguments(parser)
    group = parser.add_argument_group("comparison")
    group.add_argument(
        "--search",
        type=lambda text: [name.strip().lower() for name in text.split(",")],
        action="extend",
        metavar="A,B",
        help=f"any of {', '.join(_SEARCHES)} (default: all that suit the data, unless "
        "--estimate is given)",
    )
    group.add_argument("--alpha", type=float, help="the level of their tests (default: 0.01)")
    group.add_argument(
        "--estimate", action="append", default=[], metavar="GRAPH", help="a graph found elsewhere"
    )
    group.add_argument("--truth", metavar="GRAPH", help="nodes that the data lack are latent")
    group.add_argument(
        "--run", dest="saved", metavar="RUN.nc", help="use this run of FILE, and do not sample"
    )
    add_sampler_arguments(parser)
    output = parser.add_argument_group("output")
    output.add_argument(
        "-o", "--output", metavar="RUN.nc", help="save the run with the comparison, for a report"
    )
    add_plot_argument(output)
    output.add_argument("--format", choices=("table", "csv"), default="table")
    output.add_argument(
        "--threshold",
        type=float,
        default=0.5,
        metavar="P",
        help="the posterior doubts an adjacency below this probability (default: 0.5)",
    )


def run(args: Namespace) -> int:
    """Search, sample and print. Return 0, or 3 if the run has not converged."""
    _check(args)
    from bayesnet.diagnostics.comparison.api import check_graphs, compare
    from bayesnet.diagnostics.verdict import check
    from bayesnet.graphs.formats.dispatch import read_graph
    from bayesnet.posterior.draws import verdict_shown
    from bayesnet.posterior.schema import names_of

    given = {path: read_graph(path) for path in args.estimate}
    truth = None if args.truth is None else read_graph(args.truth)
    idata, dataset, options = _fresh(args) if args.saved is None else _saved(args)
    # Whatever can fail does so before the sampler has spent its time.
    check_graphs(names_of(idata) if dataset is None else dataset.names, given, truth)
    found, notes = ({}, []) if given and not args.search else _search(dataset, options, args)
    with verdict_shown():
        if idata is None:
            from bayesnet.samplers.api import sample

            idata = sample(dataset, **(options | sampler_options(args)))
            if args.confounders:
                options |= sampler_options(args) | {"confounders": False}
                found = {"DAG posterior": sample(dataset, **options)} | found
        comparison = compare(idata, found | given, truth, threshold=args.threshold)
    comparison, verdict = replace(comparison, notes=(*notes, *comparison.notes)), check(idata)
    try:
        _print(comparison, str(verdict), args.format)
    finally:  # a reader such as `head` may close the pipe
        _write(idata, comparison, args)
    return 0 if verdict.converged else UNFINISHED


def _check(args: Namespace) -> None:
    check_probability("threshold", args.threshold)
    for name in (name for name in args.search or () if name not in _SEARCHES):
        raise ValueError(f"--search takes {', '.join(_SEARCHES)}, not {name!r}.")
    check_plot(args)
    check_outputs(args, ["output", "plot"], inputs=("truth", "estimate"))
    check_run_output(args.output, source=args.saved)


def _fresh(args: Namespace) -> tuple[Any, Any, dict[str, Any]]:
    """No run yet, the data as every method is to see them, and the options that all share."""
    from bayesnet.scores.registry import load_data

    reading = data_options(args)
    options = {name: reading.pop(name) for name in ("knowledge", "seed")}
    if args.lags:
        raise ValueError("Graphs with --lags cannot be compared. Use `bayesnet sample`.")
    dataset, score = load_data(data_source(args), **reading)
    options |= prior_options(args) | {"score": score}
    return None, dataset, options | {"prior": options["prior"] or score.default_prior}


def _saved(args: Namespace) -> tuple[Any, Any, dict[str, Any]]:
    """The same from a saved run. Graphs from files need no data."""
    from bayesnet.graphs.knowledge import Knowledge
    from bayesnet.posterior.schema import settings_of
    from bayesnet.posterior.storage import load
    from bayesnet.queries.run_data import run_dataset
    from bayesnet.scores.priors import prior_from_description
    from bayesnet.scores.registry import score_from_description

    fixed = [name for name in sampler_options(args) if name not in ("progress", "cores")]
    data_options(args)  # refuses a score's options without the score
    for name in fixed + [name for name in _STORED if getattr(args, name) not in (None, [])]:
        raise ValueError(f"{flag(name)} has no effect with --run, which has its own settings.")
    idata = load(args.saved)
    if args.estimate and not args.search:
        return idata, None, {}
    settings = settings_of(idata)
    options = {
        "score": score_from_description(settings["score"]),
        "prior": prior_from_description(settings["prior"]),
        "knowledge": Knowledge.from_description(settings["knowledge"]),
        "seed": settings["seed"] if args.seed is None else args.seed,
        "max_parents": settings["max_parents"],
    }
    return idata, run_dataset(idata, data_source(args), args.interventions, args.weights), options


def _search(dataset: Any, options: dict[str, Any], args: Namespace) -> tuple[dict, list[str]]:
    """The graph of each search, and notes on what they could not do."""
    from bayesnet.scores.registry import choose_score
    from bayesnet.search.bfci.api import bfci, bfci_score_check
    from bayesnet.search.boss.api import boss
    from bayesnet.search.imputation.imputer import impute
    from bayesnet.search.pc import pc

    names, notes = args.search or list(_SEARCHES), []
    if not args.search and dataset.intervened is not None:
        names, notes = ["boss"], ["Bfci and PC are left out: they cannot use interventions."]
    elif not args.search and dataset.values is None and dataset.covariance is None:
        names, notes = ["boss"], ["Bfci and PC are left out: they cannot use a table of scores."]
    elif not args.search and not dataset.varying().continuous.all():
        names.remove("bfci-score-check")
        notes.append("BfciScoreCheck is left out: its check needs measurements.")
    whole = dataset
    if dataset.incomplete and set(names) != {"boss"}:
        score = choose_score(options.get("score"), dataset)
        whole = impute(dataset, score, 1, options["seed"] or 0)[0]
        notes.append(
            "Bfci and PC need complete rows. They saw one imputation, and took it for real data."
        )
    tests: dict[str, Any] = {"progress": False}
    if args.alpha is not None:
        tests["alpha"] = args.alpha
    searches = {
        "bfci": ("Bfci", lambda: bfci(whole, **options, **tests)),
        "bfci-score-check": ("BfciScoreCheck", lambda: bfci_score_check(whole, **options, **tests)),
        "boss": ("BOSS", lambda: boss(dataset, **options, cores=args.cores)),
        "pc": ("PC", lambda: pc(whole, knowledge=options["knowledge"], **tests)),
    }
    found = {}
    for label, search in (searches[name] for name in dict.fromkeys(names)):
        if not args.quiet:
            print(f"Searching with {label}.", file=sys.stderr)
        found[label] = search()
        if (reason := getattr(found[label], "stop_reason", "finished")) == "interrupted":
            raise KeyboardInterrupt
        if reason != "finished":
            notes.append(f"{label} ran out of time, so its graph is not the final one.")
    return found, notes


def _print(comparison: Any, verdict: str, form: str) -> None:
    from bayesnet.cli.printing import as_csv
    from bayesnet.diagnostics.comparison.text import as_text

    if form == "csv":
        sys.stdout.write(as_csv(_for_spreadsheet(comparison.table), comparison.converged))
        text, stream = "\n".join([*comparison.notes, verdict]), sys.stderr
    else:
        text, stream = f"{as_text(comparison, most=None)}\n\n{verdict}", sys.stdout
    print(*map(printable, text.split("\n")), sep="\n", file=stream)


def _for_spreadsheet(table: Any) -> Any:
    """The names first, and those of estimates kept from being read as formulas."""
    from bayesnet._utils.spreadsheets import as_text

    table = table.assign(estimate=table["estimate"].map(as_text))
    return table[list(dict.fromkeys(["source", "target", *table]))]


def _write(idata: Any, comparison: Any, args: Namespace) -> None:
    from bayesnet.diagnostics.comparison.api import with_comparison
    from bayesnet.posterior.storage import save

    if args.output is not None:
        save(with_comparison(idata, comparison), args.output)
    write_plot(args.plot, comparison.plot)
