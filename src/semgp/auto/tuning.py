"""The tuned numbers of the default search. Those that users may change are fields of `Auto`.

The odds of each kind of new term are in `grammars.py`. Kernels import numbers from here by name,
so an edit recompiles them.
"""

from typing import NamedTuple


class Regime(NamedTuple):
    max_size: int  # nodes
    node_penalty: float  # nats that a node must earn during the search
    least_gain_per_node: float  # or this share of the deviance, if that is more
    ridge: float
    support: float  # on how many rows, in effect, a term must vary


# Where the size of the noise is estimated, as for a number, and where it is known, as for a class.
# A wild log-odds on a stray row costs one mistake rather than the whole score, so needs no support.
FREE_SCALE = Regime(
    max_size=100, node_penalty=1.0, least_gain_per_node=0.0006, ridge=10.0, support=12.0
)
KNOWN_SCALE = Regime(max_size=50, node_penalty=0.5, least_gain_per_node=0.0, ridge=2.0, support=0.0)

# Breeding a sum
DROP_CHANCE = 0.45  # that one more of the parent's terms is dropped first
LEAST_GROWTH, GROWTH_SPAN, EXTRA_NODES = 0.85, 0.5, 12  # a child's size limit, from its parent's
FIRST_NODES, FIRST_NODES_SPAN = 4, 40  # the same for a sum that has no terms yet
LEAST_GAIN = 0.01  # nats, for a second or later new term
WHOLE_TERM_CHANCE = 0.25  # that an edit takes the whole term rather than a random subtree
REDRAW_CHANCE = 0.6  # of each variable in a twin
JITTER = 1.5  # a new constant is up to e to this power above or below its typical size
TYPICAL_EXPONENT, TYPICAL_GAIN, TYPICAL_SHIFT, TYPICAL_SHARE = 0.7, 0.7, 0.5, 0.4
LEAST_NOVELTY = 2e-5  # the share of a term's variance that the present terms must not explain
SWAP_TOLERANCE = 0.02  # the share by which a swap that saves no nodes may raise the deviance
TOURNAMENT_SIZE = 3

# Fitting a sum
NEWTON_STEPS, NEWTON_HALVINGS, NEWTON_TOLERANCE = 8, 5, 0.3  # the last in nats
TUNING_DAMPING, LEAST_TUNING_DAMPING, TUNING_TOLERANCE = 1e-3, 1e-6, 0.2  # likewise
MOST_TUNED_CONSTANTS = 40

# Guards
LARGEST_EXPONENT = 12
SUPPORT_SHARE = 0.05  # of the rows, where that is fewer than the regime's support
# Nats per row for a formula that may have a pole beside the rows, and more for one between them.
# Interval arithmetic raises false alarms, so these only call for a much better fit.
POLE_BESIDE_PENALTY, POLE_BETWEEN_PENALTY = 0.11, 0.69

# The additive search
SEARCH_ROWS = 4096
MOST_TERMS, ROWS_PER_TERM = 48, 4
SIZE_CLASSES = 12
WIDE_TABLE, FAVOURED_COLUMNS = 30, 12  # past that many columns, the most promising are drawn more


class Effort(NamedTuple):
    population_size: int
    patience: int  # generations without progress
    node_penalty: float
    candidates: int
    rounds: int
    steps: int


# Exact recovery, with exponents drawn from the grammar or fitted
DRAWN_EXPONENTS = Effort(
    population_size=12, patience=8, node_penalty=2.5, candidates=80, rounds=4, steps=4
)
FITTED_EXPONENTS = Effort(
    population_size=6, patience=3, node_penalty=0.25, candidates=4, rounds=2, steps=25
)
RECOVERY_ROWS = 128, 128, 384  # by turns; noise hides small terms from the fewer, which are quicker
LEAST_PENALTY_SHARE = 0.4  # on fewer rows the node penalty falls in proportion, down to this
RECOVERY_COLUMNS, FAVOURED_RECOVERY_COLUMNS = 12, 10  # all of a table this narrow, or else so many
RECOVERY_NODES, RECOVERY_SIZE_CLASS, RECOVERY_GENERATIONS = 50, 6, 80
NODES_PER_EXPONENT, NODES_PER_POWER_TERM = 8, 16
PROGRESS = 0.93  # a loss below this share of the last best counts as progress
EXACT_IN_FLOAT32 = 1e-9  # of the variance
FINALISTS, FINALIST_NODES = 3, 8  # at most so many, within so many nodes' penalty of the best
RELATIVE_DOWN_TO = 30  # times the error so far; smaller targets get absolute errors
HEAVIEST_ROW = 20  # times the median weight
LEAST_LOGGABLE_SHARE = 0.8  # of the rows, for a column's logarithm to be offered
MOST_SIGN_FACTORS = 8

# Polishing a rough formula, and calling it exact
ROUGH_STEPS, FINAL_STEPS = 6, 4
HOPEFUL_SHARE, HOPEFUL_NODES = 0.5, 30  # of its penalty, what rounding is assumed to leave at most
ROUNDED_BELOW = 0.1  # of the deviance unexplained
POLISH_AGAIN = 0.7  # the share of its last polished loss at which the best sum is polished again
EXACT_IN_FLOAT64 = 1e-20
# A few constants can mimic a smooth curve to six digits, so a rounded target proves only this much.
MOST_EXACT_CONSTANTS, ROWS_PER_EXACT_CONSTANT, MOST_EXACT_NODES = 4, 4, 40


class Round(NamedTuple):
    attempts: int  # at exact recovery
    generations: int  # of the additive search


# Sharing a round between the searches
FIRST_ROUND, RECOVERY_ROUND, SHARED_ROUND, ADDITIVE_ROUND = (
    Round(2, 3),
    Round(5, 1),
    Round(2, 5),
    Round(0, 10),
)
RETRY_RECOVERY_EVERY = 4  # rounds, where it has not paid
LAW_LIKE, SURELY_A_LAW = 0.02, 0.002  # shares of the deviance unexplained
LAW_LEEWAY = 1.3  # times the sums' error, within which a law still leads
USUAL_FRONT = 10  # formulas
FINISHING_SECONDS, SAMPLED_FINISHING_SECONDS = 0.015, 0.035

# Bagging and distillation
NOISY = 0.1  # of the deviance unexplained
FIRST_BAGGED_ROUND, GENERATIONS_BESIDE_BAGGING = 3, 3
ROOM_LEFT = 0.8  # of max_size; a longer best sum is limited by its size rather than by noise
BAG_POPULATION, BAG_GENERATIONS, BAGS_PER_ROUND, FEWEST_BAGS = 16, 8, 2, 6
BAG_WEIGHT_SHAPE = 2  # of the gamma distribution that reweights the rows
LAGGING = 1.05  # times the main search's error, from which it lends the bags its sums
DISTILLING_GENERATIONS = 4
DATA_SHARE = 0.35  # of the distilled formula's target; the rest is the bagged average
DISTILLING_DISCOUNT = 0.2  # on the penalties, since that target has little noise to fit
CLEAR_GAIN = 2.0  # nats
