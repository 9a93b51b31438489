"""A result says several things twice. In a damaged file the two would differ."""

import numpy as np
import pandas as pd

from bayesnet.posterior.schema import (
    DRAW_AXES,
    Result,
    check_edge_counts,
    edge_presence,
    header_of,
    lists_of,
    log_score_of,
    stat_of,
)


def check_agreement(idata: Result) -> None:
    """Refuse a result whose arrays contradict each other. One that a user dropped is not missed."""
    header, lists, log_score = header_of(idata), lists_of(idata), log_score_of(idata).ravel()
    check_edge_counts(idata, lists)
    lp = stat_of(idata, "lp")
    if lp is not None and not np.array_equal(lp.ravel(), log_score):
        raise ValueError("The result is damaged: its log_score and its lp differ.")
    for name, most in (("imputation", header["imputations"]), ("round_trips", np.inf)):
        values = stat_of(idata, name)
        if values is not None and not ((values >= 0) & (values < most) & (values % 1 == 0)).all():
            raise ValueError(f"The result is damaged: its {name} holds impossible values.")
    if "constant_data" in idata and "has_edge" in idata["posterior"]:
        ends, numbers = idata["constant_data"].variables, pd.Index(header["names"])
        edges = np.array([numbers.get_indexer(np.ravel(ends[x])) for x in ("source", "target")]).T
        traced = idata["posterior"].variables["has_edge"].set_dims([*DRAW_AXES, "edge"])
        if not np.array_equal(traced, edge_presence(lists["parents"], edges)):
            raise ValueError("The result is damaged: its has_edge and its graphs differ.")
