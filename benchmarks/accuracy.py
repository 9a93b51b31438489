"""The default call, and the CPU seconds until four of five seeds have every edge within 0.05.

python -m benchmarks.accuracy SHARED [--gibby BINARY] [--older CHECKOUT] [--fresh FOLDER]
"""

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.cases import HELD_OUT, TUNING, Case, compile_first, fresh_cases, shared_cases
from benchmarks.default_call import Call, Checkout
from benchmarks.gibby import GROWTH, SEEDS, SPARE, TOLERANCE, Gibby, Timing, can_run, judged_error

_RECIPES = {"tuning": TUNING, "held-out": HELD_OUT}


def time_to_accuracy(case: Case, cap: float) -> Timing:
    """Raise `sweeps`, with all else at its default, until enough seeds are accurate."""
    curve, sweeps, seeds = [], 40, list(SEEDS)
    while not curve or curve[-1][0] * GROWTH < cap:
        errors, times = {}, []
        for seed in seeds:
            _, errors[seed], seconds = case.run(sweeps=sweeps, seed=seed, cores=1)
            times.append(seconds)
            if sum(x > TOLERANCE for x in errors.values()) > SPARE:
                break
        seconds, error = float(np.median(times)), float(judged_error(list(errors.values())))
        curve.append((seconds, error))
        if error <= TOLERANCE:
            return Timing(seconds, curve, f"sweeps={sweeps}")
        # The seeds that failed are the likeliest to settle the next length too.
        seeds.sort(key=lambda seed: -errors.get(seed, TOLERANCE))
        # Skipping lengths can only count against bayesnet.
        sweeps = round(sweeps * GROWTH ** (3 if seconds > 5 and error > 2 * TOLERANCE else 1))
    return Timing(None, curve, "")


def default_calls(case: Case, checkouts: dict[str, Checkout]) -> dict[str, list[Call]]:
    """Three seeds on all cores, taking turns. An untimed run first loads every kernel."""
    calls: dict[str, list[Call]] = {name: [] for name in checkouts}
    for seed in range(4):
        for name, checkout in checkouts.items():
            calls[name].append(checkout.sample(case.data, **case.options, seed=seed, time_limit=60))
    return {name: own[1:] for name, own in calls.items()}


def _median_wall(calls: list[Call]) -> float:
    return float(np.median([x.wall for x in calls]))


def _describe(case: Case, calls: list[Call]) -> str:
    walls, error = [x.wall for x in calls], max(case.error(x.edges) for x in calls)
    return (
        f"{_median_wall(calls):.2f} s ({min(walls):.2f} to {max(walls):.2f}), CPU "
        f"{np.median([x.cpu for x in calls]):.2f}, error {error:.3f}, "
        f"{sum(x.converged for x in calls)} converged"
    )


def compare(
    group: str, cases: list[Case], binary: Path | None, checkouts: dict[str, Checkout], cap: float
) -> dict[str, dict[str, Timing]]:
    """Print a row for each case, and the geometric mean of the ratios."""
    timings, ratios, gains = {}, [], []
    for case in cases:
        calls = default_calls(case, checkouts)
        print(f"{case.name:<15}", *(f"{x} {_describe(case, calls[x])}" for x in calls), sep=" | ")
        if "older" in calls:
            gains.append(_median_wall(calls["older"]) / _median_wall(calls["default call"]))
        row = timings[case.name] = {"bayesnet": time_to_accuracy(case, cap)}
        if binary and can_run(case):
            with tempfile.TemporaryDirectory() as folder:
                row["Gibby"] = Gibby(binary, case, Path(folder)).time_to_accuracy(cap)
            ratios.append(min(row["Gibby"].seconds or cap, cap) / (row["bayesnet"].seconds or cap))
        cells = [
            f"{name} {f'{x.seconds:.3f} s' if x.seconds else 'FAILED'}, "
            f"error {x.curve[-1][1]:.3f}, {x.settings}"
            for name, x in row.items()
        ]
        ratio = [f"ratio {ratios[-1]:.1f}"] if "Gibby" in row else []
        print(f"{case.name:<15}", *cells, *ratio, sep=" | ", flush=True)
    if gains:
        print(f"The default call is {geometric_mean(gains):.1f} times as fast as the older one.")
    if ratios:
        print(
            f"Geometric mean of {len(ratios)} {group} cases: {geometric_mean(ratios):.1f}",
            flush=True,
        )
    return timings


def plot(timings: dict[str, dict[str, Timing]], path: Path) -> None:
    """Draw error against time for the cases that both programs ran."""
    from matplotlib.figure import Figure

    shown = {name: row for name, row in timings.items() if len(row) > 1}
    rows = -(-len(shown) // 3)
    figure = Figure((9, 2.4 * rows), layout="constrained")
    grid = figure.subplots(rows, 3, sharex=True, sharey=True, squeeze=False)
    for axes, (name, row) in zip(grid.flat, shown.items(), strict=False):
        for program, timing in row.items():
            axes.loglog(*zip(*timing.curve, strict=True), ".-", label=program)
        axes.axhline(TOLERANCE, color="grey", linestyle=":")
        axes.set_title(name)
    grid[0, 0].legend()
    figure.supxlabel("CPU seconds")
    figure.supylabel("Largest error of an edge, second worst seed")
    figure.savefig(path, dpi=100)


def main() -> None:
    """Run the shared cases, then the fresh ones that were used in tuning, then those held out."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--gibby", type=Path, help="its binary")
    parser.add_argument("--older", type=Path, help="a checkout of an earlier release")
    parser.add_argument("--fresh", type=Path, help="a folder for the fresh cases' references")
    groups = ["shared", *_RECIPES]
    parser.add_argument("--groups", nargs="+", choices=groups, default=groups, help="with --fresh")
    parser.add_argument("--only", nargs="+", help="the names of the cases to run")
    parser.add_argument("--cap", type=float, default=60, help="counts as the time of a failure")
    parser.add_argument("--plot", type=Path, help="for the last group")
    args = parser.parse_args()
    compile_first()
    folders = {"default call": Path(__file__).parents[1], "older": args.older}
    checkouts = {name: Checkout(folder) for name, folder in folders.items() if folder}
    for group in args.groups if args.fresh else ["shared"]:
        if group == "shared":
            cases = [x for x in shared_cases(args.shared) if x.name in (args.only or [x.name])]
        else:
            recipes = [x for x in _RECIPES[group] if x.name in (args.only or [x.name])]
            cases = fresh_cases(recipes, args.fresh)
        timings = compare(group, cases, args.gibby, checkouts, args.cap)
        if args.plot:
            plot(timings, args.plot)


if __name__ == "__main__":
    main()
