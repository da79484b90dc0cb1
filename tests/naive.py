"""Slow, obvious versions of the kernels, and random inputs for comparing with them."""

import numpy as np

from semgp.expressions.expression import Feature, fold
from semgp.expressions.primitives import get_primitives

NUMPY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "neg": np.negative,
    "square": np.square,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "min": np.minimum,
    "max": np.maximum,
    "floor": np.floor,
    "if_positive": lambda test, a, b: np.select([test > 0, test <= 0], [a, b], test),
    "pdiv": lambda a, b: np.where(b == 0, a, a / b),
    "pdiv1": lambda a, b: np.where(b == 0, 1, a / b),
    "plog": lambda a: np.where(a == 0, 0, np.log(np.abs(a))),
    "and": lambda a, b: a * b,
    "or": np.maximum,
    "not": lambda a: 1 - a,
    "nand": lambda a, b: 1 - a * b,
    "nor": lambda a, b: 1 - np.maximum(a, b),
    "if": lambda a, b, c: np.where(a != 0, b, c),
}


def features(count):
    return [Feature(f"x{place + 1}") for place in range(count)]


def outputs(expression, X, columns=None):
    columns = list(columns or features(X.shape[1]))

    def leaf(node):
        if isinstance(node, Feature):
            return X[:, columns.index(node)]
        return np.full(len(X), node, X.dtype)

    with np.errstate(all="ignore"):
        return fold(expression, leaf, lambda primitive, *args: NUMPY[primitive.name](*args))


def depth(expression):
    return fold(expression, lambda node: 0, lambda primitive, *below: 1 + max(below))


def random_expression(rng, names, columns, size, constant_rate=0.25):
    if size <= 1:
        if rng.random() < constant_rate:
            return (float(np.float32(rng.normal())),)
        return (Feature(f"x{rng.integers(columns) + 1}"),)
    primitive = get_primitives([names[rng.integers(len(names))]])[0]
    left = int(rng.integers(1, max(2, size - 1)))
    sizes = [size - 1] if primitive.arity == 1 else [left, size - 1 - left]
    parts = [random_expression(rng, names, columns, each, constant_rate) for each in sizes]
    return (*sum(parts, ()), primitive)


def is_defined(expression, X):
    """The rows on which every step gives a finite number, and a divisor is never next to zero."""
    defined = np.ones(len(X), bool)

    def call(primitive, *arguments):
        result = NUMPY[primitive.name](*arguments)
        defined[~(np.abs(result) < 1e8)] = False
        if "div" in primitive.name:
            defined[np.abs(arguments[1]) < 1e-8] = False
        return result

    with np.errstate(all="ignore"):
        fold(expression, lambda node: outputs((node,), X), call)
    return defined
