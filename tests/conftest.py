import os
import signal
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
# A shell starts a background job with Ctrl-C ignored, and the tests that send one would hang.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference results and data sets, which is not part of the repository."""
    folder = Path(os.environ.get("BAYESNET_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "reference").is_dir():
        pytest.skip("no reference folder: set BAYESNET_SHARED")
    return folder
