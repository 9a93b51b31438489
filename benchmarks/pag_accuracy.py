"""The accuracy of the searches: against Tetrad's results, simulated truth and an oracle."""

import argparse
import json
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import bayesnet as bn
from bayesnet.search.bfci.orient import Orienter
from tests.support.graph_cases import hidden_nodes, random_dag, shd

Case = tuple[pd.DataFrame, bn.MixedGraph]

# By the name under which Tetrad's result is recorded.
VARIANTS: dict[str, dict[str, Any]] = {
    "lv_heuristic": {"lv_heuristic_only": True},
    "bossfci_7610": {"do_legality_gating": False, "use_possible_dsep": False},
    "bfci_gated": {},
    "bfci_score_check": {"use_score_check": True},
}


def measure(cases: list[Case], options: dict[str, Any], retest: bool) -> str:
    """With `retest`, the tests decide every discriminating path afresh, as in Tetrad."""
    distances, outcomes, removed = [], Counter[str](), 0
    with (
        mock.patch.object(Orienter, "settled_by_start", return_value=None)
        if retest
        else nullcontext()
    ):
        for data, truth in cases:
            pag = bn.bfci(data, bn.BIC(2), progress=False, **options)
            assert bn.is_legal_pag(pag)
            distances.append(shd(pag, truth))
            outcomes.update(removal.outcome for removal in pag.removals)
            removed += len(pag.start.edge_list()) - len(pag.edge_list())
    illegal = outcomes["illegal"] / max(outcomes.total(), 1)
    return f"SHD {np.mean(distances):5.1f}, {removed:4} edges removed, {illegal:4.0%} illegal"


def report(title: str, cases: list[Case], recorded: list[dict[str, Any]]) -> None:
    print(f"{title} ({len(cases)} data sets)")
    for variant, options in VARIANTS.items():
        line = f"  {variant:17} {measure(cases, options, retest=False)}"
        if variant.startswith("bfci"):
            line += f" | retesting: {measure(cases, options, retest=True)}"
        if theirs := [each[variant]["metrics"]["shd"] for each in recorded if variant in each]:
            line += f" | Tetrad: SHD {np.mean(theirs):.1f}"
        print(line, flush=True)


def simulated(size: int, latents: int, rows: int, count: int) -> Iterator[Case]:
    for seed in range(1000, 1000 + count):
        data, dag = bn.simulate(size, rows, mean_degree=4, latents=latents, seed=seed)
        yield data, bn.dag_to_pag(dag, [node for node in dag if node not in data])


def oracle_check(count: int) -> bool:
    """On 6 to 18 nodes of mean degree 2 to 5, up to 4 latent; every third graph has selection."""
    rng, right = np.random.default_rng(0), Counter[str]()
    for case in range(count):
        hidden: tuple[list[str], list[str]] = [], []
        while not hidden[0]:
            dag = random_dag(rng, rng.integers(6, 19), rng.uniform(2, 5))
            hidden = hidden_nodes(rng, dag, rng.integers(1, 5), int(case % 3 == 0))
        oracle, truth = bn.SeparationOracle(dag, *hidden), bn.dag_to_pag(dag, *hidden)
        right["PC"] += bn.pc(bn.SeparationOracle(dag), progress=False) == bn.cpdag(dag)
        right["Bfci"] += bn.bfci(oracle, progress=False) == truth
        right["ungated"] += bn.bfci(oracle, progress=False, do_legality_gating=False) == truth
    print(f"Exactly right under an oracle, of {count} graphs: {dict(right)}")
    return set(right.values()) == {count}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds reference/")
    parser.add_argument("--graphs", type=int, default=500, help="for the oracle check")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "The score check could not")
    for name in ("tetrad_bfci", "tetrad_bfci_small"):
        stored = json.loads((args.shared / f"reference/{name}.json").read_text())["cases"]
        cases = [
            (
                pd.read_csv(args.shared / "reference" / case["data"]),
                bn.MixedGraph.from_edge_strings(case["true_pag"], case["nodes"]),
            )
            for case in stored
        ]
        report(name, cases, [case["results"] for case in stored])
    for size, latents, rows, count in ((20, 4, 1000, 50), (50, 5, 5000, 20)):
        title = f"{size} variables, {latents} latent, {rows} rows"
        report(title, list(simulated(size, latents, rows, count)), [])
    return 0 if oracle_check(args.graphs) else 1


if __name__ == "__main__":
    raise SystemExit(main())
