"""The posterior over MAGs: its accuracy, its convergence, its moves, and a real device."""

import argparse
import time
import warnings
from collections.abc import Iterator
from itertools import count, islice, product
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

import bayesnet as bn
from bayesnet._utils.arrays import Floats
from bayesnet.graphs.mixed_graph import edge_symbol
from bayesnet.posterior.features.pags import PAG_EDGES
from bayesnet.posterior.schema import log_score_of
from tests.support.mag_exactness import MOVES, move_test

QUIET: dict[str, Any] = {"progress": False, "cores": 1}
SURE, DEGREE = 0.9, 2.5
SEARCHES: dict[str, Any] = {"Bfci": bn.bfci, "BfciScoreCheck": bn.bfci_score_check}


def simulated(size: int, latents: int, rows: int, seed: int) -> tuple[pd.DataFrame, nx.DiGraph]:
    rng = np.random.default_rng([size, latents, rows, seed])
    return bn.simulate(size, rows, mean_degree=DEGREE, latents=latents, seed=rng)


def resamples(data: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Bootstrap samples, less those with too few distinct rows for a covariance of full rank."""
    for seed in count():
        copy = data.sample(frac=1, replace=True, random_state=seed)
        if copy.index.nunique() > data.shape[1] + 3:
            yield copy.reset_index(drop=True)


def judged(adjacency: Floats, causes: Floats, dag: nx.DiGraph, names: list[str]) -> dict[str, Any]:
    """The Brier sum over pairs, and the sure claims that one variable causes another."""
    mag = bn.dag_to_mag(dag, [node for node in dag if node not in names]).reordered(names)
    true = nx.to_numpy_array(nx.transitive_closure(dag), names, weight=None) > 0
    brier = np.triu((adjacency - (mag.marks > 0)) ** 2).sum()
    return {"brier": brier, "sure": (causes > SURE).sum(), "false": (causes[~true] > SURE).sum()}


def of_result(result: Any) -> tuple[Floats, Floats]:
    return bn.adjacency_probabilities(result).values, bn.path_probabilities(result).values


def of_pag(pag: bn.MixedGraph) -> tuple[Floats, Floats]:
    paths = nx.transitive_closure(nx.DiGraph(pag.directed))
    return 1.0 * (pag.marks > 0), nx.to_numpy_array(paths, weight=None)


def forecast_marks(result: Any, dag: nx.DiGraph, names: list[str]) -> Iterator[tuple[Any, ...]]:
    """Each kind of PAG edge on each pair: its probability, and whether it is the true one."""
    truth = bn.dag_to_pag(dag, [node for node in dag if node not in names])
    for row in bn.pag_table(result).to_dict("records"):
        a, b = truth.indices([row["source"], row["target"]])
        true = truth.marks[a, b] and edge_symbol(truth.marks, a, b)
        for edge in PAG_EDGES:
            yield {"<--": "-->", "<-o": "o->"}.get(edge, edge), row[edge], edge == true


def accuracy(args: argparse.Namespace) -> None:
    rows_out, marks = [], []
    budget = QUIET | {"score": args.score, "sweeps": args.sweeps, "chains": 2, "seed": 1}
    for (size, sets), share, rows in product(args.sets, (0, 0.1, 0.2), (100, 1000, 5000)):
        for seed in range(sets):
            data, dag = simulated(size, round(share * size), rows, seed)
            mags, names = bn.sample(data, confounders=True, **budget), list(data)
            found = {"MAGs": of_result(mags), "DAGs": of_result(bn.sample(data, **budget))}
            for name, search in SEARCHES.items():
                found[name] = of_pag(search(data, progress=False))
                copies = islice(resamples(data), args.resamples)
                pags = [of_pag(search(copy, progress=False)) for copy in copies]
                found[f"{name}, bootstrap"] = tuple(np.mean(pags, axis=0))
            case = {
                "size": size,
                "share": share,
                "rows": rows,
                "needed": bn.hidden_cause_probability(mags),
            }
            rows_out += [case | {"method": k} | judged(*x, dag, names) for k, x in found.items()]
            marks += forecast_marks(mags, dag, names)
    summarise(pd.DataFrame(rows_out))
    table = pd.DataFrame(marks, columns=["edge", "probability", "true"])
    bins = pd.cut(table["probability"], [0.05, 0.3, 0.5, 0.7, 0.9, 1])
    columns = {"mean": ("probability", "mean"), "true": ("true", "mean"), "n": ("true", "size")}
    print(table.groupby(["edge", bins], observed=True).agg(**columns).round(2))


def summarise(table: pd.DataFrame) -> None:
    """Mean Brier sums, and their geometric means over cells of two widths."""
    for level in ("size", "share", "rows"):
        print(table.pivot_table("brier", level, "method").round(2).to_string())
    for keys in (["size", "rows"], ["size", "share", "rows"]):
        cells = table.pivot_table("brier", keys, "method")
        logs = np.log(cells.clip(lower=0.01))  # in a small cell a search can be exactly right
        print(f"Over {keys}", np.exp(logs.mean()).round(2).to_string(), sep="\n")
        print("Cells that are exactly right:", (cells == 0).sum().to_dict())
    print(table.pivot_table("brier", ["size", "rows"], "method").round(2).to_string())
    for by in (["method"], ["method", "share"]):
        claims = table.groupby(by)[["sure", "false"]].sum()
        print(claims.assign(rate=(claims["false"] / claims["sure"]).round(3)))
    print(table.pivot_table("needed", ["share", "size"], "rows").round(2))


def gap(first: Any, second: Any) -> float:
    features = bn.edge_probabilities, bn.confounding_probabilities, bn.adjacency_probabilities
    return max(float(abs(feature(first) - feature(second)).max()) for feature in features)


def convergence(args: argparse.Namespace) -> None:
    """Default runs under BGe: their CPU time, their gaps, and a run ten times as long as any."""
    options = QUIET | {"score": "bge", "confounders": True}
    bn.sample(simulated(6, 1, 100, 0)[0], **options)  # loads the kernels
    for size, sets in args.sets:
        found = []
        for number in range(sets):
            data = simulated(size, size // 5, (1000, 5000, 100)[number % 3], number)[0]
            found += [{"set": number} | row for row in _seeds(data, args, options)]
        print(f"{size} variables", pd.DataFrame(found).round(3).to_string(), sep="\n", flush=True)


def _seeds(data: pd.DataFrame, args: argparse.Namespace, options: Any) -> list[dict[str, Any]]:
    runs, rows = [], []
    for seed in range(1, args.seeds + 1):
        began = time.process_time()
        runs.append(bn.sample(data, seed=seed, **options))
        seconds, settings = time.process_time() - began, bn.settings_of(runs[-1])
        row = {"seconds": seconds, "sweeps": settings["total_sweeps"]}
        row |= {"converged": settings["converged"], "limits": bool(settings.get("limits"))}
        rows.append(row | {"to_last_seed": gap(*runs[-2:]) if seed > 1 else np.nan})
    if not args.long:
        return rows
    sweeps = 10 * max(row["sweeps"] for row in rows)
    longer = bn.sample(data, seed=0, sweeps=sweeps, time_limit=None, **options)
    return [row | {"to_longer": gap(run, longer)} for row, run in zip(rows, runs, strict=True)]


def moves(args: argparse.Namespace) -> None:
    for size, move in product((4, 5), MOVES):
        p_value, moved = move_test(move, size, args.graphs, seed=0)
        print(f"{size} variables, {move}: p = {p_value:.3f}; {moved:.0%} of the graphs moved")


def false_gains(args: argparse.Namespace) -> None:
    """On data from a DAG, how far the best MAG drawn is above the best DAG drawn."""
    scores = {"gaussian": ("bge", "bic"), "discrete": ("discrete-bic",), "mixed": ("adaptive",)}
    for kind, rows in product(scores, (30, 300, 3000, 100_000)):
        for score in scores[kind]:
            gains = []
            for seed in range(3):
                data = bn.simulate(9, rows, kind=kind, mean_degree=3, levels=2, seed=seed)[0]
                mags = bn.sample(data, score, confounders=True, sweeps=300, seed=1, **QUIET)
                same = bn.Adaptive(linear=True) if score == "adaptive" else score
                dags = bn.sample(data, same, method="exact", seed=1, **QUIET)
                gains.append(log_score_of(mags).max() - log_score_of(dags).max())
            print(f"{score}, {rows} rows: {np.round(gains, 1)} nats", flush=True)


def tunnel(args: argparse.Namespace) -> None:
    """The light tunnel of Gamella, Peters and Bühlmann (2025), whole and with `red` hidden."""
    whole = pd.read_csv(args.studies / "light_tunnel.csv")[: args.rows]
    dag = nx.DiGraph(pd.read_csv(args.studies / "light_tunnel.truth.csv").values[:, :2].tolist())
    dag.add_nodes_from(whole)
    options = QUIET | {"seed": 1, "time_limit": args.seconds}
    for title, data in {"whole": whole, "without red": whole.drop(columns="red")}.items():
        runs = {
            "MAGs": bn.sample(data, confounders=True, **options),
            "DAGs": bn.sample(data, **options),
        }
        for name, run in runs.items():
            settings = bn.settings_of(run)
            print(title, name, judged(*of_result(run), dag, list(data)), settings["stop_reason"])
            print(*settings.get("limits", ()))
        pag = bn.bfci_score_check(data.astype(float), progress=False)
        print(title, "BfciScoreCheck", judged(*of_pag(pag), dag, list(data)))
        print(
            f"A hidden cause is needed: {bn.hidden_cause_probability(runs['MAGs']):.2f}", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = (accuracy, convergence, moves, false_gains, tunnel)
    checks = {check.__name__: check for check in parts}
    parser.add_argument("check", choices=checks)
    parser.add_argument(
        "--sets",
        type=lambda text: [tuple(map(int, part.split("x"))) for part in text.split(",")],
        default="15x3,30x2,60x1",
        help="numbers of variables, each with its number of data sets",
    )
    parser.add_argument("--score", help="for accuracy; by default the default")
    parser.add_argument("--sweeps", type=int, default=1000, help="for accuracy")
    parser.add_argument("--resamples", type=int, default=20, help="of each bootstrap")
    parser.add_argument("--seeds", type=int, default=5, help="for each data set, in convergence")
    parser.add_argument("--long", action="store_true", help="compare them with a long run")
    parser.add_argument("--graphs", type=int, default=100_000, help="for each test of a move")
    parser.add_argument("--studies", type=Path, help="the folder that holds light_tunnel.csv")
    parser.add_argument("--rows", type=int, default=10_000, help="of the light tunnel")
    parser.add_argument("--seconds", type=float, default=600, help="for each run on it")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    checks[args.check](args)


if __name__ == "__main__":
    main()
