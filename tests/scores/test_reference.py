"""Agreement with the numbers that Tetrad, BiDAG and bnlearn recorded.

A family's score depends only on a few counts or moments, so the first tests quote those and need no
file. The versions were Tetrad 7.6.10, BiDAG 2.1.4 and bnlearn 5.1.
"""

import json

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.scores.gaussian.zhang_shen import zhang_shen_lambda

FAMILY = ["child", "a", "b"]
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


def rows_with(count, means, covariance):
    """Columns `child`, `a` and `b`, which have exactly these moments."""
    noise = np.random.default_rng(0).normal(size=(count, 3))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0] * (count - 1) ** 0.5
    return pd.DataFrame(means + white @ np.linalg.cholesky(covariance).T, columns=FAMILY)


@pytest.mark.parametrize(
    ("score", "quoted"),
    [
        (bn.BDeu(), -221.014022123115),  # BiDAG and bnlearn
        (bn.BDeu(ess=10), -223.772716778404),  # both
        (bn.DiscreteBIC(), -223.901261769112),  # bnlearn
    ],
    ids=repr,
)
def test_a_family_of_asia_scores_as_quoted(score, quoted):
    cells = np.indices((2, 2, 2)).reshape(3, -1).T
    counts = [527, 365, 0, 1, 25, 29, 12, 41]
    frame = pd.DataFrame(np.repeat(cells, counts, axis=0), columns=FAMILY)
    assert score.fit(frame).local("child", ["a", "b"]) == pytest.approx(quoted, abs=1e-8)


@pytest.mark.parametrize(
    ("score", "quoted"),
    [
        (bn.BGe(standardize=False), -1680.08393857073),  # BiDAG, and bnlearn with a prior mean of 0
        (bn.BGe(standardize=False, alpha_mu=0.1), -1678.13060002433),  # BiDAG
        (bn.MixedBIC(), -1653.88269315769),  # bnlearn's bic-g
    ],
    ids=repr,
)
def test_a_family_of_boston_housing_scores_as_quoted(score, quoted):
    means = [22.532806324111, 0.55469505928854, 12.653063241107]  # medv, nox, lstat
    covariance = [
        [84.586723594099, -0.45541243165186, -48.44753831644],
        [-0.45541243165186, 0.013427635718115, 0.48894616763981],
        [-48.44753831644, 0.48894616763981, 50.994759508864],
    ]
    fitted = score.fit(rows_with(506, means, covariance))
    assert fitted.local("child", ["a", "b"]) == pytest.approx(quoted, abs=1e-8)


@pytest.mark.parametrize(
    ("score", "quoted"),
    [
        (bn.BIC(), -12507.500585652628 / 2),
        (bn.BIC(penalty_discount=2), -12522.131022432133 / 2),
        (bn.PoissonPrior(), -4121.778824600251),
        (bn.PoissonPrior(poisson_lambda=2), -4120.392530239131),
        (bn.ZhangShen(m0=0), -4136.427113519087),
        (bn.ZhangShen(risk_bound=0.001, m0=0), -4155.937830251184),
    ],
    ids=repr,
)
def test_a_family_of_airfoil_scores_as_tetrad_did(score, quoted):
    covariance = np.eye(6)  # the number of variables enters some penalties
    covariance[:3, :3] = [
        [242.51161382517, 0.0055159427261766, 13.439955542001],
        [0.0055159427261766, 0.0087498678647321, -0.15239629097978],
        [13.439955542001, -0.15239629097978, 47.591463183142],
    ]  # Velocity, Chord, Pressure
    fitted = score.fit(bn.Covariance(covariance, 1503, [*FAMILY, "c", "d", "e"]))
    assert fitted.local("child", ["a", "b"]) == pytest.approx(quoted, abs=1e-8)


@pytest.mark.parametrize(
    ("variables", "m0", "risk", "quoted"),
    [
        (2, 0, 0.1, 7.6383520679938055),
        (20, 5, 0.01, 18.41063110818046),
        (1000, 10, 0.01, 27.3213458517986),
    ],
)
def test_zhang_shen_lambda_is_as_tetrad_gave_it(variables, m0, risk, quoted):
    assert zhang_shen_lambda(variables, m0, risk) == pytest.approx(quoted, abs=1e-8)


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
