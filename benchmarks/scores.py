"""CPU time of fitting each score, of single families and of tables of subsets."""

import argparse
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bayesnet as bn
from bayesnet.data.dataset import Dataset
from bayesnet.scores.base import Score
from bayesnet.scores.engine.subsets import weigh_families
from bayesnet.scores.target import Target, build_target
from benchmarks.timing import timed


def seconds(job: Callable[[], Any]) -> float:
    return timed(job)[1]


def fresh(score: Score, dataset: Dataset, max_parents: int | None = None) -> Target:
    return build_target(score.fit(dataset), max_parents=max_parents)


def family_times(score: Score, dataset: Dataset, count: int) -> tuple[float, float]:
    """Seconds for a family that is new, and for one that is cached."""
    size, rng = len(dataset.names), np.random.default_rng(0)
    drawn = rng.random((2000, size - 1)).argsort()[:, :count]
    sets = np.unique(np.sort(drawn), axis=0).astype(np.int16)
    scorer, nodes, new = fresh(score, dataset).scorer(), range(min(size, 10)), 0.0
    for node in nodes:
        parents = sets + (sets >= node)
        new += seconds(partial(weigh_families, scorer, node, parents, np.empty(len(sets))))
    again = np.tile(parents[:100], (2000, 1))
    repeat = partial(weigh_families, scorer, nodes[-1], again, np.empty(len(again)))
    cached = min(seconds(repeat) for _ in range(3))
    return new / len(sets) / len(nodes), cached / len(again)


def table_time(target: Target, dataset: Dataset, count: int, prune: float) -> float:
    """Seconds for every node's table over the columns most correlated with it."""
    closest = (-np.abs(np.corrcoef(dataset.table.T)) + 2 * np.eye(target.size)).argsort()[:, :count]
    return seconds(lambda: [target.subset_weights(*job, prune)[0] for job in enumerate(closest)])


def report(name: str, score: Score, frame: pd.DataFrame, tables: list[tuple[Any, ...]]) -> None:
    dataset = score.prepare(frame)
    fresh(score, dataset).subset_weights(0, [1])
    fit = min(seconds(partial(fresh, score, dataset)) for _ in range(2))
    print(f"{name} {frame.shape}, {score.name}: fit {fit * 1e3:.1f} ms")
    for count in (2, 4) if len(frame) < 10_000 else ():
        family_times(score, dataset, 1)
        new, cached = family_times(score, dataset, count)
        print(f"  {count} parents: new {new * 1e9:.0f} ns, cached {cached * 1e9:.1f} ns")
    for count, limit, prune in tables:
        total = math.inf
        for _ in range(3):
            target = fresh(score, dataset, limit)
            total = min(total, table_time(target, dataset, count, prune))
        sets = target.size * sum(math.comb(count, k) for k in range(target.max_parents + 1))
        print(
            f"  tables of {count}, limit {target.max_parents}, prune {prune}: "
            f"{total * 1e3:.1f} ms, {total / sets * 1e9:.1f} ns a subset"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds data/bench")
    parser.add_argument("--only", nargs="+", help="names of cases")
    args = parser.parse_args()
    inf = math.inf

    def read(name: str) -> pd.DataFrame:
        if name == "million":
            return bn.simulate(30, 1_000_000, kind="discrete", seed=0)[0]
        frame = pd.read_csv(args.shared / "data" / "bench" / f"{name.removesuffix('-cut')}.csv")
        if name.endswith("-cut"):
            return frame.assign(**{x: pd.qcut(frame[x], 3) for x in frame.columns[::2]})
        return frame

    for name, score, tables in [
        ("gauss20_1000", bn.BIC(), [(16, 5, inf), (16, None, inf)]),
        ("gauss100_1000", bn.BGe(), [(8, None, inf), (16, None, inf)]),
        ("child", bn.BDeu(), [(12, 4, inf), (16, 4, inf), (16, 4, 20), (12, None, 20)]),
        ("hailfinder", bn.BDeu(), [(16, 3, inf), (12, None, 20)]),
        ("pigs", bn.BDeu(), [(12, None, 20)]),
        ("gauss20_1000-cut", bn.MixedBIC(), [(10, None, 20)]),
        ("million", bn.BDeu(), [(10, None, 20)]),
    ]:
        if not args.only or name in args.only:
            report(name, score, read(name), tables)


if __name__ == "__main__":
    main()
