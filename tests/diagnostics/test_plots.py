import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.spatial.distance import pdist

import bayesnet as bn
from bayesnet.graphs.drawing.positions import node_positions
from tests.posterior.test_features import mixture
from tests.posterior.test_mixing import stuck
from tests.support.handmade import result_of, score_of, wandering

every_plot = pytest.mark.parametrize(
    "plot", [bn.plot_graph, bn.plot_heatmap, bn.plot_trace, bn.plot_chains]
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def texts(ax):
    return {text.get_text() for text in ax.texts}


@every_plot
@pytest.mark.filterwarnings("ignore:This run has not converged")
def test_names_stay_text_and_a_bad_run_is_marked(plot):
    names = [r"$\nonsense{$", "b" * 200, "two\nlines", "_d", "", "$f$"]
    ax = plot(result_of(stuck(40), names, converged=False))
    ax.figure.canvas.draw()
    assert "NOT CONVERGED" in ax.get_title()


@every_plot
def test_empty_draws_on_given_axes(plot):
    _, ax = plt.subplots()
    assert plot(result_of(np.zeros((1, 2, 2, 2), bool)), ax=ax) is ax
    ax.figure.canvas.draw()
    assert len(plt.get_fignums()) == 1
    assert "CONVERGED" not in ax.get_title()


def test_graph_shows_adjacencies_and_only_identified_directions():
    result = mixture(("ab bc", 45), ("ba bc", 35), ("bc ac", 20))
    assert len(bn.plot_graph(result).patches) == 2
    known = bn.Knowledge(required=[("b", "c")]).describe()
    result = mixture(("ab bc", 45), ("ba bc", 35), ("bc ac", 20), knowledge=known)
    ax = bn.plot_graph(result)
    assert texts(ax) == {"a", "b", "c", "0.80", "1.00"}
    assert [type(x.get_arrowstyle()).__name__ for x in ax.patches].count("CurveFilledB") == 1
    assert texts(bn.plot_graph(result, 0.1, nodes=["a", "c"])) == {"a", "c", "0.20"}


def test_heatmap_has_sources_as_rows():
    ax = bn.plot_heatmap(mixture(("ab bc", 4)), "path", nodes=["c", "a"])
    assert ax.images[0].get_array().tolist() == [[None, 0], [1, None]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["c", "a"]
    with pytest.raises(ValueError, match="feature must be one of"):
        bn.plot_heatmap(mixture(("ab", 4)), "edges")


def test_trace_has_every_score():
    dense = wandering(draws=60)
    lines = bn.plot_trace(result_of(dense)).lines[::2]
    np.testing.assert_array_equal([line.get_ydata() for line in lines], score_of(dense))


def test_chains_name_the_edge_they_disagree_on():
    ax = bn.plot_chains(result_of(stuck()))
    assert texts(ax) == {"x0 → x5"}
    assert [0, 1] in ax.collections[1].get_offsets().tolist()


@pytest.mark.parametrize(("size", "count"), [(2, 1), (5, 0), (11, 20), (50, 70), (50, 10)])
def test_nodes_are_placed_apart_and_always_alike(size, count):
    edges = np.random.default_rng(size).integers(size, size=(count, 2))
    places = node_positions(size, edges)
    assert ((places >= 0) & (places <= 1)).all()
    assert pdist(places).min() > 0.35 / np.sqrt(size)
    np.testing.assert_array_equal(places, node_positions(size, edges[::-1, ::-1]))
