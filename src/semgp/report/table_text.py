"""A study's tables as Markdown and LaTeX."""

import re
from collections.abc import Sequence

from semgp.expressions.syntax import visible
from semgp.studies.tables import Table

_LATEX = {character: "\\" + character for character in "#$%&_{}"}
_LATEX |= {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "±": r"$\pm$", "|": r"\textbar{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}"}


def to_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        # Brackets make a link only before a parenthesis, and `_` is plain within a word.
        return re.sub(r"[\\`*|<&$~]|\](?=\()|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", visible(text))

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rule = ["---"] * table.labels + ["---:"] * (len(table.header) - table.labels)
    header, *rows = (line(list(map(escaped, row))) for row in (table.header, *table.rows))
    title, caption = escaped(table.title), escaped(table.caption)
    return "\n".join([f"### {title}", "", caption, "", header, line(rule), *rows, ""])


def to_latex(table: Table) -> str:
    """Needs the booktabs package."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in visible(text))

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in (table.header, *table.rows))
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escaped(table.title)}. {escaped(table.caption)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])
