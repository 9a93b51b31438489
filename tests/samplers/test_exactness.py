"""Every method of `sample` draws whole DAGs with the frequencies that enumeration gives."""

import zlib

import numpy as np
import pytest

import bayesnet as bn
from bayesnet.posterior.schema import parents_of
from tests.support.exactness import SAMPLERS, compare, posteriors
from tests.support.sampling import table

pytestmark = pytest.mark.usefixtures("chains_alone")

POSTERIORS = posteriors(4)
# Every sampler meets these posteriors, and every posterior meets these samplers.
# benchmarks/exactness.py has all pairs, and more draws.
HARD_POSTERIORS = ("custom", "required, limit")
MAIN_SAMPLERS = ("order, untempered", "order, K=2", "structure", "exact")
PAIRS = [
    (posterior, sampler)
    for posterior in POSTERIORS
    for sampler in SAMPLERS
    if posterior in HARD_POSTERIORS or sampler in MAIN_SAMPLERS
]


@pytest.mark.parametrize(("posterior", "sampler"), PAIRS)
def test_whole_dags_follow_the_posterior(posterior, sampler):
    seed = zlib.crc32(f"{posterior} {sampler}".encode())
    fit = compare(*POSTERIORS[posterior], SAMPLERS[sampler], draws=2500, seed=seed)
    assert fit.passed, fit
    assert fit.cells >= 10


@pytest.mark.parametrize("method", ["order", "structure", "exact"])
def test_missing_values_give_the_mean_of_the_imputations_posteriors(method):
    data = table(4, rows=60)
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.15)
    options = {"score": "bic", "imputations": 3, "seed": 5}
    exact = bn.exact_edge_probabilities(data, **options).values
    result = bn.sample(data, method=method, draws=3000, sweeps=20_000, progress=False, **options)
    gap = np.abs(bn.edge_probabilities(result).values - exact)
    assert (gap <= 5 * np.sqrt(exact * (1 - exact) / 12_000)).all()


def test_exact_results_do_not_depend_on_the_cores():
    data, _ = bn.simulate(13, 50, seed=1)  # the least at which the sums are shared out
    edges = [bn.exact_edge_probabilities(data, cores=cores).values for cores in (1, 3)]
    np.testing.assert_array_equal(*edges)
    runs = [bn.sample(data, method="exact", draws=50, seed=1, cores=cores) for cores in (1, 3)]
    np.testing.assert_array_equal(*map(parents_of, runs))
