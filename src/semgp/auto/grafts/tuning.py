"""The tuned numbers of grafting.

A loss is the logarithm of an error, and a penalty is what a unit of length must take off the loss.
"""

# A run
FITTED_ROWS, LIBRARY_ROWS = 256, 96
ABSOLUTE_SHARE = 0.4  # of the runs; in the others, errors are relative for the larger targets
PATIENCE, PROGRESS = 40, 0.3  # steps without so much progress, after which a new run begins
JUDGING_PENALTY = 0.15  # by which that progress is judged
OFFERED_AT = 0.05, 0.15, 0.4  # the best tree at each of these penalties goes to the archive

# The library
LIBRARY_SIZE, LIBRARY_STEPS = 10_000, 25  # after so many steps it is drawn anew, on other rows
HANDICAP = 0.025  # the penalty on a subtree's cost, when subtrees are ranked

# Choosing a parent
PENALTIES = 0.04, 0.3  # each step draws one between these
CONSTANT_LENGTH = 2.0  # what a fitted constant adds to a tree's length
CAPPED_SHARE, LOWEST_CAP = 0.7, 14  # of the steps; a length
CAP_GROWTH, CAP_PENALTY, CAP_ROOM = 1.2, 0.1, 15  # the highest cap, from the best tree's length
VISIT_PENALTY, VISIT_POWER = 0.15, 1.5
KEPT_TREES = 120  # between rounds

# Children of one parent
PLAIN_SITES, CURVED_SITES, VARIED_PARTS = 14, 3, 12
BENT_SITES = 5  # from which the curved ones are drawn
SHORT_FORMULA = 15  # nodes, up to which every site is tried
SINGLE_GRAFTS, LOOSENED_GRAFTS, SUMS, PRODUCTS, CUTS = 10, 3, 2, 4, 6
SAVING = 0.04  # for each node that a graft replaces
DISTRIBUTED_SHARE, MOST_DISTRIBUTED = 0.25, 20  # of the brackets; nodes that this may add
SUM_CANDIDATES, SUM_TERMS = (600, 200), 14  # the cheapest subtrees and the best; before dropping
SUM_HANDICAP, WEIGHT_COST = 0.1, 3
FACTOR_WAIT, BARE_WAIT = 3, 4  # how much rarer a sum is as a factor, and outside any function
MOST_FACTORS, LEAST_SIGN_AGREEMENT = 3, 0.4  # of a product: subtrees; a correlation of signs
NEAR_WHOLE, NEAR_SIMPLE = 0.22, 0.04  # distances within which an exponent is rounded

# Fitting and keeping them
STEPS, MOST_FITS, LONGEST = 6, 5, 80
WEAK = 10.0  # the square of a constant over its standard error, below which it is tried at 0
SAME_LOSS, REFITTED_GAIN = 0.3, 0.02  # the last for new constants to replace a form's old ones
KEPT_GRAFTS, KEPT_CUTS, MOST_LAG, LAG_PENALTY = 4, 2, 1.0, 0.02
