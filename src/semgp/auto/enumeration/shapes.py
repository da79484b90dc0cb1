"""Every short formula shape, in order of the length of its description.

A shape is a sum of products of factors, with each constant left open. Every choice in it costs
minus the logarithm of its odds, in half nats, and shapes are listed by their total. No shape is a
particular law: each is assembled from the rules below.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations, islice, product

from semgp.expressions.nodes import symbol, word_of
from semgp.expressions.primitives import BUILT_IN, Primitive

Shape = tuple[int, ...]  # a program in which these words stand for the open constants:
ROLES = "weight", "rate", "centre", "shift", "ceiling", "match", "power", "frequency", "phase"
WEIGHT, RATE, CENTRE, SHIFT, CEILING, MATCH, POWER, FREQUENCY, PHASE = range(1, len(ROLES) + 1)
KEPT = len(ROLES) + 1  # the role of a constant that has a start already

_MOST_COST = 40

# Postfix text, and its cost. `x` is a column, and T and U are products.
POWERS = {
    "x": 1,
    "1 x div": 4,
    "x power pow": 4,
    "x square": 4,
    "x sqrt": 5,
    "1 x square div": 7,
    "x square x mul": 7,
}
FUNCTIONS_OF_A_COLUMN = {
    "x log": 3,
    "x centre add square": 3,
    "x frequency mul phase add sin": 4,
    "x frequency mul sin": 6,
    "x frequency mul cos": 6,
    "x log centre add square": 7,
    "x log square": 8,
    "x centre add abs": 7,
    "x centre add 0 max": 7,
    "x centre add 0 min": 7,
}
FUNCTIONS_OF_A_PRODUCT = {
    "T rate mul exp": 2,
    "1 T shift add div": 2,
    "T shift add": 5,
    "T rate mul exp 1 sub": 4,
    "1 T rate mul exp 1 sub div": 6,
    "T shift add sqrt": 6,
    "T ceiling add neg sqrt": 7,
    "1 T shift add sqrt div": 5,
    "1 T ceiling add neg sqrt div": 7,
    "1 T shift add square div": 5,
    "T shift add square": 6,
    "T shift add power pow": 6,
    "T ceiling add neg power pow": 7,
    "1 T rate mul exp sub power pow": 7,
    "T shift add log": 6,
    "T ceiling add neg log": 8,
    "T rate mul tanh": 6,
    "T rate mul phase add tanh": 7,
}
FUNCTIONS_OF_TWO_PRODUCTS = {
    "1 T U match mul add div": 4,
    "1 T U match mul add shift add div": 4,
    "T U match mul add sqrt": 6,
    "1 T U match mul add sqrt div": 7,
}
# The cost of a product with or without powers of columns, by its number of other factors.
PRODUCTS = {(True, 0): 1, (False, 1): 2, (True, 1): 3, (False, 2): 4, (True, 2): 6}
# The cost of a sum by its number of products, without and with a constant term.
SUMS = {(1, False): 0, (1, True): 1, (2, False): 1, (2, True): 2, (3, False): 3, (3, True): 4}


class Shapes:
    """Over `columns` columns, with functions numbered by their place in `functions`."""

    def __init__(self, columns: int, functions: Sequence[Primitive]) -> None:
        self._columns = columns
        self._words = {
            each.name: symbol(at, each.arity)
            for at, each in enumerate(functions)
            if BUILT_IN.get(each.name) is each
        }
        self._words |= {name: role for role, name in enumerate(ROLES, 1)}
        self._words |= {"0": word_of(0.0), "1": word_of(1.0)}
        self._times, self._plus = self._words["mul"], self._words["add"]
        self.products, self._factors = cache(self._products), cache(self._list_factors)
        self._monomials = cache(self._list_monomials)
        self._listed: list[tuple[Shape, int]] = []
        self._listing = ((each, cost) for cost in range(_MOST_COST) for each in self._sums(cost))

    def first(self, count: int) -> list[tuple[Shape, int]]:
        """(shape, cost) of the cheapest, or of all if there are fewer."""
        self._listed += islice(self._listing, max(0, count - len(self._listed)))
        return self._listed[:count]

    def terms(self, most: int) -> list[tuple[Shape, int]]:
        """(ending, cost) of each way, up to that cost, to add a weighted product or a constant."""
        found: list[tuple[Shape, int]] = [((WEIGHT, self._plus), 1)]
        for cost in range(most + 1):
            found += [
                ((*each, WEIGHT, self._times, self._plus), cost) for each in self.products(cost)
            ]
        return found

    def _rules(self, table: dict[str, int]) -> Iterator[tuple[list[str], int]]:
        """Those whose functions are on offer."""
        for text, cost in table.items():
            if all(word in self._words or word in ("x", "T", "U") for word in text.split()):
                yield text.split(), cost

    def _fill(self, words: list[str], **parts: Shape) -> Shape:
        return tuple(node for word in words for node in parts.get(word) or (self._words[word],))

    def _chain(self, parts: Sequence[Shape], joint: int) -> Shape:
        return (*parts[0], *(node for part in parts[1:] for node in (*part, joint)))

    def _list_monomials(self, cost: int) -> list[Shape]:
        """Products of powers of distinct columns."""
        found, rules = [], list(self._rules(POWERS))
        for used in range(1, self._columns + 1):
            # Which columns appear is a choice too, and a law tends to use all that were measured.
            choice = round(2 * math.log(math.comb(self._columns, used) * self._columns / used))
            for chosen in product(rules, repeat=used):
                if sum(each for _, each in chosen) + choice == cost:
                    for columns in combinations(range(self._columns), used):
                        pairs = zip(chosen, columns, strict=True)
                        powers = [self._fill(words, x=(symbol(at),)) for (words, _), at in pairs]
                        found.append(self._chain(powers, self._times))
        return found

    def _list_factors(self, cost: int) -> list[Shape]:
        choice = round(2 * math.log(self._columns))
        found = [
            self._fill(words, x=(symbol(column),))
            for words, own in self._rules(FUNCTIONS_OF_A_COLUMN)
            for column in range(self._columns * (own + choice == cost))
        ]
        for words, own in self._rules(FUNCTIONS_OF_A_PRODUCT):
            found += [self._fill(words, T=each) for each in self.products(cost - own)]
        for words, own in self._rules(FUNCTIONS_OF_TWO_PRODUCTS):
            pairs = _selections(self.products, 2, cost - own)
            found += [self._fill(words, T=first, U=second) for first, second in pairs]
        return found

    def _products(self, cost: int) -> list[Shape]:
        found = []
        for (has_powers, factors), own in PRODUCTS.items():
            for spent in range(1, cost - own + 1) if has_powers else range(own <= cost):
                leads = [(each,) for each in self._monomials(spent)] if has_powers else [()]
                for rest in (
                    _selections(self._factors, factors, cost - own - spent) if leads else ()
                ):
                    found += [self._chain((*lead, *rest), self._times) for lead in leads]
        return found

    def _sums(self, cost: int) -> Iterator[Shape]:
        for (terms, has_constant), own in SUMS.items():
            for chosen in _selections(self.products, terms, cost - own):
                weighted = [(*each, WEIGHT, self._times) for each in chosen]
                yield self._chain(weighted + [(WEIGHT,)] * has_constant, self._plus)


def _selections(
    items: Callable[[int], list[Shape]], count: int, cost: int, least: tuple[int, int] = (1, 0)
) -> Iterator[tuple[Shape, ...]]:
    """Unordered choices of that total cost, from the (cost, place) `least` on.

    Only an item with open constants may be chosen twice.
    """
    if count == 0:
        yield from [()] * (cost == 0)
        return
    for own in range(least[0], cost // count + 1) if count > 1 else [cost] * (cost >= least[0]):
        for place, item in enumerate(items(own)):
            if (own, place) >= least:
                following = own, place + (not any(0 < node <= len(ROLES) for node in item))
                for rest in _selections(items, count - 1, cost - own, following):
                    yield item, *rest


@lru_cache(maxsize=8)
def shapes_for(columns: int, functions: tuple[Primitive, ...]) -> Shapes:
    return Shapes(columns, functions)
