"""Priors, constraints, the cache and tables of subsets."""

import itertools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bayesnet as bn
from bayesnet.scores.engine.cache import new_cache
from bayesnet.scores.engine.subsets import weigh_families
from bayesnet.scores.priors import prior_from_description
from bayesnet.scores.target import build_target
from tests.support.score_cases import bdeu, categorical_frame, gaussian_frame, mixed_frame

CASES = [
    (bn.BIC(), gaussian_frame),
    (bn.BIC(singularity_lambda=2), gaussian_frame),
    (bn.BGe(), gaussian_frame),
    (bn.BGe(standardize=False, precompute=False), gaussian_frame),
    (bn.BDeu(), categorical_frame),
    (bn.MixedBIC(), mixed_frame),
]


def weigh(scorer, node, sets):
    parents = np.full((len(sets), max(map(len, sets)) + 1), -1, np.int16)
    for row, members in zip(parents, sets, strict=True):
        row[: len(members)] = members
    weights, before = np.empty(len(sets)), parents.copy()
    weigh_families(scorer, node, parents, weights)
    assert np.array_equal(parents, before)
    return weights


def subsets(candidates, required=()):
    return [
        [*required, *(node for bit, node in enumerate(candidates) if mask >> bit & 1)]
        for mask in range(2 ** len(candidates))
    ]


def edges(*pairs):
    mask = np.zeros((6, 6), bool)
    mask[tuple(zip(*pairs, strict=True))] = True
    return mask


def probabilities(source, target, value):
    return np.where(edges((source, target)), value, np.nan)


@pytest.fixture(scope="module")
def flat():
    return bn.CustomScore(lambda name, parents: 0.0).fit(gaussian_frame())


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        (None, [1, 1 / 5, 1 / 10]),
        ("uniform", [1, 1, 1]),
        (bn.EdgePenalty(math.log(3)), [1, 1 / 3, 1 / 9]),
    ],
)
def test_size_priors(flat, prior, expected):
    target = build_target(flat, prior=prior, max_parents=2)
    weights = weigh(target.scorer(), 0, [[], [4], [4, 1], [1, 2, 3], [0]])
    np.testing.assert_allclose(np.exp(weights), [*expected, 0, 0])
    assert prior_from_description(target.describe()["prior"]) == target.prior


@pytest.mark.parametrize("score", [bn.PoissonPrior(), bn.ZhangShen()])
def test_scores_with_their_own_prior_get_no_other(score):
    fitted = score.fit(gaussian_frame())
    weight = weigh(build_target(fitted).scorer(), 0, [[1, 2]])[0]
    assert weight == fitted.local("x0", ["x1", "x2"])


@pytest.mark.parametrize("prior", ["fair", "uniform", bn.EdgePenalty(4)])
@pytest.mark.parametrize("value", [0.1, 0.5, 0.8])
def test_a_soft_edge_has_its_stated_probability_within_the_family(flat, prior, value):
    target = build_target(flat, prior=prior, edge_probabilities=probabilities(1, 0, value))
    weights = np.exp(target.subset_weights(0, [1, 2, 3, 4, 5]))
    assert weights[1::2].sum() / weights.sum() == pytest.approx(value)


def test_constraints(flat):
    target = build_target(
        flat, prior="uniform", max_parents=2, required=edges((1, 0)),
        edge_probabilities=probabilities(2, 0, 0.0), forbidden=edges((3, 0)),
    )  # fmt: skip
    weights = weigh(target.scorer(), 0, [[1], [4, 1], [], [4], [1, 2], [3, 1], [1, 4, 5]])
    assert np.exp(weights).tolist() == [1, 1, 0, 0, 0, 0, 0]
    assert weigh(target.scorer(), 2, [[0, 3]])[0] == 0
    assert target.forbidden[2, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_parents": 0}, "max_parents"),
        ({"max_parents": 2.5}, "max_parents"),
        ({"prior": "flat"}, "prior.*'flat'"),
        ({"required": edges((1, 0)), "forbidden": edges((1, 0))}, "'x1' -> 'x0'"),
        ({"required": edges((1, 0), (2, 0)), "max_parents": 1}, "'x0' has 2 required"),
    ],
)
def test_bad_options_are_named(flat, options, message):
    with pytest.raises(ValueError, match=message):
        build_target(flat, **options)


