import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from tests.support.queries import exact, joint_table

# pgmpy 1.1.2 reads this text, and gives each cell the number that stands for it here.
EXPECTED = """network bayesnet {
}
variable a_b {
  type discrete [ 2 ] { no, yes };
}
variable table_ {
  type discrete [ 2 ] { __, ___ };
}
probability ( a_b ) {
  table 0.5, 0.5;
}
probability ( table_ | a_b ) {
  (no) 0.75, 0.25;
  (yes) 0.125, 0.875;
}
"""


def test_names_and_levels_become_plain_words(tmp_path, capsys):
    data = pd.DataFrame({"a b": ["no"] * 6 + ["yes"] * 6, "table": ["//"] * 5 + ["};"] * 7})
    bn.write_bif(nx.DiGraph([("a b", "table")]), data, tmp_path / "n.bif", score=bn.BDeu(ess=4))
    assert (tmp_path / "n.bif").read_text() == EXPECTED
    assert "'a b' as a_b" in capsys.readouterr().err


def test_a_result_is_written_as_its_best_dag_with_posterior_means(tmp_path):
    data = bn.simulate(4, 500, kind="discrete", mean_degree=2.5, seed=2)[0]
    idata = exact(data, "bdeu")
    bn.write_bif(idata, data, tmp_path / "n.bif")
    joint = joint_table(bn.best_dag(idata), data)
    product = np.ones(len(joint))
    for head, body in re.findall(
        r"probability \((.*?)\) \{(.*?)\}", (tmp_path / "n.bif").read_text(), re.S
    ):
        node, *parents = re.findall(r"\w+", head)
        for cell, numbers in re.findall(r"(table|\(.*?\)) (.*);", body):
            rows = (joint[parents] == list(map(int, re.findall(r"\d", cell)))).all(axis=1)
            product[rows] *= np.array(numbers.split(","), float)[joint.loc[rows, node]]
    np.testing.assert_allclose(product, joint["p"])


def test_numbers_are_refused(tmp_path):
    data, dag = bn.simulate(3, 50, seed=0)
    with pytest.raises(ValueError, match="only categories"):
        bn.write_bif(dag, data, tmp_path / "n.bif")
    assert not list(tmp_path.iterdir())
