"""What new terms look like. `semgp.auto.sums.grammar` explains the notation."""

from collections.abc import Sequence

from semgp.auto.sums.grammar import Grammar
from semgp.expressions.primitives import BUILT_IN, Primitive

FUNCTIONS = (
    *("add", "sub", "mul", "div", "neg", "square", "sqrt", "pow", "exp", "log", "tanh"),
    *("sin", "cos", "asin", "acos", "abs", "min", "max", "if_positive", "floor"),
)

# For measured data: every sum and every function's argument gets a constant suited to it.
ADDITIVE: Grammar = {
    "START": {
        "x": 1.5,
        "x BASIS": 2,
        "FACTOR FACTOR mul": 1.5,
        "x x match mul add BASIS": 1,
        "donor": 1.5,
        "part": 0.5,
        "term FACTOR mul": 2.5,
        "term x div": 0.7,
        "term part mul": 0.5,
        "term BASIS": 1,
        "mix BASIS": 0.7,
        "mix FACTOR mul": 0.7,
        "[ EDIT ]": 9,
    },
    "EDIT": {
        "it FACTOR mul": 2,
        "it x div": 0.7,
        "it BASIS": 2,
        "it x match mul add": 2,
        "it part match mul add": 0.7,
        "it threshold sub": 1,
        "inside": 1.5,
        "inside BASIS": 1,
        "twin": 1,
        "FACTOR": 0.7,
        "part": 0.5,
    },
    "FACTOR": {"x": 3, "x threshold sub": 2, "x BASIS": 3, "part": 0.5},
    "BASIS": {
        "square": 1,
        "sqrt": 1,
        "log": 1,
        "inverse": 1,
        "power pow": 1,
        "shift add log": 1,
        "shift add inverse": 1,
        "threshold sub square": 1,
        "gain mul exp": 1.5,
        "gain mul tanh": 0.7,
        "threshold sub gain mul tanh": 1.5,
        "threshold sub square gain mul exp": 0.5,
        "threshold sub abs": 0.7,
        "threshold max": 1,
        "threshold min": 1,
        "gain mul sin": 0.3,
        "gain mul cos": 0.3,
        "threshold sub gain mul sin": 0.3,
    },
}

# For a smooth model's predictions: bends and products, and nothing that runs off beyond the rows.
TAME: Grammar = {
    "START": {
        "x": 2,
        "x BASIS": 4,
        "FACTOR FACTOR mul": 1.5,
        "x x match mul add BASIS": 1,
        "mix BASIS": 0.5,
        "donor": 1.5,
        "[ EDIT ]": 3,
    },
    "EDIT": {"inside": 1, "inside BASIS": 1, "twin": 1, "FACTOR": 0.7, "part": 0.5},
    "FACTOR": {"x": 2, "x threshold sub": 3, "x BASIS": 2},
    "BASIS": {
        "sqrt": 1,
        "log": 1,
        "shift add log": 1,
        "threshold sub gain mul tanh": 1.5,
        "threshold sub abs": 0.7,
        "threshold max": 1.5,
        "threshold min": 1.5,
    },
}

