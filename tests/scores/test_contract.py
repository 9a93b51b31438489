"""What every registered score must do. A new score is tested here by being registered."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayesnet import log_marginal_likelihood
from bayesnet.scores.distributions import Normal, log_sum, uniforms
from bayesnet.scores.gaussian.posterior import Regression
from bayesnet.scores.posterior import Mixture
from bayesnet.scores.registry import SCORES, as_score, score_from_description
from tests.support.score_cases import categorical_frame, gaussian_frame, mixed_frame

FRAMES = {
    "numbers": gaussian_frame,
    "categories": categorical_frame,
    "auto": mixed_frame,
    "kinds": mixed_frame,
}
# In the mixed table 0, 1 and 4 are categories, so each kind of child meets each kind of parent.
FAMILIES = [(0, []), (3, []), (1, [4, 0]), (5, [3, 2]), (4, [2]), (1, [3, 0]), (3, [1, 2])]


@pytest.fixture(params=SCORES)
def score(request):
    return SCORES[request.param]()


@pytest.fixture
def frame(score):
    return FRAMES[score.columns]()


def rng(seed=0):
    return np.random.default_rng(seed)


def predictions(fitted, dataset, node, parents):
    """Of the first rows. Variables are numbered as in `dataset`, and matched by name."""
    own, *others = (fitted.names.index(dataset.names[member]) for member in (node, *parents))
    values = dataset.table[:8].T
    return fitted.posterior(own, others).log_predictive(values[node], values[parents], rng())


def children(score, frame, draws):
    """Each family's distribution at the parents of one row, and its number of levels."""
    dataset, fitted = score.prepare(frame), score.fit(frame)
    for node, parents in FAMILIES:
        parameters = fitted.posterior(node, parents).draw(draws, rng())
        child = parameters.given(dataset.table[7, parents][:, None, None])
        yield child, len(dataset.levels[node] or ())


def test_densities_add_up_to_the_cdf_and_to_one(score, frame):
    for child, levels in children(score, frame, 3):
        if levels:
            codes = np.arange(levels, dtype=float)[None]
            chances, (below, upto) = np.exp(child.log_density(codes)), child.cdf_limits(codes)
            np.testing.assert_allclose(chances.cumsum(axis=1), upto, atol=1e-9)
            np.testing.assert_allclose(upto - below, chances, atol=1e-9)
            np.testing.assert_allclose(upto[:, -1], 1)
        else:
            shares = stats.norm.cdf(np.linspace(-4, 4, 4001))[None]
            grid = child.quantile(shares)
            density = np.exp(child.log_density((grid[:, 1:] + grid[:, :-1]) / 2))
            assert np.abs((density * np.diff(grid)).cumsum(axis=1) - shares[:, 1:]).max() < 3e-3


def test_generated_values_follow_the_cdf_and_the_mean(score, frame):
    for child, _ in children(score, frame, 2):
        values = child.quantile(uniforms(rng(1), (2, 2000)))
        below, upto = child.cdf_limits(values)
        ranks = below + (upto - below) * rng(2).random(values.shape)
        assert stats.kstest(ranks.ravel(), "uniform").pvalue > 1e-3
        errors = values - child.mean_estimate(uniforms(rng(3), values.shape))
        assert abs(errors.mean()) < 4 * stats.sem(errors.ravel())


def test_the_data_look_like_draws_and_the_predictive_density_averages_them(score, frame):
    values, fitted = score.prepare(frame).table.T, score.fit(frame)
    for node, parents in FAMILIES:
        posterior = fitted.posterior(node, parents)
        child = posterior.draw(400, rng()).given(values[parents, None])
        below, upto = child.cdf_limits(values[None, node])
        ranks = below[0] + (upto[0] - below[0]) * rng(1).random(len(frame))
        assert stats.kstest(ranks, "uniform").pvalue > 1e-4
        averaged = log_sum(child.log_density(values[None, node])) - np.log(400)
        found = posterior.log_predictive(values[node], values[parents], rng(2))
        assert np.abs(found - averaged).mean() < 0.05


def test_a_draw_keeps_its_parameters_and_reads_its_own_parents(score, frame):
    values, fitted = score.prepare(frame).table.T, score.fit(frame)
    for node, parents in FAMILIES:
        parameters = fitted.posterior(node, parents).draw(3, rng())
        given, seen = values[parents, :6].reshape(-1, 3, 2), values[node, :6].reshape(3, 2)
        each = parameters.given(given).log_density(seen)
        shared = parameters.given(values[parents, None]).log_density(values[None, node])
        np.testing.assert_allclose(each, [shared[i, 2 * i : 2 * i + 2] for i in range(3)])
        if (slopes := parameters.slopes()) is not None and parents:
            half = np.full((3, 2), 0.5)
            low, high = (parameters.given(x).mean_estimate(half) for x in (given, given + 1))
            np.testing.assert_allclose((high - low)[:, 0], slopes.sum(axis=1))


