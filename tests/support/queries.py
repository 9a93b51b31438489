"""Small networks whose answers are known, for the tests of queries."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import expit

import bayesnet as bn


def exact(data, score=None, **options):
    options = {"chains": 2, "draws": 200, "seed": 1, "progress": False} | options
    return bn.sample(data, score, method="exact", **options)


def trial(rows=3000, seed=0, drug=None):
    """Age confounds a drug, which works through a marker, and twice as well in men."""
    rng = np.random.default_rng(seed)
    age, man = rng.normal(60, 10, rows), rng.random(rows) < 0.5
    chosen = rng.random(rows) < expit((age - 60) / 10)
    drug = chosen if drug is None else np.full(rows, bool(drug))
    marker = (age - 60) / 10 - drug * (1 + man) + rng.normal(size=rows)
    died = rng.random(rows) < expit(marker)
    return pd.DataFrame(
        {
            "age": age,
            "sex": np.where(man, "m", "f"),
            "drug": drug.astype(int),
            "marker": marker,
            "died": np.where(died, "yes", "no"),
        }
    )


TRIAL_TIERS = bn.Knowledge(tiers=[["age", "sex"], ["drug"], ["marker"], ["died"]])


def joint_table(dag, data, ess=1.0):
    """Every combination of levels, with its probability under BDeu's posterior means."""
    levels = {name: sorted(data[name].unique()) for name in data}
    joint = pd.DataFrame(itertools.product(*levels.values()), columns=list(levels)).assign(p=1.0)
    for node in nx.topological_sort(dag):
        family = [*dag.pred[node], node]
        counts = data.groupby(family).size().rename("count").reset_index()
        amounts = joint.merge(counts, how="left", on=family)["count"].fillna(0)
        amounts += ess / np.prod([len(levels[name]) for name in family])
        joint["p"] *= amounts / amounts.groupby(
            [joint[x] for x in joint if x not in (node, "p")]
        ).transform("sum")
    return joint
