"""The score: a formula's negative log-likelihood plus a penalty for its complexity, in nats.

Kernels and Python share the one `Score` record, and the one function that reads it.
"""

import math
from typing import Any

from semgp.expressions.expression import Expression
from semgp.expressions.primitives import Primitive
from semgp.jit.compile import inner
from semgp.jit.structs import Struct

# However many rows there are, a node must cut the deviance by about this share to be worth reading.
LEAST_GAIN_PER_NODE = 0.0006
# Functions that are harder to read, or that can fit noise, count as more than one node.
_OPERATOR_COSTS = dict.fromkeys(("exp", "log", "tanh", "pow", "abs", "min", "max"), 2.0)
_OPERATOR_COSTS |= dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan"), 4.0)


def operator_cost(primitive: Primitive) -> float:
    return _OPERATOR_COSTS.get(primitive.name, 1.0)


def complexity(expression: Expression) -> float:
    """The number of nodes, with each function counted at its cost."""
    return sum(operator_cost(node) if isinstance(node, Primitive) else 1.0 for node in expression)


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