def assert_alike(one, other, dataset):
    for node, parents in FAMILIES:
        name, names = dataset.names[node], [dataset.names[parent] for parent in parents]
        assert one.local(name, names) == pytest.approx(other.local(name, names), abs=1e-3)
        expected = predictions(one, dataset, node, parents)
        np.testing.assert_allclose(predictions(other, dataset, node, parents), expected, atol=1e-3)


def test_the_order_of_columns_and_of_parents_does_not_matter(score, frame):
    dataset, fitted = score.prepare(frame), score.fit(frame)
    assert_alike(fitted, score.fit(frame.iloc[:, ::-1]), dataset)
    for node, parents in FAMILIES:
        one, other = (predictions(fitted, dataset, node, x) for x in (parents, parents[::-1]))
        assert np.abs(one - other).mean() < 0.1


def test_a_fit_survives_pickling_and_a_score_its_description(score, frame):
    fitted = score.fit(frame)
    assert_alike(fitted, pickle.loads(pickle.dumps(fitted)), score.prepare(frame))
    assert score_from_description(json.loads(json.dumps(score.describe()))) == score


def test_a_weight_is_a_repeated_row(score, frame):
    repeated = pd.concat([frame, frame[:50]], ignore_index=True)
    weighted = score.fit(frame, weights=1 + (np.arange(len(frame)) < 50))
    assert_alike(score.fit(repeated), weighted, score.prepare(frame))


def test_rows_that_set_a_variable_say_nothing_of_its_family(score, frame):
    for node, parents in FAMILIES[2:]:
        name = frame.columns[node]
        options = {"interventions": pd.DataFrame({name: np.arange(len(frame)) >= 120})}
        shuffled = frame.copy()
        shuffled.loc[120:, name] = frame[name][:119:-1].array
        dataset, fits = score.prepare(frame), [score.fit(x, **options) for x in (frame, shuffled)]
        one, other = (predictions(fit, dataset, node, parents) for fit in fits)
        np.testing.assert_allclose(one, other, atol=1e-3)


def test_a_variable_that_was_always_set_has_its_prior(score, frame):
    always = pd.DataFrame({"x1": True, "x3": True}, frame.index)
    dataset, fitted = score.prepare(frame), score.fit(frame, interventions=always)
    for node, parents in FAMILIES:
        assert np.isfinite(predictions(fitted, dataset, node, parents)).all()


def test_a_mixture_draws_its_forms_by_their_weights():
    def form(number):
        return Regression(np.eye(1) * 1e6, np.ones(1), np.array([100.0 * number]), 1e6, 1e6)

    mixture, none = Mixture(np.log([1.0, 3.0]) - 50, form), np.empty((0, 1, 2))
    values = mixture.draw(4000, rng()).given(none).quantile(np.full((1, 2), 0.5))
    assert stats.binomtest(int((values[:, 0] > 50).sum()), 4000, 0.75).pvalue > 1e-3
    found = mixture.log_predictive(np.array([0.0, 100.0]), none[:, 0], rng())
    peak = Normal(np.zeros(1), np.ones(1)).log_density(np.zeros(1))
    np.testing.assert_allclose(found, np.log([0.25, 0.75]) + peak, atol=1e-4)


def test_a_function_has_no_parameters():
    with pytest.raises(ValueError, match="no parameters"):
        as_score(lambda name, parents: 0.0).fit(gaussian_frame()).posterior(0, [])


def test_the_marginal_likelihood_is_in_the_units_of_the_data(score):
    frame = FRAMES[score.columns]().iloc[:, :4]
    found = log_marginal_likelihood(frame, score)
    textbook = log_marginal_likelihood(frame, "mixed-bic")
    assert found == pytest.approx(textbook, abs=0.3 * len(frame))
    if score.columns != "categories":
        scaled = log_marginal_likelihood(frame.assign(x3=1000 * frame["x3"]), score)
        assert scaled - found == pytest.approx(-len(frame) * np.log(1000), abs=0.01)


def test_the_marginal_likelihood_counts_the_jacobian_of_a_transform():
    logs = gaussian_frame(size=2) / 20
    expected = log_marginal_likelihood(logs, "bge") - logs.sum(axis=None)
    assert log_marginal_likelihood(np.exp(logs), "bge", transform=True) == pytest.approx(
        expected, abs=8
    )
