"""Timing the default call of any checkout, each in a process of its own that stays warm.

Run as a script, this file serves such timings. It then uses only what every release has.
"""

import os
import pickle
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple


class Call(NamedTuple):
    """From the table to the edge probabilities, with the verdict."""

    wall: float
    cpu: float
    converged: bool
    edges: Any


class Checkout:
    """The bayesnet in a folder."""

    def __init__(self, folder: Path) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            env=os.environ | {"PYTHONPATH": str(folder.resolve())},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def sample(self, data: Any, **options: Any) -> Call:
        """Call `bn.sample` there."""
        assert self._process.stdin
        assert self._process.stdout
        pickle.dump((data, options), self._process.stdin)
        self._process.stdin.flush()
        return Call(*pickle.load(self._process.stdout))


def _serve() -> None:
    import bayesnet as bn

    while sys.stdin.buffer.peek():
        data, options = pickle.load(sys.stdin.buffer)
        wall, cpu = time.perf_counter(), time.process_time()
        result = bn.sample(data, progress=False, **options)
        edges = bn.edge_probabilities(result).values
        seconds = time.perf_counter() - wall, time.process_time() - cpu
        pickle.dump((*seconds, bn.settings_of(result)["converged"], edges), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
