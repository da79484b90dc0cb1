"""A study's tables as Markdown and LaTeX."""

import re
from collections.abc import Sequence

from semgp.export.latex_characters import escape
from semgp.expressions.syntax import visible
from semgp.studies.tables import Table

_PAGE_WIDTH, _PAGE_LINES = 84, 45  # characters and lines, in a small size on an article's page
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


def _latex_text(text: str) -> str:
    return "".join(
        _LATEX.get(each, each) if each.isascii() or each in _LATEX else f"${escape(each)}$"
        for each in visible(text)
    )


def _column_groups(table: Table) -> list[list[int]]:
    """Each fits the width of a page, and begins with the columns that name the rows."""
    widths = [3 + max(map(len, cells)) for cells in zip(table.header, *table.rows, strict=True)]
    labels = list(range(table.labels))
    groups = [labels.copy()]
    for place in range(table.labels, len(widths)):
        if groups[-1] != labels and sum(widths[at] for at in (*groups[-1], place)) > _PAGE_WIDTH:
            groups.append(labels.copy())
        groups[-1].append(place)
    return groups


def to_latex(table: Table) -> str:
    """Needs the booktabs package, and longtable if it is taller than a page."""
    caption = rf"\caption{{{_latex_text(table.title)}. {_latex_text(table.caption)}}}"
    groups, lines = _column_groups(table), []
    is_long = len(groups) * (len(table.rows) + 3) > _PAGE_LINES
    for group in groups:
        header, *rows = (
            " & ".join(_latex_text(row[at]) for at in group) + r" \\"
            for row in (table.header, *table.rows)
        )
        columns = "l" * table.labels + "r" * (len(group) - table.labels)
        head = r"\toprule", header, r"\midrule"
        if is_long:  # it breaks across pages, with its header on each
            title = [rf"{caption} \\"] * (group is groups[0])
            lines += [rf"\begin{{longtable}}{{{columns}}}", *title, *head, r"\endfirsthead", *head]
            lines += [r"\endhead", r"\bottomrule", r"\endfoot", *rows, r"\end{longtable}"]
        else:
            lines += [rf"\begin{{tabular}}{{{columns}}}", *head, *rows, r"\bottomrule"]
            lines += [r"\end{tabular}\par\medskip"]
    if is_long:
        return "\n".join(
            [r"% Needs \usepackage{booktabs,longtable}", r"{\footnotesize", *lines, "}", ""]
        )
    return "\n".join(
        [r"\begin{table}", r"\centering\footnotesize", caption, *lines, r"\end{table}", ""]
    )
