"""LaTeX maths that needs only amsmath, and that MathJax and KaTeX read too."""

from dataclasses import replace

from semgp.export.cells import reading_notes
from semgp.export.latex_characters import escape, escape_for_mathjax
from semgp.export.recipe import Recipe
from semgp.export.typeset import Notation, Typesetter
from semgp.expressions.expression import Expression

_LATEX = Notation(
    key="latex",
    escape=escape,
    letter="{}",
    word=r"\mathrm{{{}}}",
    number="{}",
    symbols={
        "+": " + ",
        "-": " - ",
        "*": r" \cdot ",
        "=": " = ",
        ",": ", ",
        "negative": "-",
        "times": r" \times ",
        "pi": r"\pi ",
        "inf": r"\infty ",
        "nan": r"\mathrm{NaN}",
    },
    brackets=r"\left({}\right)",
    fraction=r"\frac{{{}}}{{{}}}",
    power="{{{}}}^{{{}}}",
    subscript="{{{}}}_{{{}}}",
    call=r"\operatorname{{{}}}{}",
)


def to_latex(expression: Expression, digits: int | None = None) -> str:
    return _with_tables(Typesetter(_LATEX, digits), expression)


def to_mathjax(expression: Expression) -> str:
    return _with_tables(Typesetter(replace(_LATEX, escape=escape_for_mathjax)), expression)


def _with_tables(setter: Typesetter, expression: Expression) -> str:
    tables = (f"{name} = {_cases(each)}" for name, each in setter.tables(expression).items())
    return r",\quad ".join([setter.formula(expression), *tables])


def _cases(values: dict[str, str]) -> str:
    rows = r" \\ ".join(f"{value} & {level}" for level, value in values.items())
    return rf"\begin{{cases}} {rows} \end{{cases}}"


def to_equations(recipe: Recipe, digits: int | None = None) -> str:
    """The whole model as an `aligned` block, to go inside any display."""
    setter = Typesetter(_LATEX, digits)
    names, target = setter.score_names(recipe), setter.word(recipe.target)
    names = [rf"\frac{{d\,{setter.word(x)}}}{{d\,{target}}}" for x in recipe.states] or names
    lines = []
    for name, score in zip(names, recipe.scores, strict=True):
        lines.append(f"{name} &= {setter.formula(score)}")
        lines += [f"{table} &= {_cases(each)}" for table, each in setter.tables(score).items()]
    if recipe.has_threshold:
        negative, positive = map(setter.level, recipe.labels)
        reached = rf"{names[0]} \geq {setter.formula((recipe.threshold,))}"
        lines.append(
            rf"{target} &= \begin{{cases}} {positive} & \text{{if }} {reached} \\ "
            rf"{negative} & \text{{otherwise}} \end{{cases}}"
        )
    elif recipe.labels:
        lines.append(rf"{target} &= \operatorname*{{arg\,max}}_{{c}} \operatorname{{score}}(c)")
    for name, note in reading_notes(recipe).items():
        lines.append(rf"{setter.word(name)} &\ {setter.word(f'is {note}')}")
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}\n"
