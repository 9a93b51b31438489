"""Every tuned number of the order sampler. They set its speed, never the law of its draws.

Kernels read them as constants, so an edit here compiles the sampler again.
"""

from typing import NamedTuple


class Pace(NamedTuple):
    """The effort of one round."""

    heated_every: int  # sweeps, for the moves of the order: the heated replicas', and relocation
    block_work: float  # microseconds for each node, roughly
    most_candidates: int
    whole_graphs: int  # the chains that begin the round with a block over all the graph
    link_focus: int  # the power of a node's focus that draws growing blocks to it
    size_decay: float  # a size of block gets this share of the time of the size below


class MoveDials(NamedTuple):
    """The proposals."""

    reserve_share: float = 0.6  # of births of extras, which take a reserve and not any variable
    exchange_share: float = 0.25  # of births and deaths, which also change the table part
    double_share: float = 0.25  # of births and deaths, which move two parents
    death_share: float = 0.7  # where there are enough extras
    pinned_share: float = 0.3  # of blocks, in which nodes with extras keep all their parents
    least_proposals: int = 3  # from one block's sums
    most_proposals: int = 32
    sums_per_proposal: int = 128
    log_block_floor: float = -30.0  # of a member's share of being placed next
    most_passes: int = 8  # over the covered edges
    cut_share: float = 0.25  # of shuffles, which cut the order and do not swap two nodes
    log_interval_floor: float = -14.0  # of an interval's height in a relocation
    longest_interval: float = 2.0  # a birth is rarely later than this after the last parent's


class TallyDials(NamedTuple):
    """What the chains count as they run."""

    always_watched: int = 200  # a round's first heated sweeps, in which hot replicas are counted
    then_watched_every: int = 4
    reserve_stride: int = 4  # reserves cost a score each, so a sweep takes every so many nodes
    least_reserve_gain: float = -8.0
    followed_extras: int = 6  # for each node
    longest_absence: int = 8  # sweeps within one spell of an extra, as when replicas swap


class SurveyDials(NamedTuple):
    """Scoring each variable as one more parent."""

    spare_sweeps: int = 160  # added to a round's, so that a short one gets several surveys too
    sweeps_per_node: int = 2  # that pay for one survey
    weak_gain: float = -4.0  # a descendant that adds less is no near relative, and pays no toll
    least_toll: float = 0.1
    negligible_gain: float = -20.0
    least_promising: float = -1.0  # a gain
    half_promise: float = 9.0  # nats above that
    descendant_promise: float = 0.6
    most_in_one_task: int = 60  # nodes
    least_tasks: int = 8


class SearchDials(NamedTuple):
    """Looking for parents that help only together."""

    beam_depth: int = 3
    firm_gain: float = 6.0  # a parent worth more stays in every set that is tried
    beam_after: int = 40  # sweeps
    beam_growth: int = 2  # places for each further sweep and node
    beam_scores: int = 400_000  # the beam stops widening when a level costs so many in all
    least_widest_beam: int = 48
    beam_reach: float = 10.0  # nats below the best set, beyond which a member earns nothing
    beam_chance: float = 0.5  # what the members of the best set earn
    useless_gain: float = -1.0  # a variable that adds less alone is tried in pairs
    thorough_from: int = 600  # sweeps of all chains in a round
    thorough_sweeps: int = 2560  # that such a round counts as at least, since the run may end next
    most_inverted: int = 1000  # variables, whose correlations are inverted to show the blankets
    most_inverted_rows: int = 10_000
    beyond_chance: float = 0.5  # standard errors above the largest of all pairs under chance
    most_paired: int = 500  # variables: scoring all pairs takes seconds there
    pair_chance: float = 0.02  # the most that a pair earns: enough to make both members reserves
    good_pair: float = -3.0  # the gain that earns it


