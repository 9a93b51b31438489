"""The grid of posteriors and samplers on which `sample` is compared with enumeration."""

import warnings
import zlib

import numpy as np

import bayesnet as bn
from bayesnet.posterior.schema import log_score_of, parents_of
from tests.support.enumeration import dag_numbers, enumerate_posterior, whole_dag_test
from tests.support.sampling import NAMES, table, target_of

SAMPLERS = {
    "order": {},
    "order, untempered": {"replicas": 1},
    "order, K=1": {"candidates": 1},
    "order, K=2": {"candidates": 2},
    "order, untempered, K=1": {"replicas": 1, "candidates": 1},
    "order, untempered, K=2": {"replicas": 1, "candidates": 2},
    "order prior": {"order_prior": True},
    "order prior, K=1": {"order_prior": True, "candidates": 1},
    "order prior, untempered, K=2": {"order_prior": True, "replicas": 1, "candidates": 2},
    "structure": {"method": "structure"},
    "structure, edge": {"method": "structure", "moves": ("edge",)},
    "structure, reversal": {"method": "structure", "moves": ("edge", "reversal")},
    "structure, blanket": {"method": "structure", "moves": ("edge", "blanket")},
    "exact": {"method": "exact"},
    "exact, order prior": {"method": "exact", "order_prior": True},
}


def rugged(name, parents):
    """No structure at all, and holes: a family may be allowed though a part of it is not."""
    if (name, parents) in (("c", ["a"]), ("b", ["a", "d"])):
        return -np.inf
    return zlib.crc32(f"{name}|{parents}".encode()) % 1000 / 400


def posteriors(size):
    """Data and options by name. All are diffuse, so that many DAGs are drawn often."""
    numbers = table(size, rows=40)
    categories, mixed = (table(size, 60, kind, 1.0) for kind in ("categories", "mixed"))
    rng = np.random.default_rng(1)
    targets = rng.choice(["none", "none", "a", "c"], 60)
    tiers = bn.Knowledge(tiers=[["b", "c"], ["a", *NAMES[3:size]]])
    hard = bn.Knowledge(required=[("c", "b")], forbidden=[("a", "d"), ("b", "a")])
    soft = bn.Knowledge(probabilities={("d", "a"): 0.9, ("a", "b"): 0.05})
    last = mixed.select_dtypes(float).columns[-1]
    cases = {
        "bge": (numbers, {"score": "bge", "prior": "uniform"}),
        "bic": (numbers, {"score": "bic"}),
        "zhang-shen": (numbers, {"score": "zhang-shen", "prior": bn.EdgePenalty(-3)}),
        "poisson": (numbers, {"score": "poisson"}),
        "bdeu": (categories, {"score": bn.BDeu(ess=4), "prior": "uniform"}),
        "discrete bic": (categories, {"score": bn.DiscreteBIC(), "prior": bn.EdgePenalty(-0.5)}),
        "mixed": (mixed, {"score": "mixed-bic", "prior": "uniform"}),
        "adaptive": (
            mixed.assign(**{last: mixed[last] ** 3}),
            {"score": "adaptive", "prior": "uniform"},
        ),
        "custom": (numbers, {"score": bn.CustomScore(rugged)}),
        "parent limit": (numbers, {"prior": bn.EdgePenalty(-1), "max_parents": 2}),
        "tiers": (numbers, {"prior": bn.EdgePenalty(-1), "knowledge": tiers}),
        "required, forbidden": (numbers, {"prior": "uniform", "knowledge": hard}),
        "required, limit": (numbers, {"prior": "uniform", "knowledge": hard, "max_parents": 2}),
        "soft knowledge": (numbers, {"knowledge": soft}),
        "interventions": (numbers.assign(set=targets[:40]), {"interventions": "set"}),
        "interventions, mixed": (
            mixed.assign(set=targets),
            {"score": "mixed-bic", "interventions": "set"},
        ),
        "weights": (categories, {"score": "bdeu", "weights": rng.integers(3, size=60)}),
    }
    return {name: (data, {"score": "bge"} | options) for name, (data, options) in cases.items()}


def compare(data, options, sampler, *, draws, seed, stretch=1):
    """Run `sample`, check each draw's score, and return the fit of the whole-DAG test."""
    thin = 16 if sampler.get("candidates") == 1 else 3  # parents outside the tables mix slowly
    options = options | {"transform": False}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*(max_parents|converged)")
        run = {
            "draws": draws,
            "sweeps": draws * thin * stretch,
            "seed": seed,
            "cores": 1,
            "progress": False,
        }
        result = bn.sample(data, **run, **options, **sampler)
    assert (bn.settings_of(result)["stop_reason"] == "exact") == (sampler.get("method") == "exact")
    order_prior = sampler.get("order_prior", False)
    posterior = enumerate_posterior(target_of(data, **options), order_prior=order_prior)
    expected = posterior.log_scores[dag_numbers(parents_of(result), posterior)]
    np.testing.assert_allclose(log_score_of(result), expected, rtol=1e-9, atol=1e-8)
    return whole_dag_test(parents_of(result), posterior)
