import os
import signal
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
# A shell starts a background job with Ctrl-C ignored, and the tests that send one would hang.
signal.signal(signal.SIGINT, signal.default_int_handler)

TESTS = Path(__file__).parent
# The files and folders that carry each marker. pyproject.toml says what the markers are for.
SUBSETS = {
    "quick": (
        "test_main_jobs.py",
        "test_package.py",
        "cli/test_messages.py",
        "data/test_preparing.py",
        "data/test_readers.py",
        "diagnostics/test_plots.py",
        "diagnostics/test_report.py",
        "graphs",
        "posterior/test_features.py",
        "posterior/test_format_1.py",
        "posterior/test_results.py",
        "queries/test_held_out.py",
        "samplers/exact",
        "scores/test_reference.py",
        "scores/test_scores.py",
    ),
    "bounds": (
        "test_main_jobs.py",
        "posterior/test_features.py",
        "samplers/exact",
        "samplers/order/test_order.py",
        "samplers/shared",
        "scores/test_adaptive.py",
        "scores/test_scores.py",
        "scores/test_target.py",
    ),
    "uncompiled": ("test_main_jobs.py", "scores/test_reference.py"),
}


def pytest_itemcollected(item):
    for marker, paths in SUBSETS.items():
        if any(item.path.is_relative_to(TESTS / path) for path in paths):
            item.add_marker(marker)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference results and data sets, which is not part of the repository."""
    folder = Path(os.environ.get("BAYESNET_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "reference").is_dir():
        pytest.skip("no reference folder: set BAYESNET_SHARED")
    return folder


@pytest.fixture
def chains_alone(monkeypatch):
    """Switch off exact draws and the second opinion, so that neither can hide a sampler's fault."""
    from bayesnet.samplers.run.confirmation import Confirmation

    monkeypatch.setattr("bayesnet.samplers.api.is_quick", lambda *_: False)
    monkeypatch.setattr(Confirmation, "settle", lambda self, reason: (self._run, reason))
    monkeypatch.setattr(Confirmation, "doubts", lambda *_: [])
