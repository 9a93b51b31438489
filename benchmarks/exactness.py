"""Compare every sampler with enumeration on every kind of posterior, on 4 and 5 variables.

python -m benchmarks.exactness [--sizes 4 5] [--draws 3000] [--samplers TEXT]
"""

import argparse
import contextlib
import io
import sys
from itertools import count, product
from typing import Any

import pandas as pd
from scipy import stats

from tests.support.enumeration import Fit, SlowChainsError
from tests.support.exactness import SAMPLERS, compare, posteriors


def patient_fit(*problem: Any, **run: int) -> Fit | None:
    """A run that mixes too slowly to be tested is made again, ten times as long; then None."""
    with contextlib.redirect_stderr(io.StringIO()):
        for stretch in (1, 10):
            with contextlib.suppress(SlowChainsError):
                return compare(*problem, **run, stretch=stretch)
    return None


def main() -> int:
    """Print a line for each sampler and size, and every run that fails."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", choices=(4, 5), default=[4, 5])
    parser.add_argument("--draws", type=int, default=3000, help="from each of four chains")
    parser.add_argument("--samplers", default="", help="only those whose name holds this text")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    samplers = [name for name in SAMPLERS if args.samplers in name]
    rows, seeds = [], count(1000 * args.seed)
    for size, sampler in product(args.sizes, samplers):
        for name, (data, options) in posteriors(size).items():
            run = {"draws": args.draws, "seed": next(seeds)}
            fit = patient_fit(data, options, SAMPLERS[sampler], **run)
            if fit is None:
                print(f"TOO SLOW TO TEST: {size} variables, {name}, {sampler}, {run}", flush=True)
                continue
            rows.append(
                {"size": size, "sampler": sampler, "failed": not fit.passed} | fit._asdict()
            )
            if not fit.passed:
                print(f"FAILED: {size} variables, {name}, {sampler}, {run}: {fit}", flush=True)
    fits = pd.DataFrame(rows)
    summary = fits.groupby(["size", "sampler"], sort=False).agg(
        runs=("failed", "size"),
        failed=("failed", "sum"),
        median_cells=("cells", "median"),
        least_draws=("draws", "min"),
        least_p=("p_value", "min"),
        least_edge_p=("edge_p_value", "min"),
    )
    print(summary.to_string(float_format="{:.3g}".format))
    uniformity = stats.kstest(fits.p_value, "uniform").pvalue
    print(f"{fits.failed.sum()} of {len(fits)} runs failed.")
    print(f"Kolmogorov-Smirnov test that the p-values are uniform: p = {uniformity:.2g}")
    return int(fits.failed.any())


if __name__ == "__main__":
    sys.exit(main())
