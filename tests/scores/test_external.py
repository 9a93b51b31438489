"""Scores that come from the user: Python functions and jkl files."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bayesnet as bn
from bayesnet.scores.registry import load_data, score_from_description
from bayesnet.scores.target import build_target
from tests.support.score_cases import gaussian_frame


def target_of(data, score=None, **options):
    dataset, chosen = load_data(data, score)
    return build_target(chosen.fit(dataset), **options)


def tables(target):
    nodes = np.arange(target.size)
    return np.array([target.subset_weights(node, np.delete(nodes, node)) for node in nodes])


@pytest.fixture
def jkl(tmp_path):
    def write(text):
        (tmp_path / "scores.jkl").write_text(text, encoding="utf-8")
        return tmp_path / "scores.jkl"

    return write


def test_a_function_serves_as_a_score_in_threads_and_after_pickling():
    frame = gaussian_frame(size=5)
    target = target_of(frame, bn.BIC().fit(frame).local)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(tables, [target, target, pickle.loads(pickle.dumps(target))]))
    for result in results:
        np.testing.assert_allclose(result, tables(target_of(frame, "bic")))
    with pytest.raises(ValueError, match="Pass it as `score` again"):
        score_from_description(target.describe()["score"])


@pytest.mark.parametrize(
    ("outcome", "message"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: math.nan, "nan"), (lambda: math.inf, "inf"),
     (lambda: None, "TypeError")],
)  # fmt: skip
def test_a_failing_function_is_reported_with_its_family(outcome, message):
    target = target_of(gaussian_frame(), lambda name, parents: outcome() if parents[1:] else 0)
    for attempt in (lambda: target.subset_weights(0, [3, 1]), target.raise_pending):
        with pytest.raises(ValueError, match=message) as caught:
            attempt()
        assert "'x0' with parents ['x1', 'x3']" in str(caught.value)


def test_a_function_must_allow_the_empty_family():
    with pytest.raises(ValueError, match="'x0' with no parents"):
        bn.CustomScore(lambda name, parents: -math.inf).fit(gaussian_frame())


def test_a_written_file_gives_the_same_target(tmp_path):
    frame, path = gaussian_frame(size=5), tmp_path / "scores.jkl"
    names = bn.write_jkl(frame, path, score="bic", max_parents=2)
    read = target_of(bn.read_jkl(path, names))
    assert (read.names, read.max_parents) == (tuple(frame), 2)
    np.testing.assert_allclose(tables(read), tables(target_of(frame, "bic", max_parents=2)), 1e-12)
    text = path.read_text()
    bn.write_jkl(path, path)
    assert path.read_text() == text


def test_a_refused_or_failed_write_leaves_the_old_file(jkl):
    path = jkl("old")
    with pytest.raises(ValueError, match="Lower `max_parents`"):
        bn.write_jkl(gaussian_frame(size=40), path)
    with pytest.raises(ValueError, match="failed"):
        bn.write_jkl(gaussian_frame(), path, score=lambda name, parents: 1 / (len(parents) - 2))
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_unlisted_families_are_impossible_and_the_empty_one_negligible(jkl):
    target = target_of(jkl("\ufeff# scores\r\n2\r\nb 1\r\n-2.5 1 a\r\n\r\na 1\r\n-1\t0\r\n"))
    assert target.names == ("b", "a")
    (absent, listed), rest = tables(target)
    assert [listed, *rest] == [-2.5, -1, -math.inf]
    assert -math.inf < absent < -1000
    with pytest.raises(ValueError, match=r"No DAG.*'b'"):
        build_target(target.fitted, forbidden=np.array([[False, False], [True, False]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1"),
        ("2\n0 1\n-1 0\n", "after 1 of its 2"),
        ("1\n0 2\n-1 0\n", "line 2 announces"),
        ("1\n0 1\n-1,5 0\n", "line 3"),
        ("1\n0 1\nnan 0\n", "line 3"),
        ("1\n0 1\n-1 2 0\n", "line 3"),
        ("1\n0 1\n-1 1 7\n", "line 3"),
        ("1\n0 2\n-1 0\n-2 0\n", "line 4 gives a second score"),
        ("1\n0 1\n-1 0\n-2 0\n", "line 4 comes after"),
        ("2\n0 1\n-1 1 1\n1 1\n-1 1 0\n", "No DAG"),
        ("999999\n", "limit"),
    ],
)
def test_a_bad_file_is_explained(jkl, text, message):
    with pytest.raises(ValueError, match=message):
        target_of(jkl(text))


def test_a_table_takes_no_other_score(jkl):
    with pytest.raises(ValueError, match="its own score"):
        target_of(jkl("1\n0 1\n-1 0\n"), "bic")


def test_reads_a_file_of_gibby(shared):
    target = target_of(shared / "data" / "formats" / "gibby_gau10_100.jkl")
    assert target.size == 10
    assert target.fitted.local("0", list("1234578")) == -84.53042680085628
