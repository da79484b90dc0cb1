"""Expressions as sums of products of powers, in which like terms collect themselves.

Every rule keeps an expression's value wherever it was defined, given that the features said to
be positive are. `x/x` becomes 1, so the result may be defined in more places.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple, cast

from semgp.expressions.expression import Expression, Feature, fold
from semgp.expressions.primitives import ABS, COS, EXP, LOG, POW, SIN, Primitive


class Call(NamedTuple):
    primitive: Primitive
    arguments: tuple["Sum", ...]


class Sum(NamedTuple):
    """Pairs of (product, coefficient). A product is pairs of (feature, call or sum, exponent)."""

    terms: tuple[tuple["Product", float], ...]


Atom = Feature | Call | Sum
Product = tuple[tuple[Atom, float], ...]
_ODD, _EVEN = ("sin", "tan", "tanh", "asin", "atan"), ("cos", "abs")


def number(value: float) -> Sum:
    return Sum((((), value),) if value else ())


def value_of(total: Sum) -> float | None:
    if len(total.terms) == 1 and not total.terms[0][0]:
        return total.terms[0][1]
    return None if total.terms else 0.0


def _tidy(exponent: float) -> float:
    """Without the rounding error that would hide a whole or half power."""
    halves = round(2 * exponent) / 2
    return halves if abs(exponent - halves) <= 2e-14 * max(1, abs(halves)) else exponent


def _lone(atom: Atom, exponent: float = 1.0) -> Sum:
    return Sum(((((atom, exponent),), 1.0),))


def _lone_call(product: Product, primitive: Primitive) -> Sum | None:
    """The argument, if this product is one call of `primitive` and nothing else."""
    if len(product) == 1 and product[0][1] == 1 and isinstance(call := product[0][0], Call):
        return call.arguments[0] if call.primitive is primitive else None
    return None


def _scaled(total: Sum, factor: float) -> Sum:
    return Sum(tuple((product, each * factor) for product, each in total.terms if factor))


class Algebra:
    def __init__(self, positive: Collection[Feature] = (), order: Iterable[Feature] = ()) -> None:
        self._positive = positive
        # Atoms sort by when they were first met, which is cheap and the same on every run.
        self._ranks: dict[Atom, int] = {each: place for place, each in enumerate(order)}

    def _rank(self, atom: Atom) -> int:
        return self._ranks.setdefault(atom, len(self._ranks))

    def read(self, expression: Expression) -> Sum:
        def leaf(node: float | Feature) -> Sum:
            return _lone(node) if isinstance(node, Feature) else number(node)

        return fold(expression, leaf, self.apply)

    def is_positive(self, atom: Atom) -> bool:
        if isinstance(atom, Sum):
            signs = (c > 0 and all(self.is_positive(a) for a, _ in p) for p, c in atom.terms)
            return bool(atom.terms) and all(signs)
        return atom.primitive is EXP if isinstance(atom, Call) else atom in self._positive

    def add(self, *totals: Sum) -> Sum:
        terms: dict[Product, float] = {}
        for total in totals:
            for product, coefficient in total.terms:
                merged = terms.get(product, 0.0) + coefficient
                terms[product] = 0.0 if abs(merged) <= 1e-14 * abs(coefficient) else merged
        kept = [each for each in terms.items() if each[1] != 0]
        kept.sort(key=lambda term: (not term[0], [(self._rank(a), -e) for a, e in term[0]]))
        return Sum(tuple(kept))

    def _as_product(self, total: Sum, signed: bool = True) -> tuple[Product, float]:
        """A sum inside a product gives up its commonest coefficient, which saves a constant."""
        if len(total.terms) == 1:
            return total.terms[0]
        scale = Counter(abs(c) for product, c in total.terms if product).most_common(1)[0][0]
        balance = sum(math.copysign(1 if product else 1.5, c) for product, c in total.terms)
        scale *= -1 if signed and (balance or total.terms[0][1]) < 0 else 1
        return ((Sum(tuple((p, c / scale) for p, c in total.terms)), 1.0),), scale

    def _from_factors(self, factors: Iterable[tuple[Atom, float]], coefficient: float) -> Sum:
        exponents: dict[Atom, float] = {}
        growth = []
        for atom, exponent in factors:
            if isinstance(atom, Call) and atom.primitive is EXP:
                growth.append(_scaled(atom.arguments[0], exponent))
            else:
                exponents[atom] = exponents.get(atom, 0.0) + exponent
        if (joined := self.add(*growth)).terms:
            exponents[Call(EXP, (joined,))] = 1.0
        kept = ((atom, _tidy(each)) for atom, each in exponents.items() if _tidy(each))
        product = tuple(sorted(kept, key=lambda factor: self._rank(factor[0])))
        if len(product) == 1 and product[0][1] == 1 and isinstance(product[0][0], Sum):
            return _scaled(product[0][0], coefficient)
        return Sum(((product, coefficient),))

    def multiply(self, a: Sum, b: Sum) -> Sum:
        for one, other in ((a, b), (b, a)):
            if (value := value_of(one)) is not None:
                return _scaled(other, value)
        (first, scale), (second, more) = self._as_product(a), self._as_product(b)
        return self._from_factors(first + second, scale * more)

    def power(self, base: Sum, exponent: float) -> Sum:
        if (value := value_of(base)) is not None:
            return number(math.pow(value, exponent))
        if (exponent := _tidy(exponent)) in (0, 1):
            return base if exponent else number(1.0)
        whole = exponent == round(exponent)
        product, coefficient = self._as_product(base, signed=whole)
        doubtful = tuple(each for each in product if not whole and not self.is_positive(each[0]))
        sign = math.copysign(1, coefficient) if not whole else 1
        if sign < 0 or len(doubtful) > 1 or any(each % 2 == 0 for _, each in doubtful):
            # Splitting this root would change where it is defined, or its sign.
            sure = [each for each in product if each not in doubtful]
            product = (*sure, (Sum(((doubtful, sign),)), 1.0))
        factors = [(atom, each * exponent) for atom, each in product]
        return self._from_factors(factors, math.pow(coefficient * sign, exponent))

    def distribute(self, total: Sum, powers: Collection[int] = (1,)) -> Sum:
        """Multiply each term into the first sum among its factors with one of these `powers`."""
        parts = []
        for product, coefficient in total.terms:
            inner = next((a for a, e in product if isinstance(a, Sum) and e in powers), number(1.0))
            rest = tuple((a, e - (a == inner)) for a, e in product if (a, e) != (inner, 1.0))
            parts += [self._from_factors(rest + p, coefficient * c) for p, c in inner.terms]
        return self.add(*parts)

    def gather(self, total: Sum) -> Sum:
        """Take out the powers that all terms share."""
        rows = [dict(product) for product, _ in total.terms]
        shared = [
            (atom, min((row[atom] for row in rows), key=abs))
            for atom in (rows[0] if len(rows) > 1 else ())
            if all(row.get(atom, 0) * rows[0][atom] > 0 for row in rows)
        ]
        inverse = tuple((atom, -exponent) for atom, exponent in shared)
        rest = self.add(*(self._from_factors(p + inverse, c) for p, c in total.terms))
        return self.multiply(self._from_factors(shared, 1.0), rest) if shared else total

    def rebalanced(self, total: Sum) -> Iterator[Sum]:
        """Each way to move a product between a bracket and the term that holds it."""
        for place, (product, coefficient) in enumerate(total.terms):
            others = Sum(total.terms[:place] + total.terms[place + 1 :])
            for bracket, exponent in product:
                if not isinstance(bracket, Sum):
                    continue
                rest = self._from_factors((f for f in product if f[0] != bracket), coefficient)
                parts = [each for each, _ in bracket.terms if each]
                parts += [(factor,) for each in parts if len(each) > 1 for factor in each]
                for part in dict.fromkeys(parts):
                    if exponent.is_integer() or all(self.is_positive(atom) for atom, _ in part):
                        inverse = tuple((atom, -each) for atom, each in part)
                        inside = (self._from_factors(p + inverse, c) for p, c in bracket.terms)
                        outside = self._from_factors(((a, e * exponent) for a, e in part), 1.0)
                        moved = self.multiply(outside, self.power(self.add(*inside), exponent))
                        yield self.add(others, self.multiply(rest, moved))

    def apply(self, primitive: Primitive, *arguments: Sum) -> Sum:
        name, a, b = primitive.name, arguments[0], arguments[-1]
        values: list[Any] = [value_of(each) for each in arguments]
        if primitive.value is not None and None not in values:
            return number(float(primitive.value(*values)))
        if name in ("add", "sub"):
            return self.add(a, b if name == "add" else _scaled(b, -1.0))
        if name == "neg":
            return _scaled(a, -1.0)
        if name == "mul":
            return self.multiply(a, b)
        if name == "div" or (name in ("pdiv", "pdiv1") and values[1]):
            return self.multiply(a, self.power(b, -1.0))
        if name in ("pdiv", "pdiv1") and values[1] == 0:
            return a if name == "pdiv" else number(1.0)
        if name in ("square", "sqrt") or (primitive is POW and values[1] is not None):
            return self.power(a, {"square": 2.0, "sqrt": 0.5}.get(name, values[-1]))
        if primitive is EXP:
            return self._exp(a)
        if primitive is LOG:
            return self._log(a)
        if primitive is ABS and self.is_positive(a):
            return a
        if (
            name in ("abs", "min", "max")
            and values[0] is None
            and (primitive is ABS or values[1] is not None)
        ):
            scale = abs(self._as_product(a)[1])  # taken outside, so that a limit is in x's own unit
            if abs(scale - 1) > 1e-12:
                inside = (Sum(tuple((p, c / scale) for p, c in each.terms)) for each in arguments)
                return _scaled(self.apply(primitive, *inside), scale)
        if name in _ODD + _EVEN and a.terms[0][1] < 0:
            mirrored = self.apply(primitive, _scaled(a, -1.0))
            return _scaled(mirrored, -1.0 if name in _ODD else 1.0)
        if primitive in (SIN, COS) and not a.terms[-1][0]:
            return self._wave(primitive, Sum(a.terms[:-1]), a.terms[-1][1])
        return _lone(Call(primitive, arguments))

    def _wave(self, primitive: Primitive, angle: Sum, phase: float) -> Sum:
        """Take whole quarter turns out of a phase."""
        quarters = round(phase / (math.pi / 2))
        rest = phase - quarters * math.pi / 2
        quarters += primitive is COS
        inside = self.add(angle, number(rest if abs(rest) > 1e-13 else 0.0))
        wave = _lone(Call(COS if quarters % 2 else SIN, (inside,)))
        return _scaled(wave, -1.0 if quarters % 4 > 1 else 1.0)

    def _exp(self, total: Sum) -> Sum:
        result, rest = number(1.0), []
        for product, coefficient in total.terms:
            if (base := _lone_call(product, LOG)) is not None:
                result = self.multiply(result, self.power(base, coefficient))
            elif logs := [each for each in product if _lone_call((each,), LOG) is not None]:
                others = self._from_factors((f for f in product if f != logs[0]), coefficient)
                raised = Call(POW, (cast(Call, logs[0][0]).arguments[0], others))
                result = self.multiply(result, _lone(raised))
            elif not product and abs(coefficient) < 50:  # more might be balancing a large offset
                result = _scaled(result, math.exp(coefficient))
            else:
                rest.append((product, coefficient))
        return self.multiply(result, _lone(Call(EXP, (Sum(tuple(rest)),)))) if rest else result

    def _log(self, total: Sum) -> Sum:
        product, coefficient = self._as_product(total, signed=False)
        if len(product) == 1 and coefficient > 0:
            (atom, exponent), offset = product[0], number(math.log(coefficient))
            if (inside := _lone_call(product, EXP)) is not None:
                return self.add(inside, offset)
            if self.is_positive(atom) or exponent == 1:
                bare = atom if isinstance(atom, Sum) else _lone(atom)
                return self.add(_scaled(_lone(Call(LOG, (bare,))), exponent), offset)
        if coefficient > 0:
            bare = Sum(((product, 1.0),))
            return self.add(_lone(Call(LOG, (bare,))), number(math.log(coefficient)))
        return _lone(Call(LOG, (total,)))
