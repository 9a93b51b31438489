"""The options of Bfci, checked. `bfci` describes them."""

from dataclasses import dataclass, fields
from typing import Any

from bayesnet._utils.validation import check_count, check_flag, check_number
from bayesnet.search.sepsets import checked_limit


@dataclass(kw_only=True)
class BfciOptions:
    """Tetrad's names in snake case, and our own at the end."""

    do_legality_gating: bool
    use_possible_dsep: bool
    complete_rule_set_used: bool
    use_score_check: bool
    use_max_p: bool
    exclude_selection_bias: bool
    lv_heuristic_only: bool
    boss_use_bes: bool
    parallelized: bool
    verbose: bool
    depth: int | None
    max_discriminating_path_length: int | None
    max_possible_dsep_path_length: int | None
    num_starts: int
    num_threads: int
    score_check_penalty_discount: float
    prior: Any
    boss_kicks: int
    max_parents: int | None
    seed: int | None
    time_limit: float | None

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.type is bool:
                check_flag(field.name, getattr(self, field.name))
        for name in ("depth", "max_discriminating_path_length", "max_possible_dsep_path_length"):
            setattr(self, name, checked_limit(name, getattr(self, name)))
        check_count("num_starts", self.num_starts, 1)
        check_count("num_threads", self.num_threads, 1)
        check_count("boss_kicks", self.boss_kicks, 0)
        check_count("seed", 0 if self.seed is None else self.seed, 0)
        check_number("score_check_penalty_discount", self.score_check_penalty_discount, 0)
