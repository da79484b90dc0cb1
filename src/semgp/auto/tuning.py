"""The tuned numbers of the default search. Those that users may change are fields of `Auto`.

The odds of each kind of new term are in `grammars.py`. Kernels import numbers from here by name,
so an edit recompiles them.
"""

from typing import NamedTuple


class Regime(NamedTuple):
    max_size: int  # nodes
    node_penalty: float  # nats that a node must earn during the search
    ridge: float
    support: float  # on how many rows, in effect, a term must vary


class Distilling(NamedTuple):
    head_start: float  # nats that the reference model has over the best single formula
    least_gain: float  # nats by which the reference model must beat a constant
    node_penalty: float  # nats that a node of a distilled formula must earn
    penalty_per_row: float  # or this many for each row, if that is more


# Where the size of the noise is estimated, as for a number, and where it is known, as for a class.
# A wild log-odds on a stray row costs one mistake rather than the whole score, so needs no support.
FREE_SCALE = Regime(
    max_size=100,
    node_penalty=1.0,
    ridge=10.0,
    support=12.0,
)
KNOWN_SCALE = Regime(
    max_size=100,
    node_penalty=0.5,
    ridge=2.0,
    support=0.0,
)
# An experiment's table is likely to follow a law, which other tables of numbers seldom do.
FOR_A_LAB = Distilling(head_start=3.0, least_gain=1.5, node_penalty=0.2, penalty_per_row=0.0)
FOR_A_NUMBER = Distilling(head_start=6.0, least_gain=0.5, node_penalty=0.05, penalty_per_row=1.5e-4)
FOR_A_CLASS = Distilling(head_start=3.0, least_gain=-1.5, node_penalty=0.02, penalty_per_row=5e-5)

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
# Of the additive search's constants at once. One term that breaks a guard spoils a step for all.
TUNED_IN_A_SUM = 12

# Guards
LARGEST_EXPONENT = 12
MOST_SUM_CYCLES = 32  # of a sine in a sum; faster ones are left to the search for waves
MOST_TABLE_USES = 1  # of each table of effects, in one sum
SUPPORT_SHARE = 0.05  # of the rows, where that is fewer than the regime's support
# Nats per row for a formula that may have a pole beside the rows, and more for one between them.
# Interval arithmetic raises false alarms, so these only call for a much better fit.
POLE_BESIDE_PENALTY, POLE_BETWEEN_PENALTY = 0.11, 0.69
POLE_BESIDE_NATS, POLE_BETWEEN_NATS = 1.5, 15.0  # on top, however few the rows

# The additive search
SEARCH_ROWS = 4096
RACED_ROWS, MOST_RACED_ROWS, MOST_RACED_CELLS = (1024, 4096), 16_384, 2**21
RACE_PROGRESS, RACE_PATIENCE = 0.99, (15, 50)  # the last in generations, on each of those samples
ROOMY_PENALTY_POWER = 2 / 3  # of the usual size over a larger max_size, as a factor on the penalty
LEAST_SIGNAL = 0.25  # the share of a long table's variance that is assumed to be explicable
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
SMALLEST_RELATIVE_SHARE = 0.02  # of an exact formula's targets, whose errors are not relative
EXACT_IN_FLOAT64 = 1e-20
# A few constants can mimic a smooth curve to six digits, so a rounded target proves only this much.
MOST_EXACT_CONSTANTS, ROWS_PER_EXACT_CONSTANT, MOST_EXACT_NODES = 4, 4, 40


class Round(NamedTuple):
    attempts: int  # at exact recovery
    generations: int  # of the additive search
    grafts: int  # trees that are grown


# Sharing a round between the searches, in units of effort
ROUND_EFFORT, EFFORTS, FIRST_ROUND = 11.0, (2.0, 1.0, 1.0), Round(2, 3, 0)
LAW_LIKE, SURELY_A_LAW = 0.02, 0.002  # shares of the deviance unexplained
# The shares, by whether the target is rounded and whether it fits like a law.
SHARES = {
    (True, False): (0.05, 0.9, 0.05),
    (True, True): (0.25, 0.5, 0.25),
    (False, False): (0.15, 0.3, 0.55),
    (False, True): (0.2, 0.07, 0.73),
}
# And for a law whose errors look like noise, which grafting would only follow.
NOISY_LAW_SHARES = 0.65, 0.2, 0.15
NOISE_TEST_ROWS, NOISE_KURTOSIS, NOISE_ALIKE = 400, 5.0, 0.25  # the last between neighbouring rows
LEAST_GRAFTS = 6  # at a time
USUAL_FRONT = 10  # formulas
FINISHING_SECONDS, SAMPLED_FINISHING_SECONDS = 0.015, 0.035

# Pruning a formula that fits like a law
PRUNING_REFITS, EXACT_PRUNING_REFITS = 3, 24  # cuts that are refitted at each step
POLISHED_PRUNINGS = 16  # nodes at most
TRUSTED_CONSTANTS = 2  # an exact formula with no more fitted ones than this is not pruned

# A short law whose errors are small and smooth
ALL_BUT_EXACT = 1e-4  # of the variance unexplained
SMOOTH_ERRORS = 0.8  # the share of rows whose error has the sign of the one before
SMOOTH_ERROR_ROWS, FAR_SHORTER = 12, 0.4  # what such rows are worth; a share of the complexity

