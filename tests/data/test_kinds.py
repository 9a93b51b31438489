"""The kind of each column: what is inferred, and what `types` sets."""

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.data.simulation import KINDS


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    grades = pd.Categorical.from_codes(rng.integers(3, size=300), ["low", "mid", "high"], True)
    return pd.DataFrame(
        {
            "dose": rng.normal(size=300),
            "age": rng.integers(20, 80, 300),
            "pain": rng.integers(1, 8, 300),
            "grade": grades,
            "visits": rng.negative_binomial(1, 0.2, 300),
            "falls": rng.poisson(2.5, 300),
            "died": rng.integers(2, size=300),
            "site": rng.choice(["north", "south", "east"], 300),
        }
    )


def kinds(table, **options):
    return bn.Adaptive().prepare(table, **options).describe()["types"]


def test_kinds_are_inferred_printed_and_stored(table, capsys):
    run = bn.sample(table, method="exact", draws=10, seed=1, progress=False)
    expected = ["continuous"] * 2 + ["ordinal"] * 2 + ["count"] * 2 + ["nominal"] * 2
    assert bn.settings_of(run)["data"]["types"] == dict(zip(table, expected, strict=True))
    assert "2 ordinal: pain (7), grade (3). 2 count: visits, falls." in capsys.readouterr().err


def test_types_and_categorical_override_them(table):
    types = {"pain": "nominal", "age": "count", "falls": "Ordinal", "visits": "continuous"}
    assert kinds(table, types=types).items() >= {x: y.lower() for x, y in types.items()}.items()
    assert (
        kinds(table, categorical=["pain"]).items()
        >= {"pain": "nominal", "falls": "continuous"}.items()
    )
    ordered = bn.Adaptive().prepare(table, types={"site": ["south", "east", "north"]})
    assert ordered.variables[-1].kind == "ordinal"
    assert ordered.levels[-1] == ("south", "east", "north")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": ["pain"]}, "types must map"),
        ({"types": {"ache": "ordinal"}}, "no column named 'ache'"),
        ({"types": {"pain": "rating"}}, "'pain' one of continuous"),
        ({"types": {"dose": "count"}}, "'dose' is a count, but has"),
        ({"types": {"site": "ordinal"}}, "'site' is ordinal, but its words"),
        ({"types": {"pain": "count"}, "categorical": ["pain"]}, "disagree about 'pain'"),
    ],
)
def test_a_kind_that_cannot_be_is_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        kinds(table, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_every_simulated_kind_follows_its_graph(kind):
    table, truth = bn.simulate(6, 1500, kind=kind, seed=3)
    found = {frozenset(edge) for edge in bn.boss(table).edges}
    assert len(found ^ set(map(frozenset, truth.edges))) <= 2