# For laws: products of variables, with constants the exception.
_LAW_PARTS: Grammar = {
    "EDIT": {
        "it ATOM mul": 4,
        "it ATOM div": 4,
        "it x mul x div": 1,
        "it PRODUCT PLUS": 2,
        "it twin PLUS": 1.5,
        "it 1 PLUS": 1.5,
        "it SCALE": 1,
        "it FUNCTION": 2,
        "it square": 1,
        "it x pow": 0.3,
        "it inverse": 0.5,
        "inside": 3,
        "twin": 2,
        "ATOM": 1.5,
        "GROUP": 0.5,
        "part": 1,
    },
    "PRODUCT": {"ATOM": 0.9, "ATOM inverse": 0.1, "PRODUCT ATOM mul": 0.6, "PRODUCT ATOM div": 0.6},
    "ATOM": {
        "x": 14,
        "x square": 3,
        "x sqrt": 0.5,
        "x WAVE": 1.5,
        "x x PLUS": 1.5,
        "x x sub square": 0.5,
        "x x PLUS WAVE": 0.5,
        "part": 1,
    },
    "GROUP": {
        "PRODUCT 1 PLUS": 4,
        "PRODUCT square 1 PLUS": 1.5,
        "PRODUCT unit mul 1 add": 2,
        "PRODUCT PRODUCT PLUS": 2,
        "PRODUCT FUNCTION": 2,
        "PRODUCT SCALE FUNCTION": 2,
        "PRODUCT FUNCTION 1 PLUS": 1.5,
        "PRODUCT unit mul exp unit mul 1 add": 0.7,
        "PRODUCT unit mul exp 1 sub": 0.5,
        "x power pow unit mul 1 add": 0.3,
    },
    "FUNCTION": {
        "WAVE": 3,
        "exp": 1,
        "unit mul exp": 1,
        "log": 1,
        "tanh": 0.7,
        "sqrt": 1.5,
        "x pow": 0.3,
        "-1 mul exp": 0.7,
    },
    "WAVE": {"sin": 1, "cos": 1},
    "PLUS": {"add": 1, "sub": 1},
    "SCALE": {"2 mul": 1, "0.5 mul": 1, "unit mul": 2, "gain mul": 1, "-1 mul": 0.3},
}
SUMS: Grammar = {
    "START": {
        "PRODUCT": 3,
        "PRODUCT GROUP mul": 0.5,
        "PRODUCT GROUP div": 0.5,
        "GROUP": 0.5,
        "term ATOM mul": 1.5,
        "term ATOM div": 1.5,
        "term PRODUCT mul": 1,
        "term GROUP mul": 0.5,
        "term GROUP div": 0.7,
        "mix ATOM mul": 0.3,
        "mix ATOM div": 0.3,
        "donor": 0.5,
        "[ EDIT ]": 8,
    },
    **_LAW_PARTS,
}
# For the logarithm of the target, where a term `plog` is a factor raised to its weight.
FACTORS: Grammar = {
    "START": {
        "GROUP plog": 6,
        "PRODUCT": 1.3,
        "GROUP inverse": 0.3,
        "GROUP plog ATOM mul": 0.3,
        "donor": 0.5,
        "part plog": 0.3,
        "[ EDIT ]": 8,
    },
    **_LAW_PARTS,
}

# Products with free exponents, which tuning finds in more variables than drawing could.
_POWERS: Grammar = {"POWERS": {"logs exp": 1}, "SCALED": {"POWERS unit mul": 1}}
FREE_SUMS: Grammar = {"START": {"POWERS": 4, "POWERS x WAVE mul": 1, "donor": 0.3}, **_POWERS}
FREE_SUMS = {**FREE_SUMS, "WAVE": _LAW_PARTS["WAVE"]}
FREE_FACTORS: Grammar = {
    "START": {
        "SCALED 1 add plog": 5,
        "SCALED 1 add SCALED add plog": 2,
        "SCALED exp 1 sub plog": 1,
        "SCALED exp 1 add plog": 0.5,
        "SCALED tanh plog": 0.5,
        "POWERS": 1,
        "donor": 0.3,
    },
    **_POWERS,
}
RECOVERY_GRAMMARS = {
    "factors": FACTORS,
    "sums": SUMS,
    "free factors": FREE_FACTORS,
    "free sums": FREE_SUMS,
}


def with_functions(grammar: Grammar, functions: Sequence[Primitive]) -> Grammar:
    """Add recipes for the functions that a grammar does not know, such as a user's own."""
    known = {word for rule in grammar.values() for recipe in rule for word in recipe.split()}
    rule = "BASIS" if "BASIS" in grammar else "FUNCTION"
    if rule not in grammar:
        return grammar
    added, picked = dict(grammar[rule]), not set(FUNCTIONS) <= {each.name for each in functions}
    for each in functions:
        # Of the default functions, those that a grammar leaves out are left out on purpose.
        is_users = BUILT_IN.get(each.name) is not each
        if is_users or each.name not in known and (picked or each.name not in FUNCTIONS):
            forms = {
                1: ("", "gain mul", "threshold sub gain mul"),
                2: ("x", "threshold", "x match mul"),
                3: ("x x", "x threshold", "threshold x"),
            }
            added |= {
                f"{form} @{each.name}": 1.5
                for form in forms.get(each.arity, ["x " * (each.arity - 1)])
            }
    return {**grammar, rule: added}
