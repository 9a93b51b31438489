"""CPU time and peak memory of every public function and command, on a small and a large input.

It prints Markdown tables. A time is bold if the job works on a result and takes longer than the
sampling did.
"""

import argparse
import contextlib
import gc
import io
import os
import resource
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import matplotlib

from bayesnet.cli.statuses import UNFINISHED
from benchmarks import breadth_jobs as jobs
from benchmarks.timing import measured

TOPICS = (
    "data",
    "scores",
    "methods",
    "features",
    "confounders",
    "answers",
    "searches",
    "graphs",
    "commands",
)
_ON_A_RESULT = ("features", "answers")
_COMMAND = """
import atexit, pathlib, sys
from bayesnet.cli.main import program
from benchmarks.timing import peak_megabytes
atexit.register(lambda: pathlib.Path("peak").write_text(str(peak_megabytes())))
sys.exit(program())
"""

Figures = dict[str, tuple[float, float]]  # seconds and megabytes, by job


def run_command(line: str) -> tuple[float, float]:
    """The CPU seconds and the peak memory of a new process, start-up included."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    arguments = [sys.executable, "-c", _COMMAND, *line.split()]
    done = subprocess.run(arguments, env=environment, capture_output=True, text=True)
    if done.returncode not in (0, UNFINISHED):
        raise RuntimeError(f"bayesnet {line} exited with {done.returncode}: {done.stderr}")
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return seconds, float(Path("peak").read_text())


def run_topic(
    topic: str, given: jobs.Inputs, measure: Callable = measured, most: int | None = None
) -> Figures:
    """Run each job of a topic once, or only the first `most`."""
    if topic == "commands":
        return {name: run_command(line) for name, line in jobs.commands(given).items()}
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
        return {name: measure(job) for name, job in islice(getattr(jobs, topic)(given), most)}


def print_table(title: str, columns: list[Figures], limits: list[float]) -> None:
    """One row for each job, with the times above their column's limit in bold."""
    print(f"\n| {title} | Small, s | MB | Large, s | MB |\n|{' --- |' * 5}")
    for name in columns[0]:
        cells = []
        for figures, limit in zip(columns, limits, strict=True):
            seconds, megabytes = figures[name]
            text = f"{seconds:.{1 if seconds >= 1 else 2 if seconds >= 0.1 else 3}f}"
            cells += [f"**{text}**" if seconds > limit else text, f"{max(megabytes, 0):.0f}"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TOPICS, default=TOPICS)
    parser.add_argument("--variables", type=int, default=100, help="of the large input")
    args = parser.parse_args()
    needed = {*args.only, *(["methods"] if set(args.only) & set(_ON_A_RESULT) else [])}
    topics = [topic for topic in TOPICS if topic in needed]
    matplotlib.use("Agg")
    small = jobs.Inputs(10, 200, tall=(10, 200), wide=10)
    sizes = [small, jobs.Inputs(args.variables, 1000, tall=(30, 10**6), wide=2000)]
    sampling = unlimited = [float("inf")] * len(sizes)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for topic in topics:
            most = None if topic in args.only else 1  # the run that other topics work on
            run_topic(topic, small, lambda job: job(), most)  # imports and compiles
            gc.freeze()  # so that collecting between jobs is quick
            columns = [run_topic(topic, given, most=most) for given in sizes]
            if topic == "methods":
                sampling = [next(iter(figures.values()))[0] for figures in columns]
            title = "Commands" if topic == "commands" else getattr(jobs, topic).__doc__
            print_table(title, columns, sampling if topic in _ON_A_RESULT else unlimited)


if __name__ == "__main__":
    main()
