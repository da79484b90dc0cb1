"""A Boolean function as a truth table, and as an operation on 64 cases at once."""

from functools import cache

from semgp.errors import SemgpError
from semgp.evaluation.checking import plain_value
from semgp.expressions.nodes import NARROW
from semgp.expressions.primitives import Primitive


@cache
def truth_table(gate: Primitive) -> int:
    """A bit for each combination of arguments, in which the first argument is the lowest bit."""
    if gate.arity > NARROW:
        raise SemgpError(f"a Boolean function takes at most {NARROW} arguments, unlike {gate}")
    table = 0
    for row in range(2**gate.arity):
        bits = [float(row >> place & 1) for place in range(gate.arity)]
        if (value := plain_value(gate.value, *bits)) not in (0, 1):
            raise SemgpError(f"{gate}{tuple(bits)} is {value}, and a Boolean function gives 0 or 1")
        table |= int(value) << row
    return table


def packed(gate: Primitive) -> Primitive:
    return _packed(gate.arity, truth_table(gate))


@cache
def _packed(arity: int, table: int) -> Primitive:
    """Each argument chooses between two halves of the table. The compiler folds the constants."""
    m0, m1, m2, m3, m4, m5, m6, m7 = (-(table >> row & 1) for row in range(8))
    values = {
        1: lambda a: m0 ^ a & (m0 ^ m1),
        2: lambda a, b: ~b & (m0 ^ a & (m0 ^ m1)) | b & (m2 ^ a & (m2 ^ m3)),
        3: lambda a, b, c: (
            ~c & (~b & (m0 ^ a & (m0 ^ m1)) | b & (m2 ^ a & (m2 ^ m3)))
            | c & (~b & (m4 ^ a & (m4 ^ m5)) | b & (m6 ^ a & (m6 ^ m7)))
        ),
    }
    return Primitive(f"gate_{arity}_{table}", arity, values[arity])  # type: ignore[arg-type]