# Switches
SWITCH_ROWS_PER_CONSTANT, SWITCH_STANDARD_ERRORS = 3, 3.0
JUMP_GAIN, LEAST_JUMP_ROWS = 0.3, 4  # the share of the squared error that a step must remove
WIDE_JUMP, SIDE_ROUNDS = 3.0, 2  # times the error, for each side to get a search of so many rounds
SWITCH_GAIN = 0.3  # it must leave less than this share of a linear formula's squared error

# Waves and staircases
LEAST_WAVE_VALUES, PAIRED_COLUMNS = 12, 4  # distinct ones in a column; columns that are combined
LEAST_CYCLES, MOST_CYCLES, MOST_INNER_CYCLES = 1.5, 8192, 128  # the last for any angle but a column
PEAK_NATS, TRIED_PEAKS = 0.0, 3
# The share of the error that a plain wave in one column must remove, and that any other must.
WAVE_SHARE, INNER_WAVE_SHARE, STAIR_ROWS = 0.06, 0.15, 1024
FITTED_WAVES, WAVE_ROUNDS = 4, (0, 3, 31, 127)
MOST_WAVES, WAVE_STEPS, LONGEST_TREND = 5, 12, 40  # the last in nodes

# Small tables
SMALL_TABLE = 300  # rows, up to which every finalist gets its maximum-likelihood constants
SMALL_TABLE_STEPS = 100  # of Levenberg-Marquardt, for those
LAB_COLUMNS = 3  # at most, in a small table that is taken to come from an experiment
TINY_TABLE = 60  # rows
# There the exhaustive search gets most of the time, and with one column nearly all.
LAB_ROUND, CURVE_ROUND = Round(2, 1, 0), Round(0, 1, 0)
# Unless the target has no noise and the rows are enough, when grafting gets so many steps too.
LEAST_GRAFTED_ROWS, GRAFTS_ON_A_TINY_TABLE = 20, 8

# The exhaustive search
ENUMERATED_COLUMNS, ENUMERATED_TABLE_ROWS = 4, 300  # at most, for it to run
ENUMERATED_ROWS = 96  # of a longer table, a sample
SHAPES_PER_ROUND, MOST_SHAPES = 400, 200_000
STARTS_PER_CONSTANT, FREQUENCY_STARTS, MOST_STARTS = 4, 32, 96
SHAPE_STEPS, SHAPE_TOLERANCE = 15, 1e-3
POLISHED_SHAPES, POLISHING_MARGIN = 12, 6.0  # a round; within so many nats of the best so far
GROWTH_COST = 10  # the longest description, in half nats, of a term that a shape may grow by
LONGEST_SHAPE, LONGEST_TERM = 100, 30  # words

# Noise models
LIVE_NOISE_MARGIN = 8.0  # nats behind the leader within which a noise model is searched too
OVERWHELMING_NOISE_LEAD = 0.6  # nats per row
LONGEST_LAW = 25  # nodes
SIMPLER = 0.7  # the share of the nodes that makes one noise model's law much simpler
SHARED_FORMULAS = 3  # of each noise model, refitted under the others
NEW_PILOT_ROUNDS, PILOT_STEPS = (1, 2, 4, 8), 20  # for a quantile; steps to refit that pilot
KEPT_FORMULAS = 20  # in each archive, besides the best of each size

# The reference model
REFERENCE_COLUMNS, BENT_COLUMNS = 150, 50  # at most; those that move most with the target
KNOTS, MOST_BENDS, BUMPS = 6, 150, 80  # per column, in all, and for the interactions
REFERENCE_STEPS = 8
FIRST_VARIANCE, LEAST_VARIANCE, MOST_VARIANCE = 0.5, 0.01, 400.0  # of each kind of function
VARIANCE_LIFT, LEAST_COUNTED = 1.0, 0.3  # constants left uncounted; the least share counted
LINEAR_POOLING, POOLING = 10.0, 5.0  # constants' worth of belief that all columns matter alike
LONG_TAIL = 10.0  # times its median, a column must reach for its logarithm to be tried
LOG_HEAD_START = 2.0  # nats
CURVED_MARGIN = 4.0  # nats by which bends and interactions must beat a straight model
AVERAGING_NATS = 2.0  # the lead that makes one of two averaged models e times as heavy
LEAST_SHARE = 0.2  # a model with less weight than this is left out of the average

# Distillation
NOISY, NOISY_WHEN_SMALL, NOISY_IN_A_LAB = 0.1, 0.01, 0.05  # of the deviance unexplained
FIRST_DISTILLING_ROUND, GENERATIONS_BESIDE_DISTILLING, DISTILLING_GENERATIONS = 2, 4, 4
MOST_OPTIMISM = 1.0  # in a logarithm, where one row of high leverage could outweigh all the rest
MADE_UP_PER_ROW, WIDENED_ROWS, NEIGHBOURS = 4, 768, 8
SCATTER = 0.3  # of a made-up row, in each column's standard deviations
PLANTED_LINES, DISTILLED_RIDGE = 16, 0.1
SAME_FIT = 0.3  # nats within which maximum-likelihood constants replace distilled ones
