"""Agreement with the numbers that Tetrad, BiDAG and bnlearn recorded."""

import json

import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.scores.gaussian.zhang_shen import zhang_shen_lambda

R_CASES = [
    ("bidag_boston", "bge", bn.BGe(standardize=False)),
    ("bidag_boston", "bge_am0.1", bn.BGe(standardize=False, alpha_mu=0.1)),
    ("bnlearn_boston", "bge_nu0", bn.BGe(standardize=False, alpha_w=16)),
    ("bnlearn_boston", "bic_g", bn.MixedBIC()),
    ("bidag_asia1k", "bdeu_ess1", bn.BDeu()),
    ("bidag_asia1k", "bdeu_ess10", bn.BDeu(ess=10)),
    ("bnlearn_asia1k", "bdeu_ess1", bn.BDeu()),
    ("bnlearn_asia1k", "bdeu_ess10", bn.BDeu(ess=10)),
    ("bnlearn_asia1k", "bic", bn.DiscreteBIC()),
    ("bnlearn_clgaussian1k", "bic_cg", bn.MixedBIC()),
]
# The last entry is Tetrad's scale, in units of ours.
TETRAD_CASES = [
    ("sem_bic_c1", bn.BIC(), 2),
    ("sem_bic_c2", bn.BIC(penalty_discount=2), 2),
    ("poisson_lambda1", bn.PoissonPrior(), 1),
    ("poisson_lambda2", bn.PoissonPrior(poisson_lambda=2), 1),
    ("zhang_shen_risk0.1", bn.ZhangShen(m0=0), 1),
    ("zhang_shen_risk0.001", bn.ZhangShen(risk_bound=0.001, m0=0), 1),
]


def recorded(shared, name):
    return json.loads((shared / "reference" / f"{name}.json").read_text())


@pytest.mark.parametrize(("file", "key", "score"), R_CASES)
def test_matches_bidag_and_bnlearn(shared, file, key, score):
    reference = recorded(shared, file)
    frame = pd.read_csv(shared / "reference" / reference["data"])
    fitted = score.fit(frame, categorical=[] if "boston" in file else None)
    names = frame.columns
    worst = max(
        abs(fitted.local(names[family["node"]], names[family["parents"]]) - family["scores"][key])
        for family in reference["families"]
    )
    print(f"{file} {key}: {worst:.1e}")
    assert worst < 1e-8


@pytest.mark.parametrize(("key", "score", "scale"), TETRAD_CASES)
def test_matches_tetrad(shared, key, score, scale):
    families = recorded(shared, "tetrad_scores")["families"]
    files = {family["data"] for family in families}
    fitted = {file: score.fit(pd.read_csv(shared / "reference" / file)) for file in files}
    worst = max(
        abs(scale * fitted[family["data"]].local(family["node"], family["parents"]) - family[key])
        for family in families
    )
    print(f"tetrad {key}: {worst:.1e}")
    assert worst < 1e-8


def test_zhang_shen_lambda_matches_tetrad(shared):
    table = recorded(shared, "tetrad_zhang_shen_lambda")["table"]
    worst = max(abs(zhang_shen_lambda(x["p"], x["m0"], x["risk"]) - x["lambda"]) for x in table)
    print(f"tetrad lambda: {worst:.1e}")
    assert worst < 1e-8
