import itertools
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from tests.support.queries import TRIAL_TIERS, exact, trial


def is_valid(dag, source, target, given):
    """By the definition: no forbidden node, and every path that is not causal is blocked."""
    causal = {x for path in nx.all_simple_paths(dag, source, target) for x in path[1:]}
    if given & causal.union(*(nx.descendants(dag, x) for x in causal)):
        return False
    opening = given.union(*(nx.ancestors(dag, x) for x in given))
    for path in nx.all_simple_paths(dag.to_undirected(), source, target):
        triples = zip(path, path[1:], path[2:], strict=False)
        is_open = all(
            b in opening if dag.has_edge(a, b) and dag.has_edge(c, b) else b not in given
            for a, b, c in triples
        )
        if is_open and not nx.is_path(dag, path):
            return False
    return True


def test_the_probability_of_every_set_follows_the_definition():
    data = bn.simulate(6, 12, mean_degree=3, seed=1)[0]
    idata = exact(data, "bge", prior="uniform", draws=30)
    sets = [own for size in range(5) for own in itertools.combinations(data.columns[2:], size)]
    table = bn.adjustment_sets(idata, "X0", "X1", sets=sets)
    valid = {own: [is_valid(dag, "X0", "X1", set(own)) for dag in bn.dags(idata)] for own in sets}
    assert dict(zip(table["set"], table["probability"], strict=True)) == pytest.approx(
        {own: np.mean(flags) for own, flags in valid.items()}
    )
    assert table["probability"].nunique() > 4
    assert table.attrs["adjustable"] == pytest.approx(np.any(list(valid.values()), axis=0).mean())


def test_the_first_set_holds_the_confounder_and_no_mediator():
    idata = exact(trial(), "mixed-bic", knowledge=TRIAL_TIERS)
    table = bn.adjustment_sets(idata, "drug", "died")
    assert table.loc[0, "set"] == ("age", "sex")
    chances = dict(zip(table["set"], table["probability"], strict=True))
    assert chances[()] == 0
    assert chances[("age",)] > 0.9
    for sets in (["age"], [["drug"]], "age"):
        with pytest.raises(ValueError, match="sets"):
            bn.adjustment_sets(idata, "drug", "died", sets=sets)


def with_hidden_nodes(mag):
    dag = nx.DiGraph()
    dag.add_nodes_from(mag.names)
    for first, mark, second in map(str.split, mag.edge_strings()):
        hidden = [(first + second, first), (first + second, second)]
        dag.add_edges_from(hidden if mark == "<->" else [(first, second)])
    return dag


def holds_in_mag(mag, source, target, given):
    """A first edge is invisible if a hidden cause beside it would leave the MAG as it is."""
    dag = with_hidden_nodes(mag)
    for step in {path[1] for path in nx.all_simple_paths(dag, source, target)}:
        beside = nx.DiGraph([*dag.edges, ("hidden", source), ("hidden", step)])
        beside.add_nodes_from(dag)
        other = bn.dag_to_mag(beside, [node for node in beside if node not in mag.names])
        if len(other.edge_strings()) == len(mag.edge_strings()):
            return False
    return is_valid(dag, source, target, given)


@pytest.mark.filterwarnings(
    "ignore::bayesnet.ConvergenceWarning", "ignore::bayesnet.ParentLimitWarning"
)
def test_in_mags_a_set_must_meet_the_generalised_criterion():
    data = bn.simulate(5, 10, mean_degree=2.5, seed=1)[0]
    options = {"prior": "uniform", "confounders": 3, "chains": 2, "draws": 40, "sweeps": 200}
    idata = bn.sample(data, "bic", max_parents=4, seed=1, progress=False, **options)
    sets = [own for size in range(4) for own in itertools.combinations(data.columns[2:], size)]
    table = bn.adjustment_sets(idata, "X0", "X1", sets=sets)
    mags = list(bn.mags(idata))
    expected = {own: np.mean([holds_in_mag(x, "X0", "X1", set(own)) for x in mags]) for own in sets}
    assert dict(zip(table["set"], table["probability"], strict=True)) == pytest.approx(expected)
    assert table["probability"].nunique() > 2


def test_an_effect_in_mags_comes_from_the_draws_that_identify_it():
    """Two instruments make x -> y visible, and w confounds it. Alone, the pair tells nothing."""
    one, two, w, e, f = np.random.default_rng(0).normal(size=(5, 2000))
    x = one + two + w + e
    data = pd.DataFrame({"one": one, "two": two, "w": w, "x": x, "y": 0.5 * x + w + f})
    idata = bn.sample(data, "bic", confounders=True, seed=1, progress=False)
    with warnings.catch_warnings(action="ignore"):
        row = bn.effect_table(bn.effect(idata, data, "x", "y", (0, 1))).iloc[0]
    assert row["unidentified"] < 0.5
    assert abs(row["mean_if_any"] - 0.5) < 0.04
    pair = bn.sample(data[["x", "y"]], "bic", confounders=True, seed=1, progress=False)
    with pytest.warns(UserWarning, match="no set adjusts for it"):
        row = bn.effect_table(bn.effect(pair, data, "x", "y", (0, 1))).iloc[0]
    assert row["unidentified"] == pytest.approx(1 - row["no_effect"])
    with pytest.raises(ValueError, match="needs DAGs"):
        bn.predict(pair, data, {"x": 1}, "y")
