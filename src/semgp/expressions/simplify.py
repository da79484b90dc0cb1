"""Simplification: through `Algebra`, and back to the shortest natural expression."""

import math
from collections.abc import Collection, Iterable

from semgp.expressions.algebra import Algebra, Atom, Call, Product, Sum
from semgp.expressions.expression import Expression, Feature
from semgp.expressions.primitives import ADD, DIV, MUL, NEG, POW, SQRT, SQUARE, SUB, Primitive
from semgp.expressions.simple_numbers import as_simple

_BRACKETS_COST = 1.45  # in a rate, as a factor on its nodes


def simplify(
    expression: Expression,
    positive: Collection[Feature] = (),
    order: Iterable[Feature] = (),
    functions: Collection[Primitive] | None = None,
    thorough: bool = False,
) -> Expression:
    """An equal expression, given that the `positive` features are. Terms follow `order`.

    Whole powers are written as products if `functions` is given and has no power in it.
    `thorough` also tries moving factors into and out of brackets.
    """
    algebra, writer = Algebra(positive, order), _Writer(functions)
    try:
        total = algebra.read(expression)
        spread = algebra.distribute(total)
        forms = dict.fromkeys((total, spread, algebra.gather(total), algebra.gather(spread)))
        total = min(forms, key=writer.length)
        while thorough:
            shorter = min((total, *algebra.rebalanced(total)), key=writer.length)
            thorough, total = shorter is not total, shorter
        shortest = writer.sum(total)
    except (ArithmeticError, ValueError, RecursionError):  # a constant part is undefined
        return expression
    finite = all(math.isfinite(node) for node in shortest if isinstance(node, float))
    return shortest if finite else expression


def as_rate(
    expression: Expression,
    positive: Collection[Feature],
    order: Iterable[Feature],
    functions: Collection[Primitive],
) -> Expression:
    """As the rates of differential equations are written: with decimals, and as a sum of terms.

    Brackets stay only where they save a fitted constant, or many nodes.
    """
    algebra, writer = Algebra(positive, order), _Writer(functions, writes_decimals=True)
    try:
        total = short = algebra.read(simplify(expression, positive, order, functions))
        while (spread := algebra.distribute(total, (1, 2, 3))) != total:
            total = spread
        forms = {writer.sum(total): 1.0, writer.sum(short): _BRACKETS_COST}
    except (ArithmeticError, ValueError, RecursionError):
        return expression

    def fitted(form: Expression) -> int:
        return sum(isinstance(node, float) and not as_simple(node) for node in form)

    return min(forms, key=lambda form: (fitted(form), forms[form] * len(form)))


def _chain(parts: list[Expression], primitive: Primitive) -> Expression:
    return (*parts[0], *(node for part in parts[1:] for node in (*part, primitive)))


