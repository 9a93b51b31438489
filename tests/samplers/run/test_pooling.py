"""A run adds imputations until their error is within its precision."""

import numpy as np
import pytest

import bayesnet as bn
from bayesnet.posterior.draws import verdict_shown
from bayesnet.posterior.schema import parents_of, stat_of
from bayesnet.samplers import problem
from bayesnet.samplers.run import pooling, supervision

OPTIONS = {"score": "bic", "seed": 2, "progress": False, "precision": 0.045, "draws": 200}


@pytest.fixture(scope="module")
def data():
    data = bn.simulate(4, 60, seed=3)[0]
    return data.mask(np.random.default_rng(0).random(data.shape) < 0.25)


@pytest.fixture(scope="module")
def whole(data):
    return bn.sample(data, **OPTIONS)


def copies(result):
    return stat_of(result, "imputation").max() + 1


@pytest.mark.parametrize("options", [{}, {"method": "exact"}, {"replicas": 1}], ids=str)
def test_the_added_copies_give_the_mean_of_their_exact_posteriors(data, whole, options):
    result = bn.sample(data, **OPTIONS, **options) if options else whole
    verdict, found = bn.check(result), bn.edge_probabilities(result)
    assert verdict.converged
    assert copies(result) > 10
    assert 0.025 < verdict.edges["imputation_mcse"].max() < 0.045
    exact = bn.exact_edge_probabilities(data, "bic", seed=2, imputations=int(copies(result)))
    # A copy's few draws hide up to half of its error, which then counts as that of imputing.
    assert float(abs(found - exact).max()) < 7 * verdict.edges["mcse"].max()
    assert float(exact["mcse"].max()) == pytest.approx(verdict.edges["imputation_mcse"].max(), 0.2)


def test_a_costly_table_warms_up_on_two_imputations_and_ends_with_ten_or_more(monkeypatch):
    table = bn.simulate(6, 200, kind="mixed", seed=3)[0]
    table.iloc[0, 0] = np.nan
    monkeypatch.setattr(problem, "is_dear_to_search", lambda _: True)
    options = {"seed": 2, "progress": False, "precision": 0.045, "draws": 200, "cores": 1}
    whole = bn.sample(table, **options)
    assert bn.check(whole).converged
    assert 10 <= copies(whole) < 20
    exact = bn.exact_edge_probabilities(table, seed=2, imputations=int(copies(whole)))
    gap = float(abs(bn.edge_probabilities(whole) - exact).max())
    assert gap < 4 * bn.check(whole).max_error

    added, lanes = [], pooling._lanes
    with monkeypatch.context() as patch, verdict_shown():
        patch.setattr(pooling, "_lanes", lambda *given: added.append(1) or lanes(*given))
        patch.setattr(supervision.Supervisor, "expired", lambda _: len(added) >= 2)
        patch.setattr(supervision, "_GRACE_SECONDS", 60)
        part = bn.sample(table, **options)
    assert "The run ended with only 4 imputations." in bn.check(part).problems
    resumed = bn.sample(table, **options, resume=part)
    np.testing.assert_array_equal(parents_of(resumed), parents_of(whole))

    with verdict_shown():
        assert not bn.check(bn.sample(table, **options, resume=part, sweeps=400)).converged
        fixed = bn.sample(table, **options, sweeps=50)
    assert bn.check(bn.sample(table, **options, resume=fixed)).converged
    with pytest.raises(ValueError, match="imputations=2, not 10"):
        bn.sample(table, **options, resume=part, imputations=10)


def test_too_few_fixed_imputations_are_not_converged(data):
    with pytest.warns(bn.ConvergenceWarning):
        result = bn.sample(data, **OPTIONS, imputations=10)
    verdict = bn.check(result)
    assert copies(result) == 10
    assert "too few imputations" in verdict.problems[0]
    assert verdict.advice == ("Leave `imputations` out, so that the run adds as many as it needs.",)


def test_a_run_stopped_while_adding_goes_on_to_the_same_draws(data, whole, monkeypatch):
    added, lanes = [], pooling._lanes
    with monkeypatch.context() as patch, verdict_shown():
        patch.setattr(pooling, "_lanes", lambda *given: added.append(1) or lanes(*given))
        patch.setattr(supervision.Supervisor, "expired", lambda _: len(added) >= 10)
        patch.setattr(supervision, "_GRACE_SECONDS", 60)
        part = bn.sample(data, **OPTIONS, cores=1)
    assert copies(part) == 20
    assert "Raise `time_limit`" in bn.check(part).advice[0]
    np.testing.assert_array_equal(
        parents_of(bn.sample(data, **OPTIONS, resume=part)), parents_of(whole)
    )


def test_imputations_that_the_clock_cut_short_are_not_trusted_or_kept(data, whole, monkeypatch):
    with monkeypatch.context() as patch, verdict_shown():
        patch.setattr(supervision.Supervisor, "expired", lambda _: True)
        patch.setattr(supervision, "_GRACE_SECONDS", 60)
        exact = bn.sample(data, **OPTIONS | {"precision": 0.4}, method="exact")
        part = bn.sample(data, **OPTIONS)
    assert "before the imputations were finished" in bn.check(exact).problems[0]
    gaps = bn.edge_probabilities(bn.sample(data, **OPTIONS, resume=part)) - bn.edge_probabilities(
        whole
    )
    assert float(abs(gaps).max()) < 0.1


def test_queries_remake_only_some_of_the_copies(data, whole):
    effects = bn.effect(whole, data, "X0", "X1", (0, 1))
    chance = bn.path_probabilities(whole).sel(source="X0", target="X1")
    assert float((effects != 0).mean()) == pytest.approx(float(chance))
