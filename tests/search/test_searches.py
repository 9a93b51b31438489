"""PC, Bfci, BfciScoreCheck and the pag command."""

import json
import pickle
from argparse import ArgumentParser
from functools import partial
from itertools import count

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet._utils.clock import Clock
from bayesnet.cli.commands import pag as command
from bayesnet.graphs.marks import ARROW, CIRCLE
from bayesnet.scores.ancestral import ricf
from bayesnet.search.bfci import start as bfci_start
from tests.support.graph_cases import graph, hidden_nodes, random_dag, shd

pytestmark = pytest.mark.filterwarnings("ignore:The score check could not")

pc, bfci, checked = (partial(f, progress=False) for f in (bn.pc, bn.bfci, bn.bfci_score_check))

CONFOUNDED = graph("a --> b, u --> b, u --> c, d --> c").to_networkx()
# Only {a, b, c} separates x from y, and c is adjacent to neither.
BEYOND_NEIGHBOURS = graph("x <-> a, y <-> b, a --> y, b --> x, c --> a, c --> b")


def noisy(seed, size=12, rows=300):
    return bn.simulate(size, rows, mean_degree=3.5, latents=3, seed=seed)[0]


def confounded_data():
    return bn.simulate(rows=5000, dag=CONFOUNDED, seed=0)[0].drop(columns="u")


def test_with_an_oracle_pc_finds_the_cpdag_and_true_witnesses():
    rng = np.random.default_rng(0)
    for _ in range(30):
        dag = random_dag(rng, 9, rng.uniform(1, 4))
        found = pc(bn.SeparationOracle(dag))
        assert found == bn.cpdag(dag)
        for x, y in nx.non_edges(dag.to_undirected()):
            assert nx.is_d_separator(dag, x, y, set(found.sepset(x, y)))
        assert all(found.sepset(x, y) is None for x, y in dag.edges)


@pytest.mark.parametrize("options", [{}, {"do_legality_gating": False}, {"use_max_p": True}])
def test_with_an_oracle_bfci_finds_the_pag(options):
    rng = np.random.default_rng(1)
    for case in range(40):
        dag = random_dag(rng, 12, rng.uniform(2, 4.5))
        hidden = hidden_nodes(rng, dag, 3, case % 2)
        assert bfci(bn.SeparationOracle(dag, *hidden), **options) == bn.dag_to_pag(dag, *hidden)


def test_the_possible_dsep_pass_and_its_limits(monkeypatch):
    complete = np.triu(np.ones((5, 5), bool), 1)
    monkeypatch.setattr(bfci_start, "_imap_from_tests", lambda *_: complete)
    search = partial(bfci, bn.SeparationOracle(BEYOND_NEIGHBOURS))
    truth = bn.mag_to_pag(BEYOND_NEIGHBOURS)
    assert search() == search(max_possible_dsep_path_length=2) == truth
    last = search().removals[-1]
    assert (last.step, last.edges) == ("possible_dsep", {("x", "y"): ("a", "b", "c")})
    for options in (
        {"use_possible_dsep": False},
        {"max_possible_dsep_path_length": 1},
        {"depth": 2},
    ):
        assert search(**options) != truth


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_score_check": True},
        {"do_legality_gating": False},
        {"do_legality_gating": False, "exclude_selection_bias": True, "alpha": 1e-6},
        {"complete_rule_set_used": False, "use_max_p": True},
        {"max_discriminating_path_length": 0, "depth": 1},
        {"test": "poisson-bic", "boss_use_bes": True, "num_starts": 2},
    ],
)
def test_every_pag_is_legal_and_ignores_the_order_of_the_columns(options):
    for seed in range(8):
        data = noisy(seed)
        pag = bfci(data, "bic", **options)
        plain = bn.MixedGraph(pag.names, pag.marks)
        assert bn.is_legal_pag(plain if options.get("complete_rule_set_used", True) else pag)
        shuffled = data.sample(frac=1, axis=1, random_state=seed)
        again = bfci(shuffled, "bic", parallelized=True, num_threads=2, **options)
        assert (again, again.removals, again.names) == (pag, pag.removals, tuple(shuffled))


def test_pc_ignores_the_order_and_the_names_of_the_columns():
    for seed in range(10):
        data = noisy(seed)
        found, order = pc(data), np.random.default_rng(seed).permutation(12)
        assert np.array_equal(pc(data.to_numpy()[:, order]).marks, found.marks[order][:, order])
        assert nx.is_directed_acyclic_graph(nx.DiGraph(found.directed))


