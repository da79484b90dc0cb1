import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from export_runners import need

from semgp import Study, run_study
from semgp.report import write_study_report
from semgp.report.table_text import to_latex, to_markdown
from semgp.studies.study import SHIPPED
from semgp.studies.tables import Table

MINE = "<i id=injected>$a_b$|"


def reproduced(paper, folder, **changes):
    results = run_study(replace(Study.load(SHIPPED[paper]), runs=2, **changes), folder, n_jobs=1)
    return results, {table.name: table for table in write_study_report(results, folder)}


def test_2013_beside_the_paper_with_a_method_of_ones_own(tmp_path, open_page):
    results, tables = reproduced(
        "2013",
        tmp_path,
        problems=["even-3", "nguyen-4"],
        methods=["gp", "csb", "sis", {"name": MINE, "base": "gp", "max_depth": 8}],
        settings={"population_size": 500, "generations": 50},
    )
    printed, in_order = tables["table_2_as_printed"].rows[1], tables["table_2_in_order"].rows[1]
    assert printed[:3] == ["500 x 50", "F3", "nguyen-4"] and printed[4].startswith("15 (7.4)")
    assert in_order[1] == "F4" and in_order[4].startswith("2 (4.5)")
    assert printed[-1] == "" and printed[-2] != ""
    solved = results.runs.query("problem == 'even-3' and method == 'csb'")["solved"].mean()
    assert tables["table_2_in_order"].rows[0][5].startswith(f"{100 * solved:.0f}")
    page = open_page(tmp_path / "report.html")
    assert page.locator("#injected").count() == 0
    assert MINE in page.locator("#solved th").all_inner_texts()
    assert (
        page.locator("svg").count()
        == len(list(tmp_path.glob("figures/*.svg")))
        == len(list(tmp_path.glob("figures/*.pdf")))
    )
    assert "csb" in "".join(
        ElementTree.parse(tmp_path / "figures/figure_2.svg").getroot().itertext()
    )


def test_2019_beside_the_paper(tmp_path, open_page):
    settings = {"population_size": 40, "generations": 3}
    results, tables = reproduced("2019", tmp_path, problems=["ion"], settings=settings)
    _, method, ours, theirs, merged, their_merged, holdout = tables["table_5"].rows[1]
    assert (method, theirs, their_merged) == ("spea2-sbcdo", "0.865 ± 0.032", "0.955")
    runs = results.runs.query("method == 'spea2-sbcdo'")
    assert float(ours[:5]) == pytest.approx(runs["paper_hypervolume"].mean(), abs=1e-3)
    assert float(holdout[:5]) == pytest.approx(runs["holdout_area"].mean(), abs=1e-3)
    assert float(merged) >= float(ours[:5])
    headings = open_page(tmp_path / "report.html").locator("h2").all_inner_texts()
    assert [each.split(":")[0] for each in headings[:4]] == [
        "Table 4",
        "Table 5",
        "Figure 1",
        "Figure 2",
    ]


def test_names_stay_text_in_markdown_and_latex():
    table = Table("t", "Title", "5% of it", ["name", "x"], [["[a](b)|<i>_c_ d_e", "1 ± 2 & \\x"]])
    assert to_markdown(table).splitlines()[-1] == r"| [a\](b)\|\<i>\_c\_ d_e | 1 ± 2 \& \\x |"
    latex = to_latex(table)
    assert r"\caption{Title. 5\% of it}" in latex
    assert (
        r"\textbar{}\textless{}i\textgreater{}\_c\_ d\_e & 1 $\pm$ 2 \& \textbackslash{}x" in latex
    )


def test_tall_and_wide_latex_tables_fit_the_page(tmp_path):
    def table(rows):
        cells = [[f"problem α{row}", *["0.812 [0.801, 0.823] (+)"] * 8] for row in range(rows)]
        return to_latex(Table("t", "Title", "Caption.", ["problem", *"abcdefgh"], cells))

    start = r"\documentclass{article}\usepackage{amsmath,booktabs,longtable}\begin{document}"
    (tmp_path / "page.tex").write_text(start + table(4) + table(120) + r"\end{document}")
    command = [need("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "page.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-800:]
    assert "Overfull" not in result.stdout and "too large" not in result.stdout
