"""How a run was made, in a report's words."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from bayesnet._utils.name_lists import listing
from bayesnet.diagnostics.report.listings import cells, table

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
_IN_VERDICT = {"converged", "doubts"}
_SET_APART = _IN_VERDICT | {"data", "data_digest", "notes", "knowledge", "intervention_targets"}
_MOST_LISTED = 200


def overview(settings: Mapping[str, Any], variables: int) -> str:
    """The size of the data and the model, in one line of text."""
    parts = [f"{variables:,} variables"]
    if n := (settings.get("data") or {}).get("n"):
        parts.append(f"{n:,.10g} observations")
    parts += [f"{key} {settings[key]['name']}" for key in ("score", "prior") if key in settings]
    return escape(" · ".join(parts))


def settings_list(settings: Mapping[str, Any], names: Sequence[str]) -> str:
    """Every setting that had a part in the run, then the knowledge and the interventions."""
    unused = _SET_APART if _missing(settings) else _SET_APART | {"imputations"}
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
    pairs = (f"<div><dt>{escape(x)}</dt><dd>{escape(text)}</dd></div>" for x, text in items.items())
    return f"<dl>{''.join(pairs)}</dl>"


def data_section(settings: Mapping[str, Any]) -> str:
    """The notes on how the data were read, and a row for each variable."""
    notes = "".join(f"<li>{escape(note)}</li>" for note in settings.get("notes") or ())
    data = settings.get("data") or {}
    if not data.get("types"):
        return f"<ul>{notes}</ul><p>The run holds no description of its variables.</p>"
    rows = (
        cells(
            name,
            kind,
            listing(data["levels"].get(name, ()), 12),
            data["missing"].get(name, 0),
            data["transforms"].get(name, {}).get("kind", "none"),
        )
        for name, kind in data["types"].items()
    )
    headings = ["Variable", "Type", "Levels", "Missing", "Transform"]
    return f"<ul>{notes}</ul>{table('variable-table', headings, rows)}"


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