def test_the_score_check_never_lowers_the_bic():
    outcomes = set()
    for seed in range(15):
        data = noisy(seed, rows=2000)
        pag = checked(data, "bic", exclude_selection_bias=True, score_check_penalty_discount=2)
        before, after = (bn.ricf(mag, data).bic(2) for mag in (pag.start, bn.pag_to_mag(pag)))
        assert (pag.start_bic, pag.bic) == pytest.approx((before, after))
        changes = [removal.bic_change for removal in pag.removals if removal.accepted]
        assert min(changes, default=0) >= 0
        assert after - before == pytest.approx(sum(changes), abs=1e-5)
        outcomes |= {removal.outcome for removal in pag.removals}
    assert outcomes == {"accepted", "score", "illegal"}


def test_the_record_of_a_removal(capsys):
    data = confounded_data()
    pag = pickle.loads(pickle.dumps(checked(data, verbose=True)))
    assert pag.edge_strings() == ["a o-> b", "b <-> c", "d o-> c"]
    (row,) = pag.removal_table().itertuples()
    assert (row.step, row.sepset, row.outcome) == ("adjacency", [], "accepted")
    assert "accepted (legal, and the BIC changes by +" in capsys.readouterr().err
    assert checked(data, lv_heuristic_only=True) == bn.dag_to_pag(pag.start) != pag
    assert checked(bn.Covariance(data.cov(), len(data))) == pag


def test_without_a_fit_legality_alone_decides(monkeypatch):
    with pytest.warns(UserWarning, match="no covariance matrix"):
        pag = checked(bn.SeparationOracle(CONFOUNDED, ["u"]))
    assert pag == bn.dag_to_pag(CONFOUNDED, ["u"])
    covariance = bn.Covariance(confounded_data().cov(), 5000)
    assert checked(bn.SeparationOracle(CONFOUNDED, ["u"]), covariance_matrix=covariance).bic < 0
    monkeypatch.setattr(ricf, "fit_district", lambda *_: (ricf.UNCONVERGED, np.nan))
    with pytest.warns(UserWarning, match="did not converge"):
        pag = checked(noisy(0))
    assert pag == bfci(noisy(0))
    assert all(removal.score_check_failure for removal in pag.removals if removal.accepted)


def test_the_repair_is_recorded():
    runs = [bfci(noisy(seed, 20), "bic", do_legality_gating=False) for seed in range(10)]
    restored = [(pag, each) for pag in runs for each in pag.removals if each.step == "repair"]
    assert restored
    assert all(pag.marks[*pag.indices(*each.edges)] for pag, each in restored)


def test_the_incomplete_rules_leave_out_tails_only():
    dag = graph("a --> b, a --> c, b --> d, c --> d")
    assert "b --> d" in bfci(bn.SeparationOracle(dag)).edge_strings()
    assert "b o-> d" in bfci(bn.SeparationOracle(dag), complete_rule_set_used=False).edge_strings()


@pytest.mark.parametrize("search", [pc, bfci, checked, partial(bfci, exclude_selection_bias=True)])
@pytest.mark.filterwarnings("ignore:The knowledge allows no edge")
def test_knowledge_holds_even_if_it_is_wrong(search):
    for seed in range(12):
        data = noisy(seed)
        a, b, c, d, e, f, *rest = np.random.default_rng(seed).permutation(data.columns).tolist()
        knowledge = bn.Knowledge([[a, b, c, d], rest], [(a, b), (e, f)], forbidden_within=[1])
        found = search(data, knowledge=knowledge)
        forbidden, required, _ = knowledge.masks(found.names)
        assert not (found.directed & forbidden).any()
        assert found.directed[required].all()
        assert search is pc or bn.is_legal_pag(bn.MixedGraph(found.names, found.marks), knowledge)


def test_a_forbidden_direction_does_not_rule_out_confounding():
    data, neither = confounded_data(), bn.Knowledge(forbidden=[("b", "c"), ("c", "b")])
    for knowledge in (neither, bn.Knowledge(tiers=[["a", "b"], ["c", "d"]])):
        assert "b <-> c" in checked(data, knowledge=knowledge).edge_strings()
    with pytest.warns(UserWarning, match="b and c.*may be confounded"):
        assert pc(data, knowledge=neither).edge_strings() == ["a --- b", "c --- d"]


def test_a_forbidden_edge_gives_an_arrowhead_only_without_selection():
    search = partial(bfci, confounded_data()[["b", "c"]], knowledge=bn.Knowledge([["b"], ["c"]]))
    assert search().marks[0, 1] == CIRCLE
    assert search(exclude_selection_bias=True).marks[0, 1] == ARROW


@pytest.mark.parametrize("search", [pc, bfci])
def test_categories_and_mixed_columns_get_a_fitting_test(search):
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, size=(2, 2000))
    total = a + b + rng.normal(size=2000) / 2
    for c, test in ((total, "ScoreTest"), (total > 1, "GSquared")):
        found = search(pd.DataFrame({"a": a, "b": b, "c": c}))
        assert [edge[0] + edge[-3:] for edge in found.edge_strings()] == ["a> c", "b> c"]
        assert test in " ".join(found.notes)


