"""Write data drawn from a random network, and the network."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from bayesnet._utils.safe_files import replacing
from bayesnet.cli.arguments.data import seed
from bayesnet.cli.outputs import check_outputs

if TYPE_CHECKING:
    import pandas as pd

_SEPARATORS = {"": ",", ".csv": ",", ".tsv": "\t", ".txt": "\t"}


def add_arguments(parser: ArgumentParser) -> None:
    """Add the options of `bayesnet simulate`."""
    add = parser.add_argument
    add("--variables", type=int, default=10, metavar="P", help="default: 10")
    add("--rows", type=int, default=1000, metavar="N", help="default: 1000")
    add("--kind", choices=("gaussian", "discrete"), default="gaussian", help="default: gaussian")
    add("--mean-degree", type=float, default=2.0, metavar="D", help="neighbours a node; default: 2")
    add("--levels", type=int, default=3, metavar="K", help="of a discrete variable; default: 3")
    add("--latents", type=int, default=0, metavar="L", help="hidden common causes; default: 0")
    add("--seed", type=seed, metavar="N", help="makes the result repeatable")
    add("-o", "--output", type=Path, metavar="FILE", help=".csv, .tsv, .txt or .parquet")
    add(
        "--graph",
        type=Path,
        metavar="FILE",
        help="for the true graph; the extension sets the format",
    )


def run(args: Namespace) -> int:
    """Simulate, and write the data to a file or to standard output."""
    from bayesnet.data.simulation import simulate

    if args.output and args.output.suffix.lower() not in (*_SEPARATORS, ".parquet"):
        raise ValueError(f"--output must end in .csv, .tsv, .txt or .parquet: {args.output}")
    check_outputs(args, ["output", "graph"])
    data, truth = simulate(
        args.variables,
        args.rows,
        kind=args.kind,
        mean_degree=args.mean_degree,
        levels=args.levels,
        latents=args.latents,
        seed=args.seed,
    )
    if args.graph:
        from bayesnet.graphs.formats.dispatch import write_graph

        write_graph(truth, args.graph)
    if args.output is None:
        _write_table(data, sys.stdout.buffer, "")
    else:
        with replacing(args.output) as partial, partial.open("wb") as file:
            _write_table(data, file, args.output.suffix.lower())
    return 0


def _write_table(data: "pd.DataFrame", file: BinaryIO, suffix: str) -> None:
    """Arrow formats numbers ten times as fast as pandas."""
    from pyarrow import Table, csv

    if suffix == ".parquet":
        data.to_parquet(file)
        return
    separator = _SEPARATORS[suffix]
    file.write(f"{separator.join(data.columns)}\n".encode())
    options = csv.WriteOptions(include_header=False, delimiter=separator)
    csv.write_csv(Table.from_pandas(data), file, options)
