"""MathML Core, which browsers typeset with no script or download."""

from html import escape

from semgp.export.typeset import Notation, Typesetter
from semgp.programs.expression import Expression

_MATHML = Notation(
    key="mathml",
    escape=escape,
    letter="<mi>{}</mi>",
    word="<mtext>{}</mtext>",
    number="<mn>{}</mn>",
    symbols={
        "+": '<mo form="infix">+</mo>',
        "-": '<mo form="infix">−</mo>',
        "*": "<mo>⋅</mo>",
        "=": "<mo>=</mo>",
        ",": "<mo>,</mo>",
        "negative": '<mo form="prefix">−</mo>',
        "times": "<mo>×</mo>",
        "pi": "<mi>π</mi>",
        "inf": "<mi>∞</mi>",
        "nan": "<mtext>NaN</mtext>",
    },
    brackets="<mrow><mo>(</mo>{}<mo>)</mo></mrow>",
    fraction="<mfrac><mrow>{}</mrow><mrow>{}</mrow></mfrac>",
    power="<msup><mrow>{}</mrow><mrow>{}</mrow></msup>",
    call='<mrow><mi mathvariant="normal">{}</mi>{}</mrow>',
)


def to_mathml(expression: Expression, digits: int | None = None) -> str:
    """One `math` element per term, since browsers break lines only between elements."""
    terms = Typesetter(_MATHML, digits).terms(expression)
    return "<wbr>".join(f'<math displaystyle="true">{term}</math>' for term in terms)
