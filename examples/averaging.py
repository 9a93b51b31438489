"""Model averaging against single graphs and the bootstrap, from 50 to 5000 rows."""

import contextlib
import io
from itertools import product

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
from tqdm import tqdm

import bayesnet as bn
from bayesnet.diagnostics.comparison.metrics import probability_metrics
from examples.options import new_parser

SEARCHES = {
    "Bfci": bn.bfci,
    "BfciScoreCheck": bn.bfci_score_check,
    "BOSS": lambda data: bn.boss(data, "bge", prior="uniform"),
    "BOSS, fair prior": lambda data: bn.boss(data, "bge", prior="fair"),  # the posterior's prior
}
SHOWN = ["brier", "auroc", "shd", "adjacency_precision", "adjacency_recall", "arrowhead_precision"]


def bootstrap(data: pd.DataFrame, resamples: int, seed: int) -> np.ndarray:
    """How often BOSS joins each pair, over resampled rows."""
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(len(data), np.full(len(data), 1 / len(data)), resamples)
    dags = [
        bn.boss(data, "bge", prior="fair", weights=each, weight_kind="counts", kicks=0)
        for each in counts
    ]
    return np.mean([nx.to_numpy_array(dag.to_undirected(), list(data)) for dag in dags], axis=0)


def trial(variables: int, latents: int, rows: int, seed: int, resamples: int) -> pd.DataFrame:
    """The metrics of each method on one data set. All are judged as PAGs, against the true PAG."""
    data, truth = bn.simulate(variables, rows, latents=latents, seed=[latents, rows, seed])
    graphs = {name: search(data) for name, search in SEARCHES.items()}
    pags = {name: bn.dag_to_pag(x) if "BOSS" in name else x for name, x in graphs.items()}
    # So few variables allow exact draws, which leaves the sampler's errors out of the study.
    idata = bn.sample(data, "bge", method="exact", seed=seed, cores=1, progress=False)
    comparison = bn.compare(idata, pags, truth)
    metrics = comparison.metrics.rename({"posterior as PAG": "posterior"})
    true = bn.dag_to_pag(truth, comparison.latents).reordered(data).marks != 0
    upper = np.triu_indices(variables, 1)
    frequency = bootstrap(data, resamples, seed)
    metrics.loc["bootstrapped BOSS"] = probability_metrics(frequency[upper], true[upper])
    setting = {"latents": latents, "rows": rows, "seed": seed}
    return metrics.rename_axis("method").reset_index().assign(**setting)


def gains(results: pd.DataFrame) -> pd.DataFrame:
    """By how many percent the posterior's Brier score is below that of its rivals."""
    rows = []
    for (latents, size), own in results.groupby(["latents", "rows"]):
        brier = own.pivot(index="seed", columns="method", values="brier")
        for rival in (brier[list(SEARCHES)].mean().idxmin(), "bootstrapped BOSS"):
            ours, theirs = brier["posterior"], brier[rival]
            ratio = ours.mean() / theirs.mean()
            error = (ours - ratio * theirs).sem() / theirs.mean()  # of a ratio of paired means
            rows.append(
                (latents, size, rival, 100 * (1 - ratio), 100 * error, (ours < theirs).sum())
            )
    return pd.DataFrame(rows, columns=["latents", "rows", "rival", "gain", "error", "wins"])


def main(argv: list[str] | None = None) -> pd.DataFrame:
    parser = new_parser(__doc__, "averaging.png")
    parser.add_argument("--data-sets", type=int, default=30, help="for each setting (default: 30)")
    parser.add_argument("--csv", help="write every data set's metrics here")
    args = parser.parse_args(argv)
    variables, sizes, count, resamples = 15, (50, 100, 500, 5000), args.data_sets, 50
    if args.quick:
        variables, sizes, count, resamples = 6, (50,), 2, 3
    trials = []
    for latents, rows, seed in tqdm(list(product((0, variables // 5), sizes, range(count)))):
        with contextlib.redirect_stderr(io.StringIO()):  # each call describes the data
            trials.append(trial(variables, latents, rows, seed, resamples))
    results = pd.concat(trials)
    if args.csv:
        results.to_csv(args.csv, index=False)
    means = results.groupby(["latents", "rows", "method"], sort=False)[SHOWN].mean()
    print(means.round(4).to_string(na_rep=""), gains(results).round(1).to_string(), sep="\n\n")
    figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    for ax, (latents, brier) in zip(axes, means["brier"].groupby("latents"), strict=True):
        lines = brier.droplevel("latents").unstack()
        lines.plot(ax=ax, logx=True, marker="o", legend=not latents, ylim=(0, None))
        ax.set(title=f"{latents} latent confounders", ylabel="Brier score of adjacencies")
    figure.savefig(args.figure)
    return results


if __name__ == "__main__":
    main()
