"""The cache of compiled code, on a copy of the package's core with two small kernels."""

import shutil

import pytest

from tests.support.runs import ROOT, finish, python

CALLEE_PATH = "outer/inner/callee.py"
CALLEE = """
from bayesnet._jit.compiling import inline

@inline
def factor():
    return {}
"""
CALLER = """
from bayesnet._jit.compiling import kernel
{}

@kernel
def scaled(x):
    return {}() * x
"""
IMPORTS = {
    "from bayesnet.outer.inner.callee import factor": "factor",
    "from bayesnet.outer.inner import (\n    callee,\n)": "callee.factor",
    "import os, bayesnet.outer.inner.callee as other": "other.factor",
    "if True: from .outer.inner.callee \\\n    import factor": "factor",
    "from bayesnet.outer import factor": "factor",
}
SCRIPT = """
from bayesnet.caller import scaled
from bayesnet._jit.compiling import announce_compilation

with announce_compilation(lambda note: print(note.split()[0])):
    print(scaled(7))
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "bayesnet"
    shutil.copytree(ROOT / "bayesnet" / "_jit", folder / "_jit")
    (folder / "outer" / "inner").mkdir(parents=True)
    (folder / "outer" / "__init__.py").touch()
    (folder / CALLEE_PATH).write_text(CALLEE.format(2))
    (folder / "caller.py").write_text(CALLER.format(*next(iter(IMPORTS.items()))))
    (folder / "__init__.py").touch()
    return folder


def output(package, home, script=SCRIPT):
    places = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    child = python("-B", "-c", script, cwd=package.parent, path=package.parent, **places)
    return finish(child)[0].split()


@pytest.mark.parametrize("statement", IMPORTS)
def test_only_the_first_process_compiles_until_a_callee_is_edited(package, tmp_path, statement):
    (package / "caller.py").write_text(CALLER.format(statement, IMPORTS[statement]))
    if statement == "from bayesnet.outer import factor":
        (package / "outer" / "__init__.py").write_text("from .inner.callee import factor")
    assert output(package, tmp_path) == ["Compiling", "14"]
    assert output(package, tmp_path) == ["14"]
    (package / CALLEE_PATH).write_text(CALLEE.format(3))
    assert output(package, tmp_path) == ["Compiling", "21"]


AHEAD = """
from bayesnet._jit.ahead import compiled_ahead
from bayesnet.caller import scaled

with compiled_ahead(scaled, "bayesnet.rehearsal"):
    print(scaled(7), len(scaled.stats.cache_hits))
"""


@pytest.mark.parametrize(("call", "loaded"), [("scaled(1)", "1"), ("1 / 0", "0")])
def test_a_second_process_compiles_ahead_and_may_fail(package, tmp_path, call, loaded):
    (package / "rehearsal.py").write_text(f"from bayesnet.caller import scaled\n{call}")
    assert output(package, tmp_path, AHEAD) == ["14", loaded]
    (package / "rehearsal.py").write_text("open('started again', 'w')")
    assert output(package, tmp_path, AHEAD) == ["14", "1"]
    assert not (tmp_path / "started again").exists()


def test_a_full_disk_costs_only_the_cache(package, tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))" + SCRIPT
    assert output(package, tmp_path, full) == output(package, tmp_path) == ["Compiling", "14"]


def test_a_read_only_installation_caches_at_home_or_not_at_all(package, tmp_path):
    # A file in a folder's place stops root too, whom permissions do not.
    blocked = package / "__pycache__"
    blocked.touch()
    assert output(package, tmp_path / "home") == ["Compiling", "14"]
    assert list((tmp_path / "home").rglob("*.nbc"))
    assert output(package, blocked) == ["Compiling", "14"]
