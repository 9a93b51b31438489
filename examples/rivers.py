"""Which river gauges lie upstream of which, from their flows through a flood.

The table has a column for each gauge and a row for each quarter of an hour, as in CausalRivers
(Stein et al. 2025). The truth, if there is one, is a CSV file with the columns source and target.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bayesnet as bn
from examples.options import new_parser

ROWS_AN_HOUR = 4


def main(argv: list[str] | None = None) -> pd.DataFrame:
    parser = new_parser(__doc__, "rivers.png")
    parser.add_argument("table", help="such as rivers_flood.csv")
    parser.add_argument("--truth", help="the links between neighbouring gauges")
    parser.add_argument("--gauges", type=int, default=12, help="how many, largest first")
    args = parser.parse_args(argv)
    flows = pd.read_csv(args.table)
    flows = flows[flows.mean().nlargest(args.gauges).index]
    # Water takes hours from one gauge to the next, and a flood multiplies the flow.
    hourly = np.log(flows.groupby(np.arange(len(flows)) // ROWS_AN_HOUR).mean() + 0.01)
    options = {"score": "bic", "seed": 1, "progress": False}
    runs = {
        "Rows taken as independent": bn.sample(hourly, lags=0, **options),
        "With lags": bn.sample(hourly, lags=1 if args.quick else 3, **options),
    }
    figure, axes = plt.subplots(1, 2, figsize=(15, 7), layout="constrained")
    for ax, (name, idata) in zip(axes, runs.items(), strict=True):
        linked = bn.adjacency_probabilities(idata).to_series().loc[lambda x: x > 0.5].index
        pairs = {frozenset(pair) for pair in linked if pair[0] != pair[1]}
        print(f"\n{name}: {len(pairs)} pairs of gauges are linked.")
        if args.truth is not None:
            true = {frozenset(x) for x in pd.read_csv(args.truth).values if set(x) <= set(hourly)}
            print(f"They include {len(pairs & true)} of the {len(true)} pairs of neighbours.")
        bn.plot_graph(idata, 0.5, labels=False, ax=ax).set_title(name)
    figure.savefig(args.figure)
    table = bn.edge_table(runs["With lags"], 0.5).query("source != target")
    print(table[["source", "target", "lag", "adjacency", "directed_by", "sign"]].to_string())
    print("Rain is not measured, so gauges under the same clouds are linked too.")
    return table


if __name__ == "__main__":
    main()
