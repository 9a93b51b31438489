"""Make a bad run on purpose, find out with ArviZ what is wrong with it, and run a good one."""

import warnings

import arviz as az
import matplotlib.pyplot as plt

import bayesnet as bn
from examples.options import new_parser


def main(argv: list[str] | None = None) -> list[bool]:
    args = new_parser(__doc__, "diagnosing.png").parse_args(argv)
    data, _ = bn.simulate(8 if args.quick else 20, 1000, mean_degree=3, seed=1)
    options = {
        # One edge at a time cannot cross the valleys that a thousand rows make.
        "Single-edge moves": {"method": "structure", "moves": ["edge"], "sweeps": 1000},
        "The order sampler": {"method": "order"},
    }
    figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
    verdicts = []
    for (left, right), (name, chosen) in zip(axes, options.items(), strict=True):
        # Both libraries warn about the bad run, which is the point here.
        with warnings.catch_warnings(action="ignore"):
            idata = bn.sample(data, **chosen, seed=1, progress=False)
            print(f"\n== {name}\nThe score and the size of the graph. R-hat should be below 1.01:")
            print(az.summary(idata, var_names=["log_score", "n_edges"], kind="diagnostics"))
            # On 0/1 draws the split R-hat shows chains that are stuck, where ranks give NaN.
            rhat = az.rhat(idata, var_names=["has_edge"], method="split")["has_edge"]
            worst = rhat.to_series().nlargest(5)
            shares = idata["posterior"]["has_edge"].sel(edge=list(worst.index)).mean("draw")
            print("\nThe worst edges, with their frequency in each chain:")
            print(shares.to_pandas().T.assign(rhat=worst).round(2))
            bn.plot_trace(idata, ax=left)
            bn.plot_chains(idata, ax=right)
        verdicts.append(bn.check(idata))
        print(f"\nbn.check applies the same tests to every edge:\n{verdicts[-1]}")
    figure.savefig(args.figure)
    return [verdict.converged for verdict in verdicts]


if __name__ == "__main__":
    main()
