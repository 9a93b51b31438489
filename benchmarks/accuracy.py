"""CPU seconds on one core until four of five seeds have every edge within 0.05 of the reference.

python -m benchmarks.accuracy SHARED [--gibby BINARY] [--fresh FOLDER] [--plot FILE]
"""

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.cases import HELD_OUT, TUNING, Case, compile_first, fresh_cases, shared_cases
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


def compare(
    group: str, cases: list[Case], binary: Path | None, cap: float
) -> dict[str, dict[str, Timing]]:
    """Print a row for each case, and the geometric mean of the ratios."""
    timings, ratios = {}, []
    for case in cases:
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
    parser.add_argument("--fresh", type=Path, help="a folder for the fresh cases' references")
    groups = ["shared", *_RECIPES]
    parser.add_argument("--groups", nargs="+", choices=groups, default=groups, help="with --fresh")
    parser.add_argument("--only", nargs="+", help="the names of the cases to run")
    parser.add_argument("--cap", type=float, default=60, help="counts as the time of a failure")
    parser.add_argument("--plot", type=Path, help="for the shared cases")
    args = parser.parse_args()
    compile_first()
    for group in args.groups if args.fresh else ["shared"]:
        if group == "shared":
            cases = [x for x in shared_cases(args.shared) if x.name in (args.only or [x.name])]
        else:
            recipes = [x for x in _RECIPES[group] if x.name in (args.only or [x.name])]
            cases = fresh_cases(recipes, args.fresh)
        timings = compare(group, cases, args.gibby, args.cap)
        if args.plot and group == "shared":
            plot(timings, args.plot)


if __name__ == "__main__":
    main()
