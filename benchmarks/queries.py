"""Effects and predictions on real tables, and their speed.

python -m benchmarks.queries SHARED [--only effects|prediction|speed]

The comparison of predictions needs scikit-learn.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bayesnet as bn

RUN = {"seed": 1, "cores": 1, "progress": False}
NHEFS_TIERS = [
    ["sex", "race", "age"],
    ["education"],
    ["smokeintensity", "smokeyrs", "exercise", "active", "wt71"],
    ["qsmk"],
    ["wt82_71"],
    ["death"],
]
LIGHTS = ["red", "green", "blue"]
SENSORS = ["current", "ir_1", "ir_2", "ir_3", "vis_1", "vis_2", "vis_3"]
# Each table, and the column to predict.
TABLES = {
    "studies/nhefs.csv": "death",
    "studies/NMES1988.csv": "visits",
    "real/auto-mpg.data.mixed.max.3.categories.txt": "mpg",
    "real/airfoil-self-noise.continuous.txt": "Pressure",
    "real/college-plans.discrete.txt": "cp",
    "real/sachs.observational.853.txt": "akt",
}


def effects(folder: Path) -> None:
    data = pd.read_csv(folder / "studies/nhefs.csv")
    idata = bn.sample(data, knowledge=bn.Knowledge(tiers=NHEFS_TIERS), **RUN)
    for guard in (True, False):
        print(bn.effect_table(bn.effect(idata, data, "qsmk", "wt82_71", guard=guard)).round(2))
    data = pd.read_csv(folder / "studies/light_tunnel.csv")
    rest = [name for name in data if name not in LIGHTS]
    idata = bn.sample(data, knowledge=bn.Knowledge(tiers=[LIGHTS, rest]), **RUN)
    idata, errors = bn.thin(idata, 10), {}
    for condition, rows in pd.read_csv(folder / "studies/light_tunnel_shifts.csv").groupby(
        "condition"
    ):
        light = str(condition).split("_")[0]
        # The experiment draws the light from a higher range; each is stood for by five quantiles.
        shares = (np.arange(5) + 0.5) / 5
        values = [*data[light].quantile(shares), *rows[light].quantile(shares)]
        for sensor in SENSORS:
            means = (
                bn.effect(idata, data, light, sensor, values, rows=64)
                .mean(("chain", "draw"))
                .values
            )
            shift = rows[sensor].mean() - data[sensor].mean()
            errors[condition, sensor] = (means[5:].mean() - means[:5].mean()) / shift - 1
    print(
        "Relative errors of the predicted shifts:", pd.Series(errors).unstack().round(3), sep="\n"
    )


def prediction(folder: Path) -> None:
    for name, target in TABLES.items():
        data = bn.read_data(folder / name).dropna().sample(frac=1, random_state=0)[:2000]
        train, test = data[: len(data) // 2], data[len(data) // 2 :]
        # Both halves must know every level.
        stored = bn.Adaptive().prepare(data)
        types = {variable.name: variable for variable in stored.variables}
        idata, best = bn.sample(train, types=types, **RUN), bn.boss(train, types=types)
        averaged = bn.predictive_log_likelihood(idata, train, test)
        single = bn.predictive_log_likelihood(best, train, test, types=types)
        found = bn.predict(idata, train, test, target)
        if "mean" in found:
            loss = np.sqrt(((found["mean"] - test[target]) ** 2).mean())
        else:
            loss = -np.log(
                found.values[range(len(test)), found.columns.get_indexer(test[target])]
            ).mean()
        gain = averaged - single
        print(
            f"{name}: {len(train)} rows, log likelihood {averaged.mean():.3f}, one graph "
            f"{single.mean():.3f} (gain {gain.mean():.3f} +/- {gain.sem():.3f});",
            f"{target} {loss:.4f},",
            "linear {:.4f}, boosting {:.4f}".format(*_peers(train, test, target, "mean" in found)),
            flush=True,
        )


def _peers(train: pd.DataFrame, test: pd.DataFrame, target: str, is_number: bool) -> list[float]:
    """The root mean squared error, or the log loss, of scikit-learn's defaults."""
    from sklearn import ensemble, linear_model, metrics

    features = pd.get_dummies(pd.concat([train, test]).drop(columns=target), dtype=float)
    features = ((features - features.mean()) / features.std()).to_numpy()
    old, new = features[: len(train)], features[len(train) :]
    if is_number:
        models = linear_model.LinearRegression(), ensemble.HistGradientBoostingRegressor()
        guesses = [model.fit(old, train[target]).predict(new) for model in models]
        return [metrics.root_mean_squared_error(test[target], guess) for guess in guesses]
    models = linear_model.LogisticRegression(), ensemble.HistGradientBoostingClassifier()
    chances = [model.fit(old, train[target]).predict_proba(new) for model in models]
    return [metrics.log_loss(test[target], chance) for chance in chances]


def speed(_: Path) -> None:
    import networkx as nx

    for kind in ("gaussian", "mixed"):
        both, truth = bn.simulate(30, 11_000, kind=kind, seed=1)
        data, new = both[:1000], both[1000:]
        idata = bn.sample(data, **RUN)
        source, *_, target = nx.dag_longest_path(truth)
        values = data[source].sort_values().iloc[[100, 900]].tolist()
        hub = max(truth, key=truth.degree)
        fewer = new.drop(columns=list(truth.pred[hub])[:1] + list(truth.succ[hub])[:1])
        for job, call, arguments in (
            ("an effect along the longest path", bn.effect, (source, target, values)),
            ("10,000 predictions of the best-connected column", bn.predict, (new, hub)),
            ("the same, lacking two of its neighbours", bn.predict, (fewer, hub)),
            ("10,000 new rows", bn.generate, (10_000,)),
        ):
            began = time.process_time()
            call(idata, data, *arguments)
            print(f"{kind}, {job}: {time.process_time() - began:.2f} s", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (effects, prediction, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds data/studies")
    parser.add_argument("--only", choices=parts)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", ".*rests on the model")
    for name in [args.only] if args.only else parts:
        parts[name](args.shared / "data")


if __name__ == "__main__":
    main()