class ProductDials(NamedTuple):
    """Looking for them in the products of the columns' signs."""

    blocks_per_sweep: int = 300  # of 1024 rows, for each node and each size of set
    least_blocks: int = 60_000_000
    most_blocks: int = 10**9  # a few seconds
    most_rows: int = 8192
    more_rows_share: float = 0.2  # of the budget, that may go to rows beyond the first block
    largest_set: int = 7  # with the child
    least_gain: float = 0.0  # of a family, over no parents
    partial_share: float = 0.5  # of its gain; a family whose part has more needs no such search
    chance: float = 0.5  # what its members earn
    tasks: int = 64


class CandidateDials(NamedTuple):
    """Ranking and tabulating parents. Being a parent at beta = 1 is worth 1."""

    most: int = 18
    least: int = 10  # however short the round
    least_if_costly: int = 6
    lost_by_doubling_cost: float = 1.1
    entries_per_sweep: int = 15  # of a node's table under a cheap score, that a sweep pays for
    most_entries: int = 1 << 23  # in one sampler's tables: 210 MB
    prune: float = 12.0  # sets that lose so many nats to a subset of theirs are not scored
    hole_loss: float = 6.0  # for each member, in the guess for a set that is ruled out alone
    reserves: int = 16
    reserve_relevance: float = 0.001  # breaks ties between reserves of equal chance
    least_relevance: float = 0.003
    rare: float = 0.04  # a parent rarer than this mixes well enough as an extra
    rare_worth: float = 0.125
    child_worth: float = 0.5
    hot_worth: float = 0.3
    slow_worth: float = 0.3
    most_slow_worth: float = 0.5
    kin_worth: float = 0.03
    kin_through: int = 6  # of each node's likeliest parents
    promise_worth: float = 0.06
    hot_promise: float = 0.5


class PlanDials(NamedTuple):
    """Sharing a sweep's time between the moves and the nodes."""

    paces: tuple[Pace, ...] = (  # by round; the last one holds from then on
        Pace(16, 0.12, 10, 0, 0, 0.8),
        Pace(16, 0.12, 10, 0, 0, 0.8),
        Pace(8, 0.6, 18, 0, 0, 0.8),
        Pace(8, 0.6, 18, 0, 0, 0.8),
        Pace(6, 0.3, 18, 1, 0, 0.8),
        Pace(4, 0.6, 18, 4, 1, 0.9),
        Pace(4, 1.0, 18, 4, 1, 1.0),
    )
    long_budget: int = 300  # a fixed number of sweeps from which the first paces are skipped
    skipped_paces: int = 2
    order_prior_heated_every: int = 2
    pairs: float = 1.5  # in a sweep, for each node
    weakest_link: float = 0.002
    strongest_link: float = 0.5
    smallest_block: int = 5
    largest_block: int = 20
    least_largest_block: int = 8
    largest_block_work: float = 0.2  # microseconds for each node, at the least
    few_nodes: int = 12  # which ordinary blocks cover often enough
    most_left_out: int = 4  # nodes, by a block that is to cover the graph
    member_microseconds: float = 0.5
    sums_per_microsecond: int = 700
    tries_per_extra: int = 20  # births and deaths in a sweep
    most_tries: float = 5.0  # for each node, on average
    even_share: float = 0.3  # of the work, spread over all nodes alike


class LadderDials(NamedTuple):
    """Tempering."""

    most_replicas: int = 4
    one_fewer_above: tuple[int, ...] = (64, 150)  # nodes
    hottest: float = 0.1
    first_rung: float = 3.0  # in log beta, times the square root of the number of nodes
    widest_rung: float = 0.9  # as a barrier: 74% of swaps are then refused
    least_rate: float = 0.01  # of swaps, and of refusals, that respacing believes
    extrapolated_depth: float = 10.0  # in log beta
    blocked_rate: float = 0.02
    tries_to_judge_rate: int = 40
    tries_to_judge_trips: int = 300


class Dials(NamedTuple):
    """The whole record, by job."""

    moves: MoveDials = MoveDials()
    tallies: TallyDials = TallyDials()
    survey: SurveyDials = SurveyDials()
    search: SearchDials = SearchDials()
    products: ProductDials = ProductDials()
    candidates: CandidateDials = CandidateDials()
    plan: PlanDials = PlanDials()
    ladder: LadderDials = LadderDials()


DIALS = Dials()