@pytest.mark.parametrize("search", [pc, bfci])
def test_missing_values_are_refused_or_dropped(search):
    data = noisy(0)
    data.loc[:9, "X3"] = np.nan
    for options in ({}, {"missing": "impute"}):
        with pytest.raises(ValueError, match=r"X3 10.*drop"):
            search(data, **options)
    assert search(data, missing="drop") == search(data.dropna())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 2}, "alpha"),
        ({"alpha": 0.05, "test": bn.PoissonBICTest()}, "no effect"),
        ({"test": "chi"}, "fisher-z"),
        ({"test": bn.GSquared(), "score": "bic"}, "needs categories"),
        ({"test": bn.SeparationOracle(CONFOUNDED)}, "must share"),
        ({"depth": -2}, "depth"),
        ({"use_max_p": "no"}, "use_max_p"),
        ({"time_limit": 0}, "time_limit"),
        ({"covariance_matrix": np.eye(12)}, "Covariance"),
        ({"knowledge": bn.Knowledge(required=[("X0", "zz")])}, "zz"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        checked(noisy(0), **options)


@pytest.mark.parametrize("gating", [True, False])
@pytest.mark.parametrize("checks", [0, 60, 300])
def test_the_time_limit_returns_a_legal_pag(monkeypatch, checks, gating):
    ticks = count()
    monkeypatch.setattr(Clock, "seconds", property(lambda _: 1e3 * (next(ticks) >= checks)))
    with pytest.warns(UserWarning, match="time_limit"):
        pag = bfci(noisy(1, 20), do_legality_gating=gating)
    assert pag.stop_reason == "time_limit"
    assert bn.is_legal_pag(pag)
    with pytest.warns(UserWarning, match="time_limit"):
        assert pc(noisy(1)).stop_reason == "time_limit"


def test_an_interrupt_returns_a_legal_pag(monkeypatch):
    def interrupt(clock, ticks=iter(range(100))):  # noqa: B008
        if next(ticks, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(Clock, "check", interrupt)
    with pytest.warns(UserWarning, match="interrupted"):
        pag = bfci(noisy(1, 20))
    assert pag.stop_reason == "interrupted"
    assert bn.is_legal_pag(pag)


def test_a_hub_is_searched_in_part_and_named():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 41))
    values[:, 1:] += 0.5 * values[:, :1]
    with pytest.warns(UserWarning, match="around 'X0'"):
        assert (pc(values, alpha=1e-5).marks[0] > 0).sum() == 40
    assert len(bfci(values, bn.BIC(2)).edge_strings()) == 40


@pytest.mark.parametrize("name", ["tetrad_bfci", "tetrad_bfci_small"])
def test_no_worse_than_tetrad(shared, name):
    cases = json.loads((shared / f"reference/{name}.json").read_text())["cases"]
    searches = {
        "lv_heuristic": partial(bfci, lv_heuristic_only=True),
        "bfci_gated": bfci,
        "bfci_score_check": checked,
    }
    for variant, search in searches.items():
        excess = 0
        for case in cases:
            truth = bn.MixedGraph.from_edge_strings(case["true_pag"], case["nodes"])
            found = search(shared / "reference" / case["data"], bn.BIC(2))
            excess += shd(found, truth) - case["results"][variant]["metrics"]["shd"]
        assert excess <= 0, variant


def run(*arguments):
    parser = ArgumentParser()
    command.add_arguments(parser)
    return command.run(parser.parse_args(list(map(str, arguments))))


def test_the_command(tmp_path, capsys):
    path = tmp_path / "data.csv"
    confounded_data().to_csv(path, index=False)
    assert run(path, "-o", tmp_path / "pag.dot") == 0
    out, err = capsys.readouterr()
    assert out == "a o-> b\nb <-> c\nd o-> c\n"
    assert "BfciScoreCheck kept 3 of the 4 edges" in err
    assert bn.read_graph(tmp_path / "pag.dot").edge_strings() == out.splitlines()
    assert run(path, "--search", "bfci", "--heuristic-only", "--format", "tetrad", "--quiet") == 0
    out, err = capsys.readouterr()
    assert out.splitlines()[-1].startswith("4.")
    assert "kept" not in err
    with pytest.warns(UserWarning, match="time_limit"):
        assert run(path, "--time-limit", 1e-9) == 3
    for options, message in [
        (("-o", path), "would overwrite"),
        (("--interventions", "a"), "obs"),
    ]:
        with pytest.raises(ValueError, match=message):
            run(path, *options)
