"""From format 1 to format 2."""

from typing import Any

import numpy as np

from bayesnet._utils.arrays import Floats, Parents
from bayesnet.posterior.settings import Settings


def migrated_header(header: dict[str, Any], imputation: Any) -> dict[str, Any]:
    """Format 1 held DAGs without lags, and knew two kinds of column."""
    settings = header["settings"] | {"graph": "dag", "confounders": False, "lags": 0}
    data = settings["data"]
    kinds = {
        name: "nominal" if kind == "categorical" else kind for name, kind in data["types"].items()
    }
    settings["data"] = data | {"types": kinds}
    # `sample_given_order` did not store how many imputations it made.
    count = 1 if imputation is None else settings.get("imputations", int(imputation.max()) + 1)
    return {
        "format_version": 2,
        "migrated_from": 1,
        "names": list(kinds),
        "imputations": count,
        "settings": settings,
    }


def migrated_log_prior(names: tuple[str, ...], parents: Parents, settings: Settings) -> Floats:
    """The prior's part in each log score, which format 1 did not store."""
    from bayesnet.graphs.knowledge import Knowledge
    from bayesnet.scores.graph_prior import graph_log_prior
    from bayesnet.scores.priors import prior_from_description

    _, required, chances = Knowledge.from_description(settings["knowledge"]).masks(names)
    odds = np.empty((0, 0))
    if chances is not None:
        with np.errstate(divide="ignore"):
            odds = np.where(required, np.inf, np.log(chances) - np.log1p(-chances)).T
    sizes = prior_from_description(settings["prior"]).log_weights(len(names), parents.shape[-1])
    return graph_log_prior(parents, sizes, odds)
