"""Seeded random expressions, and column names that trip up parsers and exports."""

from semgp.expressions.primitives import BUILT_IN

AWKWARD_NAMES = [
    "x1", "E", "I", "N", "pi", "lambda", "net weight", 'a"b', "it's", "back`tick", "two\nlines",
    "back\\slash", "größe", "温度", "2nd", "select", "exp", "nan", "{0}", "100%", "*/ ??/",
    "$a_b^c#",
    "<b>&amp;", "=1+1",
    "a;--b", "?", ":name",
]  # fmt: skip


def random_expression(random, leaves, depth, primitives=None):
    primitives = primitives or [each for each in BUILT_IN.values() if each.derivative]
    if depth == 0 or random.random() < 0.15:
        return (random.choice(leaves),)
    primitive = random.choice(primitives)
    arguments = [
        random_expression(random, leaves, depth - 1, primitives) for _ in range(primitive.arity)
    ]
    return (*(node for argument in arguments for node in argument), primitive)
