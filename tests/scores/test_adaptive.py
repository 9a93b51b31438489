"""The default score on tables that mislead the textbook ones, and its forms against plain fits."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import bayesnet as bn
from bayesnet.scores.adaptive import fields
from bayesnet.scores.adaptive.fit import AdaptiveFit


def rng(seed=0):
    return np.random.default_rng(seed)


def adjacency(table, **options):
    edges = bn.exact_edge_probabilities(pd.DataFrame(table), cores=1, **options).to_pandas()
    return edges + edges.T


def chain(rows, correlation, length, random):
    columns = [random.normal(size=rows)]
    for _ in range(length - 1):
        noise = math.sqrt(1 - correlation**2) * random.normal(size=rows)
        columns.append(correlation * columns[-1] + noise)
    return pd.DataFrame(dict(zip("abcdefgh", columns, strict=False)))


def assert_is_chain(found):
    steps = np.abs(np.subtract.outer(range(len(found)), range(len(found))))
    assert found.values[steps == 1].min() > 0.9
    assert found.values[steps > 1].max() < 0.5


def test_ratings_keep_their_edges():
    table, truth = bn.simulate(9, 300, kind="ordinal", mean_degree=2.5, seed=0)
    found = adjacency(table)
    assert np.mean([found.loc[edge] > 0.9 for edge in truth.edges]) > 0.8


def test_an_ordered_categorical_is_a_rating():
    codes = np.digitize(chain(300, 0.6, 4, rng()), [-1.2, -0.5, 0, 0.5, 1.2])
    words = ["never", "rarely", "at times", "often", "mostly", "always"]
    table = {
        name: pd.Categorical.from_codes(column, words, ordered=True)
        for name, column in zip("abcd", codes.T, strict=True)
    }
    assert_is_chain(adjacency(table))
    np.testing.assert_allclose(adjacency(table), adjacency(codes), atol=1e-6)


@pytest.mark.parametrize("zeros", [0.6, 0.8, 0.98])
@pytest.mark.parametrize("whole", [True, False])
def test_zeros_make_no_edges(zeros, whole):
    random = rng(1)
    table = {name: random.choice(["p", "q", "r"], 2000, p=[0.8, 0.15, 0.05]) for name in "abc"}
    for name in "xy":
        amounts = random.lognormal(1, 1, 2000) * (random.random(2000) > zeros)
        table[name] = amounts.round() if whole else amounts
    assert adjacency(table).values.max() < 0.5


@pytest.mark.parametrize("unit", [1, 0.37], ids=["counts", "amounts"])
def test_extra_zeros_turn_no_edges_round(unit):
    wrong = 0
    for seed in range(3):
        table, truth = bn.simulate(8, 400, kind="count", mean_degree=2.5, seed=seed)
        edges = bn.exact_edge_probabilities(table * unit, cores=1).to_pandas().stack()
        wrong += sum(not truth.has_edge(*edge) for edge in edges.index[edges > 0.9])
    assert wrong <= 2


def test_rare_flags_make_no_edges_in_a_search():
    assert bn.boss(rng().random((400, 30)) < 0.02).number_of_edges() <= 1


def test_a_weak_confounder_of_a_yes_or_no_is_kept():
    random = rng(2)
    table = {
        name: random.integers(levels, size=1500) for name, levels in (("sex", 2), ("school", 5))
    }
    table["age"] = random.integers(25, 75, 1500)
    logits = 0.025 * (table["age"] - 50) + 0.7 * table["sex"] + 0.25 * table["school"] - 1.8
    table["quit"] = random.random(1500) < special.expit(logits)
    tiers = bn.Knowledge([["sex", "school", "age"], ["quit"]])
    assert adjacency(table, knowledge=tiers)["quit"].drop("quit").min() > 0.9


def test_a_formula_gets_no_parents_beyond_its_own():
    random = rng(3)
    table = pd.DataFrame(random.normal(size=(250, 3)), columns=["wind", "heat", "drought"])
    table["spread"] = np.exp(
        0.5 * table["wind"] + 0.6 * table["heat"] + 0.2 * random.normal(size=250)
    )
    table["fuel"] = np.exp(
        2 + 0.4 * table["heat"] + 0.5 * table["drought"] + 0.2 * random.normal(size=250)
    )
    table["index"] = (table["spread"] * (0.6 * table["fuel"] ** 0.8 + 2)) ** 0.7
    tiers = bn.Knowledge([["wind", "heat", "drought"], ["spread", "fuel"], ["index"]])
    found = adjacency(table, knowledge=tiers)["index"]
    assert found[["spread", "fuel"]].min() > 0.99
    assert found[["wind", "heat", "drought"]].max() < 0.3


@pytest.mark.parametrize("shown", [lambda x: x, np.exp], ids=["gaussian", "lognormal"])
def test_a_tight_chain_is_a_chain(shown):
    assert_is_chain(adjacency(shown(chain(500, 0.999, 6, rng(4)))))


def test_a_pure_product_is_found_among_columns_that_look_gaussian():
    x, z, noise = rng(1).normal(size=(3, 300))
    found = np.asarray(adjacency(pd.DataFrame({"x": x, "y": 0.5 * x * z + noise, "z": z})))
    # So few rows hardly say which of the three is the product of the others.
    assert found.sum() / 2 == pytest.approx(2, abs=0.1)


def test_a_slight_bowl_between_ratings_is_found_in_many_rows():
    random = rng(2)
    x = random.integers(1, 6, 20_000)
    y = np.digitize(0.05 * (x - 3) ** 2 + random.normal(size=len(x)), [-0.8, -0.2, 0.4, 1]) + 1
    assert np.asarray(adjacency(pd.DataFrame({"x": x, "y": y})))[0, 1] > 0.9


def test_parents_that_act_through_a_table_are_found_in_few_rows():
    random, found = rng(3), []
    for _ in range(20):
        codes = random.integers(3, size=(300, 4))
        chances = random.dirichlet([0.8] * 3, 27)[codes[:, :3] @ [1, 3, 9]]
        codes[:, 3] = (random.random((300, 1)) > chances.cumsum(axis=1)[:, :2]).sum(axis=1)
        fitted = bn.Adaptive().fit(pd.DataFrame(np.array(list("abc"))[codes], columns=list("xyzw")))
        found.append(fitted.local("w", ["x", "y", "z"]) > fitted.local("w") + 10)
    assert sum(found) >= 18


def test_wide_noise_has_no_edges():
    assert adjacency(rng(5).normal(size=(10, 16))).values.max() < 0.9


@pytest.mark.parametrize("child", ["number", "name"])
def test_a_parent_with_fifty_levels_is_found(child):
    random = rng(6)
    site = random.integers(50, size=1000)
    y = 0.6 * random.normal(size=50)[site] + random.normal(size=1000)
    table = {"site": [f"s{x}" for x in site], "noise": random.normal(size=1000)}
    table["y"] = y if child == "number" else np.array(["u", "v", "w"])[np.digitize(y, [-0.5, 0.5])]
    found = adjacency(table)
    assert found.loc["site", "y"] > 0.99
    assert found["noise"].max() < 0.5


def test_independent_columns_of_a_hundred_levels_are_not_joined():
    table = pd.DataFrame(rng(7).integers(100, size=(1000, 3))).map("level {}".format)
    assert adjacency(table).values.max() < 0.1


@pytest.mark.parametrize("limited", [np.maximum, np.minimum], ids=["floor", "ceiling"])
def test_a_detection_limit_makes_no_edges(limited):
    table = chain(1500, 0.7, 4, rng(8))
    assert_is_chain(adjacency(limited(table, -0.4 if limited is np.maximum else 0.4)))


@pytest.mark.parametrize("size", [7, 30, 1e6])
def test_one_wild_row_makes_no_edges(size):
    values = rng(9).normal(size=(200, 6))
    values[17] = size
    assert adjacency(values).values.max() < 0.7


def test_a_clear_curve_directs_its_edge_and_a_change_of_kind_does_not():
    random = rng(10)
    x, noise = random.normal(size=(2, 1000))
    curved = bn.exact_edge_probabilities(pd.DataFrame({"x": x, "y": x**2 + noise}))
    assert curved.sel(source="x", target="y") > 0.99
    for y in (np.exp(x + noise), x + noise > 0.5, np.digitize(x + noise, [-1, 0, 1])):
        edges = bn.exact_edge_probabilities(pd.DataFrame({"x": x, "y": y})).values
        assert 0.3 < edges[0, 1] < 0.7


def test_units_and_offsets_do_not_matter():
    table, _ = bn.simulate(6, 300, kind="skewed", seed=1)
    np.testing.assert_allclose(adjacency(table), adjacency(table * 1e4 - 3e5), atol=1e-3)


def test_a_family_has_one_weight_whatever_was_asked_before():
    table, _ = bn.simulate(7, 300, kind="mixed", mean_degree=4, seed=2)
    used, names = bn.Adaptive().fit(table), list(table)
    families = [list(rng(seed).permutation(names)[: 2 + seed % 5]) for seed in range(40)]
    weights = [used.local(name, parents) for name, *parents in families]
    for weight, (name, *parents) in list(zip(weights, families, strict=True))[::-4]:
        assert bn.Adaptive().fit(table).local(name, parents) == weight


def test_the_linear_form_treats_equivalent_dags_alike():
    table, _ = bn.simulate(6, 300, kind="mixed", mean_degree=4, seed=3)
    fitted = bn.Adaptive().equivalent().fit(table)
    totals = [
        sum(fitted.local(name, order[:place]) for place, name in enumerate(order))
        for order in (list(rng(seed).permutation(list(table))) for seed in range(6))
    ]
    assert np.ptp(totals) < 1e-6


def test_gaussian_columns_score_alike_with_and_without_a_category_beside_them():
    table = chain(400, 0.5, 4, rng(11))
    alone, beside = (bn.Adaptive().fit(x) for x in (table, table.assign(k=rng().random(400) < 0.5)))
    assert isinstance(beside, AdaptiveFit)
    assert not isinstance(alone, AdaptiveFit)
    gains = [fit.local("b", ["a", "c", "d"]) - fit.local("b") for fit in (alone, beside)]
    assert gains[0] == pytest.approx(gains[1])


@pytest.mark.parametrize("form", [fields.CUMULATIVE, fields.MULTINOMIAL])
def test_a_logit_reaches_the_largest_likelihood(form):
    random = rng(12)
    flags = random.random((2, 600)) < 0.5
    y = np.digitize(flags[0] - 0.7 * flags[1] + random.logistic(size=600), [-1, 0.3, 1.2])

    def loss(theta):
        if form == fields.MULTINOMIAL:
            logits = np.vstack([np.zeros(600), theta.reshape(3, 3) @ [np.ones(600), *flags]])
            return -special.log_softmax(logits, axis=0)[y, range(600)].sum()
        upto = special.expit(
            np.r_[-np.inf, np.sort(theta[:3]), np.inf][:, None] - theta[3:5] @ flags
        )
        return -np.log(np.diff(upto, axis=0)[y, range(600)]).sum()

    counts = np.bincount(y)
    best = -optimize.minimize(loss, np.r_[-1, 0, 1, np.zeros(6)]).fun - counts @ np.log(
        counts / 600
    )
    width = 3 if form == fields.MULTINOMIAL else 1
    cost = sum(
        fields.block_cost(600, width) + fields.crowding_cost(600, k, 1, width) for k in (0, 1)
    )
    fitted = bn.Adaptive().fit(pd.DataFrame({"a": flags[0], "b": flags[1], "y": y}))
    assert fitted._weigh_forms(2, [0, 1])[form] == pytest.approx(best - cost, abs=0.03)


@pytest.mark.parametrize("kind", ["count", "censored", "skewed", "positive"])
def test_generated_values_resemble_the_column(kind):
    table, truth = bn.simulate(4, 600, kind=kind, mean_degree=2, seed=4)
    types = dict.fromkeys(table, "count" if kind == "count" else "continuous")
    fitted, values = bn.Adaptive().fit(table, types=types), table.to_numpy(float).T
    for node, name in enumerate(table):
        parents = [table.columns.get_loc(x) for x in truth.pred[name]]
        child = fitted.posterior(node, parents).draw(8, rng()).given(values[parents, None])
        drawn, seen = child.quantile(rng(1).random((8, 600))), values[node]
        for share in (0.1, 0.5, 0.9):
            cut = np.quantile(seen, share, method="lower")
            assert (drawn <= cut).mean() == pytest.approx((seen <= cut).mean(), abs=0.05)
        assert np.isfinite(child.log_density(np.full((1, 600), 3 * seen.max() + 9))).all()
        assert kind != "count" or (drawn == np.rint(drawn).clip(0)).all()


def test_the_edge_table_gives_strength_sign_and_form():
    a, b, c, *noise = rng(13).normal(size=(8, 2000))
    table = {"a": a, "b": b, "c": c, "line": noise[0] - a, "faint": 0.15 * b + noise[1]}
    table |= {"bowl": c**2 + noise[2], "product": a * b + a + noise[3]}
    tiers = bn.Knowledge([["a", "b", "c"], ["line", "faint", "bowl", "product"]])
    run = bn.sample(pd.DataFrame(table), knowledge=tiers, method="exact", seed=1, progress=False)
    edges = bn.edge_table(run, 0.9).set_index(["source", "target"])
    assert edges.loc[("a", "line"), ["sign", "form"]].tolist() == [-1, "linear"]
    assert edges.loc[("c", "bowl"), ["sign", "form"]].tolist() == [0, "curved"]
    assert edges.loc[("b", "product"), "form"] == "interacting"
    assert edges.loc[("a", "line"), "strength"] == pytest.approx(math.sqrt(0.5), abs=0.03)
    assert edges.loc[("b", "faint"), "strength"] == pytest.approx(0.15, abs=0.05)


@pytest.mark.parametrize("score", ["bge", "bdeu", "mixed-bic"])
def test_named_scores_give_strengths_too(score):
    flags = chain(2000, 0.5, 2, rng(14)) * [1, -1] > 0
    run = bn.sample(flags, score, method="exact", seed=1, progress=False)
    strength, sign = bn.edge_table(run).loc[0, ["strength", "sign"]]
    assert (strength, sign) == (pytest.approx(-flags.corr().iloc[0, 1], abs=0.02), -1)
