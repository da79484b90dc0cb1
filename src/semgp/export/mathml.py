"""MathML Core, which browsers typeset with no script or download."""

import re
from html import escape

from semgp.export.typeset import Notation, Typesetter
from semgp.expressions.expression import Expression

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
    subscript="<msub>{}{}</msub>",
    call='<mrow><mi mathvariant="normal">{}</mi>{}</mrow>',
)
# A line may break before these, and inside brackets that hold more than so many tokens.
_BREAKS = (_MATHML.symbols["+"], _MATHML.symbols["-"])
_LONGEST_GROUP = 12


def to_mathml(expression: Expression, digits: int | None = None) -> str:
    """Several `math` elements, since browsers break lines only between elements."""
    tokens = re.findall(
        r"<m[inot][^<]*</\w+>|<[^>]+>", Typesetter(_MATHML, digits).formula(expression)
    )
    ends, opened = {}, list[int]()
    for place, token in enumerate(tokens):
        if token.startswith("</"):
            ends[opened.pop()] = place
        elif "</" not in token:
            opened.append(place)
    pieces, place = [""], 0
    while place < len(tokens):
        end = ends.get(place, place)
        if tokens[place] == "<mrow>" and end - place > _LONGEST_GROUP:
            tokens[place] = tokens[end] = ""
            end = place
        elif tokens[place] in _BREAKS:
            pieces.append("")
        pieces[-1] += "".join(tokens[place : end + 1])
        place = end + 1
    return "<wbr>".join(f'<math displaystyle="true">{piece}</math>' for piece in pieces)
