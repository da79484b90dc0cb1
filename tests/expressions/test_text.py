import math
from random import Random

import pytest
from random_formulas import AWKWARD_NAMES, random_expression

from semgp.errors import SemgpError
from semgp.expressions import syntax
from semgp.expressions.expression import Feature, fold
from semgp.expressions.parsing import parse
from semgp.expressions.primitives import ADD, CUSTOM, MUL, NEG, POW, SIN, SQUARE, SUB, Primitive
from semgp.expressions.printing import to_text

X = Feature("x")


def value_of(text):
    return fold(parse(text), lambda node: 0.5 if node == X else node, lambda f, *a: f.value(*a))


@pytest.mark.parametrize(
    "text",
    ["1 - 2 - 3", "8 / 4 / 2", "-2**2", "2**-x", "2**3**2", "2**-x * 3", "1 + 2 * -x", "--x", "+x",
     "(1 + x) * (2 - x)", "-x**2", "x**2**3", "1e-3 + .5 + 2.", "min(x, max(1, 2)) - abs(-3)"],
)  # fmt: skip
def test_arithmetic_means_what_it_does_in_python(text):
    assert value_of(text) == value_of(text.replace("**", "^")) == eval(text, {"x": 0.5})


def test_other_spellings():
    assert value_of("ln(x) + arcsin(x) * pi") == math.log(0.5) + math.asin(0.5) * math.pi
    assert parse("add(x, 1)") == parse("x + 1")


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        ("x * sin(x) + 3", (X, X, SIN, MUL, 3.0, ADD)),
        ("x^2", (X, SQUARE)),
        ("x^2.0", (X, 2.0, POW)),
        ("-3", (-3.0,)),
        ("-(3)", (3.0, NEG)),
        ("(-3)^2", (-3.0, SQUARE)),
        ("x - (x - 1)", (X, X, 1.0, SUB, SUB)),
        ("`pi` * pi", (Feature("pi"), math.pi, MUL)),
        ("`net weight`", (Feature("net weight"),)),
        ('(smoker = "yes")', (Feature("smoker", "equals", "yes"),)),
        ("fill(age, 42)", (Feature("age", fill=42.0),)),
        ("missing(age)", (Feature("age", "missing"),)),
        ("fill(days(date), -3.5)", (Feature("date", "days", fill=-3.5),)),
    ],
)
def test_spelling(text, expression):
    assert parse(text) == expression
    assert to_text(expression) == text


def test_random_expressions_parse_back_bit_for_bit():
    random = Random(1)
    leaves = [0.0, -0.0, 2.0, -2.0, math.pi, -math.pi, 5e-324, 1e22, math.inf, -math.inf] * 10
    leaves += [random.gauss(0, 1) * 10 ** random.randint(-30, 30) for _ in range(50)]
    for name in [*AWKWARD_NAMES, "", "fill", "\x00\x1b\u2028\ud800\U000e0001"]:
        leaves += [Feature(name), Feature(name, "equals", name), Feature(name, "missing")]
        leaves += [Feature(name, "days"), Feature(name, fill=random.random())]
    for _ in range(3000):
        expression = random_expression(random, leaves, 5)
        text = to_text(expression)
        assert text.isprintable()
        assert repr(parse(text)) == repr(expression)


def test_display_rounds_and_folds_signs():
    expression = parse("1.23456 + -2.34567 * x / 7 - -19234 + (-2)^2")
    assert to_text(expression, digits=3) == "1.23 - 2.35 * x / 7 + 19200 + (-2)^2"
    with pytest.raises(SemgpError, match="digits"):
        to_text(expression, digits=0)


def test_users_primitives_are_found_by_name(monkeypatch):
    blend, noise = Primitive("blend", 3), Primitive("noise", 0)
    monkeypatch.setitem(CUSTOM, "blend", blend)
    monkeypatch.setitem(CUSTOM, "noise", noise)
    assert parse("blend(x, 1, noise())") == (X, 1.0, noise, blend)
    assert to_text((X, 1.0, noise, blend)) == "blend(x, 1, noise())"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected a number"),
        ("x +", "at its end"),
        ("2x", "character 2.*expected an operator"),
        ("net weight", "backticks"),
        ("(x", "not closed"),
        ("x)", "closes nothing"),
        ("`x", "not closed"),
        ("sine(x)", "did you mean 'sin'"),
        ("sin(x, 1)", "takes 1"),
        ("sin()", "not 0"),
        ("min(x,)", "expected a number"),
        ("1,5", "comma"),
        ("x = 1", "category"),
        ("fill(x + 1, 2)", "one column"),
        ("1e999", "too large"),
        ("`a\\b`", "escape"),
        ("x.real", "unexpected '.'"),
        (None, "is text"),
    ],
)
def test_errors_name_the_cause(text, cause):
    with pytest.raises(SemgpError, match=cause):
        parse(text)


def test_large_formulas_work():
    for expression in [(X,) + (SIN,) * 9000, (X,) + (X, ADD) * 40_000, (X,) * 4500 + (SUB,) * 4499]:
        assert parse(to_text(expression)) == expression


def test_limits():
    with pytest.raises(SemgpError, match="longer than"):
        parse(" " * (syntax.MAX_CHARACTERS + 1))
    with pytest.raises(SemgpError, match="nests deeper"):
        parse("(" * 1_000_000)
    with pytest.raises(SemgpError, match="nodes"):
        parse("x+" * 900_000)


def test_fuzzed_text_is_refused_or_gives_a_whole_tree():
    random = Random(2)
    pieces = [*'()+-*/^,=`"\\ .e2x\n\x00é', "sin(", "min(", "fill(", "days(", "pi", "1e9", "**"]
    accepted = 0
    for _ in range(30_000):
        try:
            expression = parse("".join(random.choices(pieces, k=random.randint(1, 7))))
        except SemgpError as error:
            assert "\n" not in str(error)
        else:
            accepted += 1
            assert parse(to_text(expression)) == expression
    assert accepted > 500