class _Writer:
    def __init__(
        self, functions: Collection[Primitive] | None, writes_decimals: bool = False
    ) -> None:
        self._functions, self._writes_decimals = functions, writes_decimals

    def _may_use(self, primitive: Primitive) -> bool:
        return self._functions is None or primitive in self._functions

    def length(self, total: Sum) -> float:
        """Of two forms of one size, that with fewer divisions reads better."""
        nodes = self.sum(total)
        return len(nodes) + nodes.count(DIV) / 2

    def sum(self, total: Sum) -> Expression:
        if not total.terms:
            return (0.0,)
        terms, size = list(total.terms), abs(total.terms[0][1])
        if (
            len(terms) > 1
            and not as_simple(size)
            and all(abs(abs(c) - size) <= 1e-14 * size for _, c in terms)
        ):
            # One fitted constant stays one, as in a * (1 - exp(-t)).
            sign = -1.0 if all(c < 0 for _, c in terms) else 1.0
            return (
                sign * size,
                *self.sum(Sum(tuple((p, sign * math.copysign(1, c)) for p, c in terms))),
                MUL,
            )
        first = terms.pop(next((at for at, term in enumerate(terms) if term[1] > 0), 0))
        nodes = self._term(*first)
        for product, coefficient in terms:
            if coefficient < 0 and self._may_use(SUB):
                nodes += (*self._term(product, -coefficient), SUB)
            else:
                nodes += (*self._term(product, coefficient), ADD)
        return nodes

    def _atom(self, atom: Atom) -> Expression:
        if isinstance(atom, Call):
            return (*(node for each in atom.arguments for node in self.sum(each)), atom.primitive)
        return self.sum(atom) if isinstance(atom, Sum) else (atom,)

    def _power(self, base: Expression, exponent: float) -> Expression:
        if exponent == 1:
            return base
        if exponent == 2 and self._may_use(SQUARE):
            return (*base, SQUARE)
        if self._may_use(POW) or exponent < 0 or not (2 * exponent).is_integer():
            return (*base, exponent, POW)
        parts = [base] * int(exponent) + [(*base, SQRT)] * (not exponent.is_integer())
        return _chain(parts, MUL)

    def _term(self, product: Product, coefficient: float) -> Expression:
        above: list[Expression] = []
        below: list[Expression] = []
        simple, size = as_simple(coefficient), abs(coefficient)
        is_decimal = simple and self._writes_decimals and round(simple.value, 5) == simple.value
        if simple and (is_decimal or not self._may_use(DIV)):
            size = simple.value
        elif simple:
            size = float(simple.numerator)
            below += [(float(simple.denominator),)] * (simple.denominator > 1)
            if simple.pi_power:
                pi = self._power((math.pi,), abs(simple.pi_power))
                (above if simple.pi_power > 0 else below).append(pi)
        roots: dict[bool, list[Expression]] = {True: [], False: []}
        for atom, exponent in product:
            if abs(exponent) == 0.5 and self._may_use(SQRT):
                roots[exponent > 0].append(self._atom(atom))
            elif exponent > 0 or not self._may_use(DIV):
                above.append(self._power(self._atom(atom), exponent))
            else:
                below.append(self._power(self._atom(atom), -exponent))
        if roots[True]:
            divisor = (*_chain(roots[False], MUL), DIV) if roots[False] else ()
            above.append((*_chain(roots[True], MUL), *divisor, SQRT))
        elif roots[False]:
            below.append((*_chain(roots[False], MUL), SQRT))
        negated = size == 1 and bool(above) and coefficient < 0
        if size != 1 or not above:
            above.insert(0, (math.copysign(size, coefficient),))
        if negated:
            above[0] = (*above[0], NEG) if self._may_use(NEG) else (-1.0, *above[0], MUL)
        nodes = _chain(above, MUL)
        return (*nodes, *_chain(below, MUL), DIV) if below else nodes


def split_terms(expression: Expression) -> tuple[float, list[tuple[float, Expression]]]:
    """An expression as its constant, and the (coefficient, rest) of each of its other terms."""
    try:
        terms = dict(Algebra().read(expression).terms)
    except (ArithmeticError, ValueError, RecursionError):
        return 0.0, [(1.0, expression)]
    writer, constant = _Writer(None), terms.pop((), 0.0)
    return constant, [(c, writer.sum(Sum(((product, 1.0),)))) for product, c in terms.items()]


def symbolic_size(expression: Expression) -> int:
    """Nodes as SymPy counts them: a long sum or product is one, and a division is a power."""

    def atom_size(atom: Atom) -> int:
        if isinstance(atom, Call):
            return 1 + sum(map(sum_size, atom.arguments))
        return sum_size(atom) if isinstance(atom, Sum) else 1

    def sum_size(total: Sum) -> int:
        size = int(len(total.terms) != 1)
        for product, coefficient in total.terms:
            factors = [atom_size(atom) + 2 * (exponent != 1) for atom, exponent in product]
            factors += [1] * (coefficient != 1 or not product)
            size += sum(factors) + (len(factors) > 1)
        return size

    try:
        return sum_size(Algebra().read(expression))
    except (ArithmeticError, ValueError, RecursionError):
        return len(expression)