@pytest.mark.parametrize(("score", "make"), CASES)
def test_a_weight_depends_only_on_the_set(score, make):
    frame, orders = make(), list(itertools.permutations([1, 2, 3, 5]))[::5]
    fresh = [weigh(build_target(score.fit(frame)).scorer(), 0, [order])[0] for order in orders]
    warm = build_target(score.fit(frame))
    for node in (1, 2, 3, 5):
        warm.subset_weights(node, np.delete(np.arange(6), node))
    copy = pickle.loads(pickle.dumps(warm))
    assert len({*fresh, *weigh(warm.scorer(), 0, orders), *weigh(copy.scorer(), 0, orders)}) == 1


@pytest.mark.parametrize(("score", "make"), CASES)
@pytest.mark.parametrize("limit", [1, 2, 3, 5])
@pytest.mark.parametrize("required", [[], [4]])
def test_tables_equal_single_families(score, make, limit, required):
    fitted = score.fit(make())
    options = {"max_parents": limit, "edge_probabilities": probabilities(5, 2, 0.9)}
    if required:
        options |= {"required": edges((4, 2)), "forbidden": edges((1, 2))}
    for candidates in ([], [3], [5, 0, 3, 1]):
        table = build_target(fitted, **options).subset_weights(2, candidates)
        single = weigh(build_target(fitted, **options).scorer(), 2, subsets(candidates, required))
        np.testing.assert_allclose(table, single, rtol=1e-11)


def test_tables_of_collinear_columns_equal_single_families():
    frame = gaussian_frame(size=4).eval("total = x0 + x1")
    frame["near"] = frame["x2"] + 1e-5 * frame["x2"].std() * np.sin(frame.index)
    fitted = bn.BIC(singularity_lambda=-1).fit(frame)
    for node in range(6):
        candidates = np.delete(np.arange(6), node)
        single = weigh(build_target(fitted).scorer(), node, subsets(candidates))
        table = build_target(fitted).subset_weights(node, candidates)
        np.testing.assert_allclose(table, single, rtol=1e-9)


def test_tables_of_many_rows_equal_the_plain_formula():
    rng = np.random.default_rng(0)
    frame = categorical_frame(12_000)
    for extra in range(12):
        frame[f"noise{extra}"] = rng.permutation(frame["x3"])
    frame = frame.astype("category")
    table = build_target(bn.BDeu().fit(frame), prior="uniform").subset_weights(1, [7, 0, 4])
    expected = [bdeu(frame, "x1", list(frame.columns[each])) for each in subsets([7, 0, 4])]
    np.testing.assert_allclose(table, expected, rtol=1e-11)


def test_pruning_guesses_only_hopeless_sets():
    fitted = bn.BDeu().fit(categorical_frame(levels=[3] * 10))
    candidates = np.arange(1, 10)
    full = build_target(fitted).subset_weights(0, candidates)
    weights, exact = build_target(fitted).pruned_weights(0, candidates, 15)
    guessed = weights[~exact]
    assert 0 < len(guessed) < np.isfinite(full).sum()
    assert np.array_equal(weights[exact], full[exact])
    assert np.array_equal(np.isfinite(weights), np.isfinite(full))
    assert max(guessed.max(), full[~exact].max()) < full.max() - 15


def test_two_families_that_share_a_slot_are_both_kept():
    calls = []
    score = bn.CustomScore(lambda name, parents: calls.append(parents) or 0.0)
    target = build_target(score.fit(gaussian_frame()))
    for pair in itertools.combinations(subsets([1, 2, 3]), 2):
        calls.clear()
        weigh(target.scorer()._replace(cache=new_cache(6, 2)), 0, pair * 5)
        assert len(calls) == 2


def test_threads_that_fight_over_a_tiny_cache_get_the_right_values():
    target = build_target(bn.BIC().fit(gaussian_frame()))
    sets = subsets([1, 2, 3, 4, 5])
    expected = weigh(target.scorer(), 0, sets)
    padded = np.array([members + [-1] * (5 - len(members)) for members in sets], np.int16)
    cache = new_cache(6, 2)

    def run(seed):
        picks = np.random.default_rng(seed).integers(len(sets), size=100_000)
        weights = np.empty(len(picks))
        weigh_families(target.scorer()._replace(cache=cache), 0, padded[picks], weights)
        return np.array_equal(weights, expected[picks])

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, range(4)))


def test_a_cache_keeps_its_families_as_it_spreads():
    calls = []
    score = bn.CustomScore(lambda name, parents: calls.append(0) or float(len(parents)))
    target = build_target(score.fit(gaussian_frame(size=15)), max_parents=14)
    scorer, sets = target.scorer()._replace(cache=new_cache(15, 2**17)), subsets(list(range(1, 15)))
    first = weigh(scorer, 0, sets)
    calls.clear()
    assert np.array_equal(weigh(scorer, 0, sets), first)
    assert len(calls) < len(sets) / 20
