import itertools

import networkx as nx
import numpy as np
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
