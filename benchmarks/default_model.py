"""How true the default model is: on simulated kinds of data, shuffled tables and known graphs."""

import argparse
import contextlib
import io
import runpy
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

import bayesnet as bn
from bayesnet.data.simulation import KINDS

SURE = 0.9
# A table and its true graph as a matrix, from its kind, variables, rows and seed.
Maker = Callable[[str, int, int, int], tuple[pd.DataFrame, np.ndarray]]


def quietly(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Call `function` without its notes and warnings."""
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
        return function(*arguments, **options)


def edges_of(table: pd.DataFrame, **options: Any) -> pd.DataFrame:
    """The edge probabilities of a run."""
    run = quietly(bn.sample, table, seed=1, progress=False, **options)
    return quietly(bn.edge_probabilities, run).to_pandas()


def errors(edges: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """The Brier sum over pairs, and counts of sure claims."""
    adjacency, joined = edges + edges.T, truth | truth.T
    return {
        "brier": ((adjacency - joined) ** 2).sum() / 2,
        "sure false": (adjacency[~joined] > SURE).sum() // 2,
        "sure directions": (edges[joined] > SURE).sum(),
        "reversed": (edges[truth.T] > SURE).sum(),
    }


def simulated(kind: str, variables: int, rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A `Maker` for the kinds of `bn.simulate`."""
    table, truth = bn.simulate(variables, rows, kind=kind, mean_degree=2.5, seed=seed)
    return table, nx.to_numpy_array(truth, list(table), weight=None) > 0


def by_kind(make: Maker, kinds: tuple[str, ...], args: argparse.Namespace) -> None:
    """Sums over six networks of 12 variables, under the default score and the textbook one."""
    for rows in args.rows:
        records = []
        for kind in kinds:
            for seed in range(6):
                table, truth = make(kind, 12, rows, seed)
                records.append({"kind": kind, **errors(edges_of(table).values, truth)})
                if args.textbook:
                    found = edges_of(table, score=_textbook(table), transform=True).values
                    records[-1]["textbook brier"] = errors(found, truth)["brier"]
        sums = pd.DataFrame(records).groupby("kind", sort=False).sum()
        print(f"{rows} rows", pd.concat([sums, sums.sum().to_frame("sum").T]).round(1), sep="\n")


def _textbook(table: pd.DataFrame) -> str:
    numbers = quietly(bn.MixedBIC().prepare, table).continuous
    return "bge" if numbers.all() else "mixed-bic" if numbers.any() else "bdeu"


def real_tables(shared: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    """Every table of rows among the real data."""
    for file in sorted([*shared.glob("data/real/*"), *shared.glob("data/studies/*")]):
        if not any(word in file.name for word in ("knowledge", "truth", ".cov.", "gsimmat")):
            yield file.name, bn.read_data(file)


def shuffles(args: argparse.Namespace) -> None:
    """Shuffle each column apart, so that every sure pair is false."""
    for name, table in real_tables(args.shared):
        if args.only and not any(word in name for word in args.only):
            continue
        sure, rng, began = 0, np.random.default_rng(0), time.perf_counter()
        for _ in range(args.repeats):
            apart = pd.DataFrame({x: rng.permutation(table[x].to_numpy()) for x in table})
            edges = edges_of(apart, precision=args.precision).values
            sure += np.count_nonzero(edges + edges.T > SURE) // 2
        pairs = args.repeats * len(edges) * (len(edges) - 1) // 2
        print(f"{name}: {sure} of {pairs} pairs, {time.perf_counter() - began:.0f} s", flush=True)


def known_graphs(args: argparse.Namespace) -> None:
    """The light tunnel and Sachs' cells, in part and whole."""
    folder = args.shared / "data/studies"
    for name, rows in (
        ("sachs", 853),
        ("sachs", 7466),
        ("light_tunnel", 1000),
        ("light_tunnel", 10_000),
    ):
        table = pd.read_csv(folder / f"{name}.csv")[:rows].drop(
            columns="condition", errors="ignore"
        )
        known = nx.DiGraph(pd.read_csv(folder / f"{name}.truth.csv").to_numpy().tolist())
        known.add_nodes_from(table)
        truth, began = nx.to_numpy_array(known, list(table)) > 0, time.process_time()
        edges = edges_of(table).values
        found = {key: round(float(value), 1) for key, value in errors(edges, truth).items()}
        right, claimed = (edges[truth] > 0.5).sum(), (edges > 0.5).sum()
        print(
            f"{name}, {rows} rows: {found}; {right} right of {claimed} directed edges, of "
            f"{truth.sum()} true; {time.process_time() - began:.0f} s of CPU",
            flush=True,
        )


def speed(args: argparse.Namespace, make: Maker) -> None:
    """Seconds to convergence on all cores, and of CPU, on data that nothing was tuned to."""
    sizes = (20, 1000), (50, 1000), (30, 20_000)
    cases = [(kind, *size, None) for kind in ("survey", "mixed") for size in sizes]
    cases += [("linear", p, 1000, score) for p in (20, 100) for score in (None, "bge")]
    for kind, variables, rows, score in cases:
        maker, times = simulated if kind == "mixed" else make, []
        edges_of(maker(kind, 14, 200, 0)[0], score=score)  # compiles
        for seed in range(1001, 1004):
            table = maker(kind, variables, rows, seed)[0]
            wall, cpu = time.perf_counter(), time.process_time()
            run = quietly(bn.sample, table, score, seed=1, progress=False, time_limit=90)
            times.append(f"{time.perf_counter() - wall:.1f} ({time.process_time() - cpu:.1f})")
            times[-1] += "" if bn.settings_of(run)["converged"] else " NOT CONVERGED"
        print(f"{kind}, {rows} x {variables}, {score or 'default'}: {', '.join(times)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["panel", "kinds", "shuffles", "graphs", "speed"])
    parser.add_argument("shared", type=Path, nargs="?", help="holds panel.py and data/")
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 2000])
    parser.add_argument("--textbook", action="store_true", help="also run BGe, BDeu or MixedBIC")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--precision", type=float, default=0.02)
    parser.add_argument("--only", nargs="+", help="parts of the names of the tables to shuffle")
    args = parser.parse_args()
    if args.check == "kinds":
        by_kind(simulated, KINDS, args)
    elif args.check in ("shuffles", "graphs"):
        (shuffles if args.check == "shuffles" else known_graphs)(args)
    else:
        panel = runpy.run_path(str(args.shared / "panel.py"))
        if args.check == "panel":
            by_kind(panel["make"], panel["KINDS"], args)
        else:
            speed(args, panel["make"])


if __name__ == "__main__":
    main()
