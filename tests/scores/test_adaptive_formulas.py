"""A column that is a ratio or a product of others, under the default score."""

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.data.formulas import find_formulas

EDGES = "sex-height sex-weight age-weight height-bmi weight-bmi bmi-pressure age-pressure"


def patients(rows, seed, recorded=False):
    """If `recorded`, BMI is computed from height and weight after they are rounded."""
    rng = np.random.default_rng(seed)
    age, sex, noise = rng.integers(20, 80, rows), rng.integers(2, size=rows), rng.normal
    height, weight = noise(163 + 13 * sex, 7), noise(55 + 14 * sex + 0.3 * age, 10)
    if recorded:
        height, weight = height.round(1), weight.round(1)
    table = pd.DataFrame({"age": age, "sex": sex, "height": height, "weight": weight})
    table["bmi"] = weight / (height / 100) ** 2
    return table.assign(pressure=noise(100 + table["bmi"] + 0.1 * age, 5)).round(1)


def edges_of(table, **options):
    return bn.exact_edge_probabilities(table, cores=1, **options).to_pandas()


def likely_pairs(table):
    edges = edges_of(table)
    return {frozenset((a, b)) for a in table for b in table if edges[a][b] + edges[b][a] > 0.5}


def pairs(text):
    return {frozenset(pair.split("-")) for pair in text.split()}


def formulas(table):
    found = find_formulas(table.to_numpy(float), np.flatnonzero(table.nunique() > 2))
    return [pd.Series(x.support, table.columns[x.columns]) for x in found]


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_ratio_does_not_join_its_ingredients(seed, recorded):
    assert likely_pairs(patients(2000, seed, recorded)) == pairs(EDGES)


def test_two_formulas_can_share_their_ingredients():
    table = patients(1000, 3, recorded=True)
    table["surface"] = (0.007184 * table["weight"] ** 0.425 * table["height"] ** 0.725).round(3)
    assert likely_pairs(table) == pairs(f"{EDGES} height-surface weight-surface")


def test_the_last_digits_tell_which_column_was_computed():
    (support,) = formulas(patients(500, 4, recorded=True))
    assert support.drop("bmi").max() < -10
    (support,) = formulas(patients(500, 4))
    assert support.min() > -1


def test_knowledge_overrules_the_digits():
    table = patients(500, 4, recorded=True)[["height", "weight", "bmi"]]
    edges = edges_of(table, knowledge=bn.Knowledge([["height", "bmi"], ["weight"]]))
    assert edges["weight"].drop("weight").min() > 0.99


def test_a_formula_is_found_despite_zeros_and_typing_errors():
    rng = np.random.default_rng(5)
    table = pd.DataFrame(
        {"people": rng.integers(500, 5000, 300), "cases": rng.geometric(0.1, 300) - 1}
    )
    table["rate"] = (1000 * table["cases"] / table["people"]).round(2)
    table.loc[:4, "people"] *= 10
    (support,) = formulas(table.assign(other=rng.normal(size=300)))
    assert set(support.index) == set(table)


def test_a_column_of_two_values_can_switch_a_factor_on():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"age": rng.integers(25, 85, 1500), "female": rng.random(1500) < 0.5})
    table["creatinine"] = rng.lognormal(0, 0.3, 1500).round(2)
    rate = 175 * table["creatinine"] ** -1.154 * table["age"] ** -0.203 * 0.742 ** table["female"]
    edges = edges_of(table.assign(rate=rate.round(1)))
    assert edges["rate"].drop("rate").min() > 0.9
    assert edges.drop(columns="rate").to_numpy().max() < 0.5


def test_a_relation_with_a_further_cause_is_no_formula():
    rng = np.random.default_rng(0)
    a, b = rng.normal(100, 10, (2, 1000))
    flag, rare = rng.random((2, 1000)) < [[0.5], [0.03]]
    shifted = pd.DataFrame({"a": a, "b": b, "flag": flag, "y": rng.normal(a + b + flag, 0.5)})
    halved = pd.DataFrame({"a": a, "b": b, "flag": rare, "y": a * b / (1 + rare)})
    assert likely_pairs(shifted.round(2)) == pairs("a-y b-y flag-y")
    assert likely_pairs(halved.round(1)) == pairs("a-y b-y flag-y")
    assert formulas(shifted.drop(columns="flag").round(2))
    assert not formulas(shifted.round(2))


@pytest.mark.parametrize("kind", ["positive", "interacting", "count"])
def test_noisy_relations_are_no_formulas(kind):
    assert not formulas(bn.simulate(12, 200, kind=kind, seed=6)[0])
