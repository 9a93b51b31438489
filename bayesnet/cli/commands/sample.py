"""Sample the posterior over DAGs, and print the probability of each likely edge."""

import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any

from bayesnet._utils.terminal import printable
from bayesnet._utils.validation import check_probability
from bayesnet.cli.arguments.data import add_data_arguments, data_options, data_source
from bayesnet.cli.arguments.sampler import add_sampler_arguments, sampler_options
from bayesnet.cli.outputs import check_outputs, check_run_output
from bayesnet.cli.statuses import UNFINISHED


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `bayesnet sample`."""
    add_data_arguments(parser)
    add_sampler_arguments(parser)
    output = parser.add_argument_group("output")
    output.add_argument(
        "-o", "--output", metavar="RUN.nc", help="save the run here, each minute and at the end"
    )
    output.add_argument(
        "--checkpoint-every", type=float, default=60.0, metavar="SECONDS", help="default: 60"
    )
    output.add_argument("--keep-data", action="store_true", help="save the table with the run")
    output.add_argument("--resume", metavar="RUN.nc", help="continue a saved run on the same data")
    output.add_argument(
        "--format", choices=("table", "csv"), default="table", help="default: table"
    )
    output.add_argument(
        "--threshold",
        type=float,
        default=0.1,
        metavar="P",
        help="list pairs whose adjacency is at least this likely (default: 0.1)",
    )
    output.add_argument(
        "--blankets", action="store_true", help="list Markov-blanket relations in place of edges"
    )
    output.add_argument(
        "--no-model-check", action="store_true", help="do not test whether the model fits the data"
    )
    output.add_argument(
        "--graph",
        metavar="PATH",
        help="write the consensus graph (.txt for Tetrad, .dot, .graphml, .dagitty, .csv) "
        "or the best DAG (.bnlearn)",
    )
    output.add_argument(
        "--graph-format", metavar="NAME", help="such as benchpress (default: by the extension)"
    )


def run(args: Namespace) -> int:
    """Sample, print, and return 0, or 3 if the run has not converged."""
    _check_files(args)
    from bayesnet.diagnostics.verdict import check
    from bayesnet.posterior.draws import verdict_shown
    from bayesnet.samplers.run.recording import UnsavedWarning

    check_probability("threshold", args.threshold)
    with verdict_shown(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UnsavedWarning)
        idata, data = _sample(args)
        verdict, fit = check(idata), _check_model(idata, data, args)
        try:
            _print(idata, verdict, fit, args)
        finally:  # a reader such as `head` may close the pipe
            if args.graph is not None:
                _write_graph(idata, args.graph, args.graph_format)
    for warning in caught:
        if warning.category is UnsavedWarning:
            raise OSError(str(warning.message))
        warnings.warn(warning.message, stacklevel=1)
    return 0 if verdict.converged else UNFINISHED


def _sample(args: Namespace) -> tuple[Any, Any]:
    """The run, and its data."""
    from bayesnet.posterior.schema import names_of
    from bayesnet.posterior.storage import load
    from bayesnet.queries.run_data import opened
    from bayesnet.samplers.api import sample
    from bayesnet.scores.registry import load_data

    reading = data_options(args)
    options = {name: reading.pop(name) for name in ("knowledge", "seed")} | sampler_options(args)
    data = data_source(args)
    if args.resume is None and args.keep_data:
        names = tuple(map(str, getattr(opened(data), "columns", ())))
    elif args.resume is None:
        data, score = load_data(data, **reading)
        names, reading = data.names, {"score": score}
    else:  # `sample` reads the data as the saved run did
        names = names_of(load(args.resume))
    if args.graph is not None:
        from bayesnet.graphs.formats.dispatch import check_names, choose_format

        format = choose_format(args.graph, args.graph_format)
        if args.confounders and format in ("bnlearn", "benchpress"):
            raise ValueError(f"--confounders gives a PAG, which the format {format} cannot hold.")
        check_names(names, format)
    if args.resume is not None and args.output is None:
        print(f"{args.resume} stays as it is. Add -o to save the continued run.", file=sys.stderr)
    saving = {"checkpoint": args.output, "checkpoint_every": args.checkpoint_every}
    saving["keep_data"] = args.keep_data
    return sample(data, resume=args.resume, **reading, **options, **saving), data


def _check_model(idata: Any, data: Any, args: Namespace) -> str:
    """The second verdict, which is also saved with the run. It must never cost the results."""
    from bayesnet.diagnostics.attachments import MODEL_CHECK, attached
    from bayesnet.diagnostics.model_check.api import check_model
    from bayesnet.posterior.schema import settings_of
    from bayesnet.samplers.run.recording import save_run

    if args.no_model_check or settings_of(idata)["stop_reason"] in ("interrupted", "time_limit"):
        return "The model was not checked."
    try:
        found = check_model(idata, data, interventions=args.interventions, weights=args.weights)
    except (ValueError, KeyboardInterrupt) as error:
        return str(error) or "The model check was interrupted."
    if args.output is not None:
        save_run(attached(idata, MODEL_CHECK, found.describe()), args.output, last=True)
    return str(found)


def _write_graph(idata: Any, path: str, format: str | None) -> None:
    from bayesnet.graphs.formats.dispatch import choose_format, write_graph
    from bayesnet.posterior.summaries import best_dag, consensus

    if choose_format(path, format) == "bnlearn":
        print(
            f"A model string has no open directions, so {path} is the best DAG. "
            "Its arrows are arbitrary where the table says that nothing directs them.",
            file=sys.stderr,
        )
        write_graph(best_dag(idata), path, format)
    else:
        write_graph(consensus(idata), path, format)


def _check_files(args: Namespace) -> None:
    if args.graph_format is not None and args.graph is None:
        raise ValueError("--graph-format needs --graph.")
    check_outputs(args, ["output", "graph"])
    check_outputs(args, ["graph"], inputs=("resume",))
    check_run_output(args.output, source=args.resume)


def _print(idata: Any, verdict: Any, fit: str, args: Namespace) -> None:
    from bayesnet.cli import printing as tables
    from bayesnet.posterior.features.api import edge_table
    from bayesnet.posterior.schema import settings_of

    table = (tables.blanket_table if args.blankets else edge_table)(idata, args.threshold)
    lines = [_hidden_causes(idata), _method(settings_of(idata)), *f"{verdict}\n{fit}".split("\n")]
    footer = "\n".join(map(printable, lines))
    if args.format == "csv":
        sys.stdout.write(tables.as_csv(table, verdict.converged))
        print(footer, file=sys.stderr)
        return
    relation = "Markov-blanket relations" if args.blankets else "Edges"
    title = f"{relation} of probability {args.threshold:g} or more (Monte Carlo standard error)"
    mark = "" if verdict.converged else "NOT CONVERGED. "
    body = tables.as_lines(table) if len(table) else ["There are none."]
    print(mark + title, "", *body, "", footer, sep="\n")
    if mark and sys.stderr.isatty() and not sys.stdout.isatty():
        print("The run has not converged. The end of the output says why.", file=sys.stderr)


def _hidden_causes(idata: Any) -> str:
    from bayesnet.posterior.features.confounding import hidden_cause_probability
    from bayesnet.posterior.schema import settings_of

    if settings_of(idata).get("graph") != "mag":
        return "These directions assume no hidden common cause. To test that, add --confounders."
    chance = hidden_cause_probability(idata)
    return f"The data need a hidden common cause with probability {chance:.3f} ({chance.mcse:.3f})."


def _method(settings: Mapping[str, Any]) -> str:
    """What it takes to repeat the run, above all a seed that was drawn."""
    prior = settings["prior"]["name"] + " over orders" * settings["order_prior"]
    prior += f" with confounders {settings['confounders']:g}" if settings.get("confounders") else ""
    return (
        f"Score {settings['score']['name']}, prior {prior}, "
        f"parent limit {settings['max_parents']}, "
        f"method {settings['method']}, seed {settings['seed']}."
    )
