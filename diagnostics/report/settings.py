"""How a run was made, in a report's words."""

from collections.abc import Mapping, Sequence
from typing import Any

from bayesnet._utils.name_lists import listing

# In the order shown. A setting that is not here follows them, under its own name.
_TITLES = {
    "score": "Score",
    "prior": "Structure prior",
    "order_prior": "Prior over orders",
    "max_parents": "Parent limit",
    "method": "Method",
    "chains": "Chains",
    "draws": "Draws in each chain",
    "precision": "Precision",
    "seed": "Seed",
    "stop_reason": "Reason for stopping",
    "total_sweeps": "Sweeps in each chain",
    "seconds": "Seconds taken",
    "time_limit": "Time limit in seconds",
    "sweeps": "Budget of sweeps",
}
_MODELS = {
    "adaptive": "an adaptive score, which lets the data choose the form of each relation",
    "bge": "the Bayesian Gaussian equivalent (BGe) score",
    "bdeu": "the Bayesian Dirichlet equivalent uniform (BDeu) score",
    "bic": "the BIC of linear Gaussian regressions",
    "discrete-bic": "the BIC of full conditional probability tables",
    "mixed-bic": "a BIC for mixed continuous and categorical variables",
    "poisson": "the linear Gaussian Poisson-prior score",
    "zhang-shen": "the linear Gaussian Zhang-Shen score",
    "custom": "a score of our own",
    "jkl": "precomputed local scores",
    "fair": "gave every number of parents the same total weight",
    "uniform": "was uniform over graphs",
    "edge-penalty": "charged every edge the same number of nats",
}
_IN_VERDICT = {"converged", "doubts", "limits", "check_due"}
_SET_APART = _IN_VERDICT | {"data", "data_digest", "notes", "knowledge", "intervention_targets"}
_SET_APART |= {"relations", "first_imputations"}
_MOST_LISTED = 200


def overview(settings: Mapping[str, Any], variables: int) -> list[str]:
    """The size of the data and the model, in a few words each."""
    parts = [f"{variables:,} variables"]
    if n := (settings.get("data") or {}).get("n"):
        parts.append(f"{n:,.10g} observations")
    parts += [f"{key} {settings[key]['name']}" for key in ("score", "prior") if key in settings]
    return parts


def listed_settings(settings: Mapping[str, Any], names: Sequence[str]) -> dict[str, str]:
    """Every setting that had a part in the run, then the knowledge and the interventions."""
    unused = _SET_APART if _missing(settings) else _SET_APART | {"imputations"}
    unused = unused | {"graph"} | {key for key in ("confounders", "lags") if not settings.get(key)}
    if seconds := settings.get("seconds"):
        settings = {**settings, "seconds": round(seconds, 1)}
    items = {
        _TITLES.get(key, key.replace("_", " ").capitalize()): _in_words(settings[key])
        for key in dict.fromkeys([*_TITLES, *settings])
        if settings.get(key) is not None and key not in unused
    }
    items |= _knowledge(settings.get("knowledge") or {}) or {"Background knowledge": "none"}
    if targets := settings.get("intervention_targets"):
        sets = (" + ".join(names[node] for node in nodes) or "(none)" for nodes in targets)
        items["Intervention targets"] = listing(sets, _MOST_LISTED)
    if digest := settings.get("data_digest"):
        items["SHA-256 of the data as read"] = digest
    return items


def variable_rows(settings: Mapping[str, Any]) -> list[tuple[object, ...]]:
    """Each variable's name, type, levels, number of missing values and transform."""
    data = settings.get("data") or {}
    return [
        (
            name,
            kind,
            listing(data["levels"].get(name, ()), 12),
            data["missing"].get(name, 0),
            data["transforms"].get(name, {}).get("kind", "none"),
        )
        for name, kind in (data.get("types") or {}).items()
    ]


def model_words(description: Mapping[str, Any]) -> str:
    """A score or a prior with its options, for the methods paragraph."""
    name = description["name"]
    words = _MODELS.get(name, f"the {name} score")
    return _in_words({**description, "name": words, "precompute": None})  # that is only about speed


def _missing(settings: Mapping[str, Any]) -> bool:
    return any((settings.get("data") or {}).get("missing", {}).values())


def _in_words(value: Any) -> str:
    if isinstance(value, dict):  # a score or a prior
        options = [f"{key}={x}" for key, x in value.items() if key != "name" and x is not None]
        return f"{value.get('name', '')} ({', '.join(options)})".removesuffix(" ()")
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.10g}"
    return listing(value) if isinstance(value, list) else str(value)


def _knowledge(knowledge: Mapping[str, Any]) -> dict[str, str]:
    lists = {}
    for number, tier in enumerate(knowledge.get("tiers", ())):
        limits = ", no edges within" * (number in knowledge["forbidden_within"])
        limits += ", edges only to the next" * (number in knowledge["only_next_tier"])
        lists[f"Tier {number + 1}{limits}"] = tier
    for kind in ("required", "forbidden"):
        lists[f"{kind.capitalize()} edges"] = [f"{a} → {b}" for a, b in knowledge.get(kind, ())]
    soft = knowledge.get("probabilities", ())
    lists["Prior probabilities"] = [f"{a} → {b} ({chance:g})" for a, b, chance in soft]
    return {title: listing(items, _MOST_LISTED) for title, items in lists.items() if items}
