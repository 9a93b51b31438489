"""The calls that `benchmarks.breadth` times, by topic. They write into the current folder."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd

import bayesnet as bn
from bayesnet.data.preparing import prepare
from bayesnet.search.imputation.imputer import impute

# Jobs come one at a time, so that one may use the files of those before it.
Jobs = Iterator[tuple[str, Callable[[], Any]]]

_EXACT_VARIABLES = 16


class Inputs:
    """One simulated network, its data in each form and, once it is sampled, its posterior."""

    def __init__(self, variables: int, rows: int, tall: tuple[int, int], wide: int) -> None:
        self.tall, self.wide = tall, wide
        both, self.truth = bn.simulate(variables, 2 * rows, latents=variables // 10, seed=1)
        self.data, self.held_out = both[:rows], both[rows:]
        self.codes = bn.simulate(variables, rows, kind="discrete", seed=1)[0]
        self.names = list(self.data)
        self.latent = [node for node in self.truth if node not in self.names]
        self.result: Any = None


def _calls(names: str, *arguments: Any, **options: Any) -> Jobs:
    for name in names.split():
        yield f"`{name}`", partial(getattr(bn, name), *arguments, **options)


def data(given: Inputs) -> Jobs:
    """Data"""
    yield from _calls("example_data")
    yield "`simulate`, tall", partial(bn.simulate, *given.tall, seed=0)
    codes = bn.simulate(*given.tall, kind="discrete", seed=0)[0]
    codes.to_parquet("tall.parquet")
    codes.to_csv("tall.csv", index=False)
    given.data.to_excel("data.xlsx", index=False)
    yield "`read_data`, tall CSV of categories", partial(bn.read_data, "tall.csv")
    yield "`read_data`, the same as Parquet", partial(bn.read_data, "tall.parquet")
    yield "`read_data`, Excel", partial(bn.read_data, "data.xlsx")
    yield "typing and checking, tall", partial(prepare, codes, transform=True)
    wide = bn.simulate(given.wide, len(given.data), seed=0)[0]
    yield "typing and checking, wide", partial(prepare, wide, transform=True)
    yield "the same, transforming every column", partial(prepare, np.exp(wide), transform=True)
    yield "`Covariance`, wide", partial(bn.Covariance, np.cov(wide.T), len(wide))
    rng = np.random.default_rng(0)
    gappy = prepare(given.data.mask(rng.random(given.data.shape) < 0.1))
    yield "10 imputations, 10% missing", partial(impute, gappy, bn.BGe(), 10, 0)


def scores(given: Inputs) -> Jobs:
    """Scores"""
    data, search = given.data, partial(bn.boss, kicks=0)
    mixed = data.assign(**{name: pd.qcut(data[name], 3) for name in given.names[::2]})
    tables = {bn.BDeu: given.codes, bn.DiscreteBIC: given.codes, bn.MixedBIC: mixed}
    tables[bn.Adaptive] = mixed
    for score in (bn.BGe, bn.BIC, bn.PoissonPrior, bn.ZhangShen, *tables):
        yield f"`{score.__name__}`", partial(search, tables.get(score, data), score())
    gains = (len(data) * data.corr() ** 2 - 20).to_dict()
    custom = bn.CustomScore(lambda name, parents: sum(gains[name][x] for x in parents))
    yield "`CustomScore` with `EdgePenalty`", partial(search, data, custom, prior=bn.EdgePenalty())
    yield "`write_jkl`, 2 parents", partial(bn.write_jkl, data, "scores.jkl", max_parents=2)
    yield from _calls("read_jkl", "scores.jkl")


def methods(given: Inputs) -> Jobs:
    """Methods"""
    sample = partial(bn.sample, seed=1, cores=1, progress=False)
    yield "`sample`, until it converges", lambda: setattr(given, "result", sample(given.data))
    sample = partial(sample, sweeps=1000)
    yield "`sample`, 1000 sweeps", partial(sample, given.data)
    yield "the same on categories", partial(sample, given.codes)
    yield "the same with `order_prior`", partial(sample, given.data, order_prior=True)
    yield 'the same with `method="structure"`', partial(sample, given.data, method="structure")
    mixed = bn.simulate(len(given.names), len(given.data), kind="mixed", seed=1)[0]
    yield "the same on mixed columns", partial(sample, mixed)
    gaps = given.data.mask(np.random.default_rng(1).random(given.data.shape) < 0.05)
    yield "the same with 5% of the cells missing", partial(sample, gaps)
    yield "the same with `lags=1`", partial(sample, given.data, lags=1)
    sites = given.data.assign(site=np.arange(len(given.data)) % 10)
    yield "the same with 10 `groups`", partial(sample, sites, groups="site")
    few = given.data.iloc[:, :_EXACT_VARIABLES]
    yield '`method="exact"`', partial(sample, few, method="exact")
    yield from _calls("exact_edge_probabilities log_marginal_likelihood", few, cores=1)
    yield from _calls(
        "exact_markov_blanket_probabilities sample_given_order",
        given.data,
        given.names,
        max_parents=2,
        cores=1,
    )


def features(given: Inputs) -> Jobs:
    """Features, the verdict and files"""
    result, (a, b, c) = given.result, given.names[:3]
    yield from _calls(
        "edge_probabilities adjacency_probabilities markov_blanket_probabilities "
        "path_probabilities compelled_probabilities reversible_probabilities edge_table "
        "v_structure_probabilities consensus best_dag best_cpdag settings_of check",
        result,
    )
    yield from _calls("parent_sets markov_blankets", result, a)
    yield from _calls("d_separation_probability", result, a, b, c)
    yield from _calls("edge_draws", result, [(a, b)])
    yield from _calls("lag_probabilities", result)
    yield "`dags`, building every one", lambda: sum(map(len, bn.dags(result)))
    yield from _calls("probability expectation", result, lambda dag: dag.has_edge(a, b))
    yield from _calls("thin", result, 10)
    yield from _calls("join", [result])
    yield from _calls("save", result, "run.nc")
    yield from _calls("load", "run.nc")


def confounders(given: Inputs) -> Jobs:
    """Hidden confounders"""
    run = partial(bn.sample, given.data, "bge", confounders=True, sweeps=1000, seed=1)
    yield "`sample` with `confounders`, 1000 sweeps", run
    yield from _calls(
        "confounding_probabilities visible_probabilities pag_table likeliest_pags "
        "hidden_cause_probability mags consensus",
        run(),
    )


def answers(given: Inputs) -> Jobs:
    """Comparisons, effects, plots and the report"""
    result, data = given.result, given.data
    dag = bn.best_dag(result)
    pag = bn.dag_to_pag(dag)
    yield "`compare` with a CPDAG", partial(bn.compare, result, dag, given.truth)
    yield "`compare` with a PAG", partial(bn.compare, result, pag, given.truth)
    comparison = bn.compare(result, dag, given.truth)
    yield from _calls("with_comparison", result, comparison)
    yield from _calls("stored_comparison", bn.with_comparison(result, comparison))
    of_one = partial(bn.total_effects, result, data, given.names[0])
    yield "`total_effects` of one source", of_one
    yield "`total_effects` of all pairs", partial(bn.total_effects, result, data)
    yield "`effect_table` of one source", partial(bn.effect_table, of_one())
    pair = given.names[:2]
    yield from _calls("effect", result, data, *pair, (0, 1))
    yield from _calls("adjustment_sets", result, *pair)
    yield from _calls("predict", result, data, given.held_out, pair[0])
    yield from _calls("generate", result, data)
    yield from _calls("write_bif", bn.boss(given.codes), given.codes, "network.bif")
    yield from _calls("predictive_log_likelihood", result, data, given.held_out)
    yield from _calls("check_model", result, data)
    model_check: bn.ModelCheck = bn.check_model(result, data)
    varied = cache(partial(bn.sensitivity, result, data, time_limit=10, cores=1, progress=False))
    yield "`sensitivity`, at most 10 s a run", varied
    for name, plot in (
        ("a model check's `plot_residuals`", model_check.plot_residuals),
        ("`plot_sensitivity`", lambda: bn.plot_sensitivity(varied())),
        *_calls("plot_graph plot_heatmap plot_trace plot_chains", result),
        *_calls("plot_pag", pag),
        *_calls("plot_effect", bn.effect(result, data, *pair, (-1, 0, 1))),
        ("a comparison's `plot`", comparison.plot),
        ("its `plot_calibration`", comparison.plot_calibration),
    ):
        yield name, partial(_saved, plot)
    yield from _calls("report", result, "report.html")


def _saved(plot: Callable[[], Any]) -> None:
    plot().figure.savefig("plot.png")
    plt.close()


def searches(given: Inputs) -> Jobs:
    """Searches and tests"""
    yield from _calls("boss", given.data)
    yield from _calls("pc bfci bfci_score_check", given.data, progress=False)
    oracle = bn.SeparationOracle(given.truth, given.latent)
    for label, source, test in (
        ("`FisherZ`", given.data, bn.FisherZ()),
        ("`PoissonBICTest`", given.data, bn.PoissonBICTest()),
        ("`ScoreTest`", given.data, bn.ScoreTest("bge")),
        ("`GSquared`", given.codes, bn.GSquared()),
        ("`SeparationOracle`", oracle, None),
    ):
        yield f"`pc` with {label}", partial(bn.pc, source, test=test, progress=False)
    yield from _calls("ricf", bn.dag_to_mag(given.truth, given.latent), given.data)


def graphs(given: Inputs) -> Jobs:
    """Graphs"""
    dag, latent, (a, b, c) = given.truth, given.latent, given.names[:3]
    mag, pag = bn.dag_to_mag(dag, latent), bn.dag_to_pag(dag, latent)
    yield "`MixedGraph.from_networkx`", partial(bn.MixedGraph.from_networkx, dag)
    yield "`Knowledge`", partial(bn.Knowledge, list(nx.topological_generations(dag)), dag.edges)
    yield from _calls("cpdag", dag)
    yield from _calls("cpdag_to_dag apply_meek_rules", bn.cpdag(dag))
    yield from _calls("markov_equivalent", dag, dag)
    yield from _calls("dag_to_mag dag_to_pag minimal_imap", dag, latent)
    yield from _calls("mag_to_pag is_legal_mag", mag)
    yield from _calls("pag_to_mag is_legal_pag", pag)
    yield from _calls("is_separated active_trail", dag, a, b, c)
    yield from _calls("write_graph", pag, "graph.graphml")
    yield from _calls("read_graph", "graph.graphml")


def commands(given: Inputs) -> dict[str, str]:
    """The arguments of each command, in an order in which they can run."""
    given.data.to_csv("data.csv", index=False)
    rows, variables = given.data.shape
    pair = "--source {} --target {}".format(*given.names)
    return {
        "`--help`": "--help",
        "`simulate`": f"simulate --variables {variables} --rows {rows} -o simulated.csv",
        "`sample -o`": "sample data.csv --seed 1 --cores 1 -o command.nc",
        "`pag`": "pag data.csv",
        "`compare --run`": "compare data.csv --run command.nc -o command.nc",
        "`check`": "check command.nc data.csv",
        "`effect`": f"effect command.nc data.csv {pair} --values 0 1",
        "`adjust`": f"adjust command.nc {pair}",
        "`predict`": f"predict command.nc data.csv --target {given.names[0]} --rows data.csv",
        "`generate`": "generate command.nc data.csv",
        "`sensitivity`, 10 s a run": "sensitivity command.nc data.csv --cores 1 --time-limit 10",
        "`sample --confounders`": "sample data.csv --confounders --sweeps 1000 --seed 1 --cores 1",
        "`report`": "report command.nc -o command.html",
        "`scores --max-parents 1`": "scores data.csv --max-parents 1 -o command.jkl",
    }
