"""The tuned numbers of a fit of differential equations."""

from semgp.auto.sums.grammar import Grammar

# The grid
SEARCHED_TIMES, POLISHED_TIMES = 768, 8192  # at most, while rates are compared and at the end
LEAST_STEPS, MOST_PARTS, NODES_PER_TIME = 128, 8, 2  # in all; of one step; at most, on average
RESOLVED_CHANGE = 0.05  # of a state's variance, over one step of a thinned series
THINNED_PIECES, LONG_GAP = 4, 8.0  # the last in usual steps, past which a trajectory is cut in two
PRECISION = 1e-7  # of a state's size, which is about what a numerical solution has
QUADRATURE_SAFETY, NEGLIGIBLE_NOISE = 3.0, 0.02
LONGEST_MOVE = 0.1  # of a state's size, in one step

# Noise
SMOOTHING_ORDERS, SMOOTHING_TURNS = (2, 3, 4, 6), 3
MOST_FREEDOM = 0.4  # of a smoothed path, for each measurement, for the noise's shape to be told
NOISE_FLOORS = 1.0, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6  # of a state, under relative noise
ROUGH_SHAPES = (0.5, 0.1), (1.0, 0.1), (1.0, 0.01)  # (power, floor), where residuals cannot tell
TELLING_DRIFT = 4.0  # from which the equations are taken to miss something
NUMERICAL_MARGIN = 2.0  # times the deviance that numerical error should give
NUMERICAL_NOISE = 1e-4  # of a state's size, at most
RELATIVE_NOISE_NATS, OUTLIER = 3.0, 4.0  # the last in standard deviations
LEAST_NOISE, LEAST_NOISY_SHARE = 1e-10, 0.02  # of a state's size; of its rows
LEAST_DRIFT, MOST_DRIFT = 0.05, 3000.0
DRIFT_NATS, DRIFT_SLOPE = 1.0, 0.2  # for having any, and for each factor of e
LEAST_EFFECTIVE_ROWS = 16

# Fitting constants
FIT_STEPS, POLISHING_STEPS, FIT_TOLERANCE = 10, 40, 0.1  # the last in nats
HOPELESS_NATS = 8.0  # behind the best, for a fit to be given up
ROWS_PER_CONSTANT = 3
VAGUE_SHARE = 0.2  # of a constant's prior variance

# The length of a rate's description, in nats
TERM_NATS, SHARED_TERM_NATS = 1.0, 1.0  # besides its nodes; for those, if another rate has it
POLE_NATS, DOUBTFUL_SINE_NATS = 3.0, 15.0
LEAST_CYCLES, FASTEST_ANGLE = 1.5, 1.5  # of a fitted sine; radians in a step, of any

# The search on a table of slopes
FEWEST_TABLE_ROWS, MOST_TABLE_ROWS, FIRST_ROUNDS, LATER_ROUNDS = 24, 256, 3, 8
GUESS_EVERY, FEW_TIMES = 2, 60  # rounds; with no more times than that, it runs half as often
LEAST_ROW_NOISE, ROWS_PER_FREEDOM, LEAST_FREEDOM = 0.1, 3, 10  # the first of the largest

# The search for sums in the weak form
TEST_FUNCTIONS, MOST_SIGNAL = 96, 500.0  # the last in standard errors, which float32 must resolve
SUMS, SUM_GENERATIONS, SUM_NODES, SUM_SIZE_CLASS, MOST_TERMS = 16, 8, 60, 5, 7
CANDIDATE_TERMS, PICKS, TUNING_STEPS, SUM_NODE_NATS = 50, 3, 3, 1.0
RATE_TERMS: Grammar = {
    "START": {
        "1": 1,
        "PRODUCT": 8,
        "BEND": 3,
        "BEND ATOM mul": 2,
        "term ATOM mul": 2,
        "term x div": 0.3,
        "term x shift add div": 0.5,
        "donor": 1,
        "[ EDIT ]": 4,
    },
    "PRODUCT": {"x": 4, "x x mul": 4, "x x mul x mul": 2, "x x div": 0.3},
    "ATOM": {"x": 6, "x WAVE": 1},
    "WAVE": {"sin": 1, "cos": 1},
    "BEND": {
        "x WAVE": 4,
        "x x sub WAVE": 0.5,
        "x x shift add div": 2,
        "x square x square shift add div": 1,
        "x shift add inverse": 0.5,
        "x square shift add inverse": 0.5,
        "x FUNCTION": 4,
    },
    "FUNCTION": {
        "log": 1,
        "sqrt": 1,
        "abs": 0.5,
        "power pow": 1,
        "gain mul exp": 1.5,
        "-1 mul exp": 0.3,
        "gain mul WAVE": 0.5,
        "gain mul tanh": 0.5,
        "threshold sub gain mul tanh": 1,
    },
    "EDIT": {"it ATOM mul": 2, "it FUNCTION": 1, "it WAVE": 1, "inside": 3, "twin": 2, "ATOM": 1},
}

# Rounds
ROUNDS, PATIENCE = 8, 2  # the last in rounds without a gain, once only numerical error is left
STRICTNESS = 1.0, 0.3, 0.6, 1.0  # by turns in the rounds, so that several rates can grow at once
GUESSING_SHARE, FINISHING_SHARE = 0.35, 0.1  # of a limit on time
POLISHING_SECONDS = 1.5  # that must be left of it, for a larger grid to be used at the end

# Simplifying
REFINED, MOST_REFUSALS = 2, 3  # of the systems on offer; changes that are tried in vain
WEAK_CONSTANT = 40.0  # the squared standard score below which a constant is tried at 0
ROUNDED_FROM = 30.0  # standard errors that a constant must be from 0

# Choosing by simulation
FINALISTS, SIMULATED_TIMES = 20, 20_000
SIMULATION_NATS = 3.0  # for each factor of e in the share of the signal that is missed,
GOOD_SIMULATION = 0.02  # from about this share up
LEAST_SIGNAL = 0.1  # the share of a state's variance that is taken to be no noise
FRAGILE_NATS, NEARBY_START = 4.0, 0.15  # the last as a share of each state's range
TIGHTENING, TIGHTER_SHARE = 3.0, 0.8  # each step's factor on the drift; of the error before
TELLING_DEFECT = 0.01  # of a rate, from which the user is told that something is missing
