"""Grammars for new terms, compiled to tables.

A recipe is postfix text. Its words are numbers, primitives' names, other rules' names in
capitals, and the commands below. Recipes that need a primitive not on offer are left out.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from semgp.checks import check_number
from semgp.errors import SemgpError, unknown
from semgp.expressions.nodes import symbol, word_of
from semgp.expressions.primitives import BUILT_IN, Primitive
from semgp.jit.structs import Doubles, IntRows, Ints, Struct

Grammar = Mapping[str, Mapping[str, float]]  # rule -> recipe -> weight; the first rule starts

COMMANDS = (
    "[",  # pick a subtree of a present term, and write all that comes before it
    "]",  # write all that comes after it
    "it",  # that subtree
    "inside",  # a subtree of it
    "twin",  # it, with some variables drawn again
    "term",  # a present term
    "mix",  # the weighted sum of two present terms
    "donor",  # a term of either parent
    "part",  # a subtree of either parent
    "x",  # a variable
    "logs",  # a random weighted sum of the variables' logarithms
    "inverse",  # turn the last subtree into one over it
    # Constants that suit the outputs of the last subtree, so that no unit is assumed:
    "threshold",  # its value on a random row
    "shift",  # what brings its least value a little above zero
    "gain",  # about one over its deviation, of either sign
    "unit",  # about one over its size, of either sign
    "match",  # what scales it to a part of the deviation of the subtree before it
    "power",  # an exponent
)
# A word is (what, value). `what` is a command's place, or one of these.
NODE, RULE = -1, -2


class Proposer(Struct):
    rules: Ints  # where each rule's recipes start
    odds: Doubles  # per recipe, cumulative within its rule
    recipes: Ints  # where each recipe's words start
    words: IntRows
    variables: Ints  # nodes; a column may be listed more than once, to be drawn more often
    logs: Ints
    divide: int
    wrapper: int  # a root that edits leave alone
    pending: Ints
    candidate: Ints
    spans: IntRows  # scratch for `find_terms`


def check_grammar(grammar: Any) -> None:
    """Its shape and its words. That each recipe makes one whole tree is up to its author."""
    if not grammar or not all(isinstance(each, Mapping) and each for each in grammar.values()):
        raise SemgpError("a grammar maps each rule's name to a dict of recipes and their weights")
    for recipes in grammar.values():
        for recipe, weight in recipes.items():
            check_number(f"the weight of {recipe!r}", weight, 1e-12)
            for word in str(recipe).split():
                if word not in (*grammar, *COMMANDS, *BUILT_IN) and word[0] not in "@-0123456789":
                    raise unknown("word in a grammar", word, [*grammar, *COMMANDS, *BUILT_IN])


def compile_grammar(
    grammar: Grammar, offered: Sequence[Primitive]
) -> tuple[dict[str, np.ndarray], list[Primitive]]:
    """The tables, and the primitives that they number: the first two offered, and those used."""
    key = tuple((rule, *recipes.items()) for rule, recipes in grammar.items())
    return _compile(key, tuple(dict.fromkeys(offered)))


@lru_cache(maxsize=32)
def _compile(
    rules: tuple[Any, ...], offered: tuple[Primitive, ...]
) -> tuple[dict[str, np.ndarray], list[Primitive]]:
    names = {each.name for each in offered if BUILT_IN.get(each.name) is each}
    usable = {rule: dict(recipes) for rule, *recipes in rules}

    def is_missing(word: str) -> bool:
        name = "div" if word == "inverse" else word
        return not usable[word] if word in usable else name in BUILT_IN and name not in names

    for _ in usable:  # a rule that loses all its recipes takes its users with it
        for recipes in usable.values():
            for recipe in [each for each in recipes if any(map(is_missing, each.split()))]:
                del recipes[recipe]

    texts = [recipe.split() for recipes in usable.values() for recipe in recipes]
    spoken = {"div" if word == "inverse" else word.lstrip("@") for text in texts for word in text}
    used = [*offered[:2], *(each for each in offered[2:] if each.name in spoken)]
    nodes = {each.name: symbol(place, each.arity) for place, each in enumerate(used)}

    def encode(word: str) -> tuple[int, int]:
        if word in usable:
            return RULE, list(usable).index(word)
        if word.startswith("@"):  # a user's primitive, whose name might be one of our words
            return NODE, nodes[word[1:]]
        if word in COMMANDS:
            return COMMANDS.index(word), 0
        return NODE, nodes[word] if word in nodes else word_of(float(word))

    odds = [np.cumsum(list(each.values())) / sum(each.values()) for each in usable.values() if each]
    tables = {
        "rules": np.cumsum([0, *map(len, usable.values())]),
        "odds": np.concatenate(odds),
        "recipes": np.cumsum([0, *map(len, texts)]),
        "words": np.array([encode(word) for text in texts for word in text]),
    }
    return tables, used
