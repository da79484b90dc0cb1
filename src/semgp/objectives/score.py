"""The score: how unlikely a formula makes the rows, plus a penalty for its complexity, in nats.

Kernels and Python share the one `Score` record, and the one function that reads it.
"""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from semgp.expressions.expression import Expression, Feature, features_of, subtrees
from semgp.expressions.primitives import ADD, COS, MUL, NEG, SIN, SUB, Primitive
from semgp.expressions.simple_numbers import SURPRISE_OF_ONE, as_simple
from semgp.jit.compile import inner
from semgp.jit.structs import Struct

# However many rows there are, a node must cut the deviance by about this share to be worth reading.
LEAST_GAIN_PER_NODE = 0.0006
LEAST_SINE_GAIN = 0.08  # and a sine this share, since a ripple can always be found in noise
_WAVE_DISCOUNT, _WAVE_NODES = 7.0, 5
# Nats for a function that is rarer in laws, harder to read or better at fitting noise than + and *.
_OPERATOR_COSTS = {"exp": 1.5, "square": 2.0, "sqrt": 2.0, "pow": 2.0, "log": 3.0, "tanh": 4.0}
_OPERATOR_COSTS |= dict.fromkeys(("abs", "min", "max", "if_positive", "floor"), 3.0)
_OPERATOR_COSTS |= dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan"), 5.0)
NO_COSTS: Mapping[str, float] = MappingProxyType({})
# A law seldom reads a column twice. A long sum does so anyway, so only the first repeats count.
_REPEAT_COST, _MOST_REPEATS = 2.0, 2
_CURVE_COST = 2.0  # for any formula but a weighted sum of columns, which is the first guess
_SIMPLE_NUMBER_SHARE = 0.5  # of how much more surprising a simple number is than 1


def operator_cost(primitive: Primitive, given: Mapping[str, float] = NO_COSTS) -> float:
    return given.get(primitive.name, _OPERATOR_COSTS.get(primitive.name, 1.0))


def _is_straight(expression: Expression) -> bool:
    return all(
        node in (ADD, SUB, NEG)
        or (
            node is MUL
            and isinstance(expression[at - 2], float)
            and isinstance(expression[at - 1], Feature)
        )
        for at, node in enumerate(expression)
        if isinstance(node, Primitive)
    )


def _further_waves(expression: Expression) -> int:
    """Sines of a line in one column, past the first in that column, which made them likely."""
    roots = [at for at, node in enumerate(expression) if node is SIN or node is COS]
    parts = subtrees(expression) if len(roots) > 1 else []
    angles = (expression[parts[at][0] : at] for at in roots if parts)
    columns = [features_of(x) for x in angles if 1 < len(x) <= _WAVE_NODES and _is_straight(x)]
    single = [each[0] for each in columns if len(each) == 1]
    return len(single) - len(set(single))


def complexity(expression: Expression, costs: Mapping[str, float] = NO_COSTS) -> float:
    """The length of a formula's description, in nats: about one for each node."""
    columns = [node for node in expression if isinstance(node, Feature)]
    total = len(columns) + _REPEAT_COST * min(len(columns) - len(set(columns)), _MOST_REPEATS)
    total += 0.0 if _is_straight(expression) else _CURVE_COST
    total -= _WAVE_DISCOUNT * _further_waves(expression)
    for node in expression:
        if isinstance(node, Primitive):
            total += operator_cost(node, costs)
        elif isinstance(node, float):
            simple = as_simple(node)
            total += 1 + (
                _SIMPLE_NUMBER_SHARE * max(0.0, simple.surprise - SURPRISE_OF_ONE) if simple else 0
            )
    return total


def evidence(deviance: Any, null_deviance: float, rows: float, constants: Any, scale: float) -> Any:
    """Minus the log of the marginal likelihood, up to a constant; `scale` is as in `Score`.

    Each constant past the first has a normal prior, as wide as suits the share of the null
    deviance that it explains on average. Rows that the constants use up are no evidence, so a
    formula needs at least one row to spare. It works on numbers and on arrays.
    """
    extra, spare = np.maximum(constants - 1, 0), rows - np.maximum(constants, 1)
    with np.errstate(all="ignore"):
        noise = deviance / spare if scale else 1.0
        signal = (null_deviance - deviance) / np.maximum(extra, 1)
        occam = extra / 2 * np.log(np.fmax(signal / noise, 1))
        misfit = scale * np.log(noise + 1e-300) if scale else (deviance + extra) / 2
    return np.where(spare >= 1, misfit + occam, np.inf)


class Score(Struct):
    # Nats per unit of log deviance, where the size of the noise is estimated from the fit.
    # It is 0 where the deviance is twice the negative log-likelihood already.
    likelihood_scale: float
    floor: float  # added to the deviance: noise that no formula could remove
    node_penalty: float

    def nats(self: Any, deviance: float) -> float:
        """The negative log-likelihood, up to a constant."""
        if self.likelihood_scale == 0:
            return deviance / 2
        positive = 0.0 if deviance < 0 else deviance
        return self.likelihood_scale * math.log(positive + self.floor + 1e-300)


nats = inner(Score.nats)
