import subprocess

import pytest
from export_runners import need

import semgp


@pytest.mark.parametrize(
    ("text", "values"),
    [("a,b\n$-1.5,1\n$2,2\n", [-1.5, 2]), ("a\n73 kg\n80 kg\n", [73, 80])],
)
def test_a_sign_after_the_currency_and_a_unit_in_a_single_column(tmp_path, text, values):
    (tmp_path / "t.csv").write_text(text)
    assert semgp.read_table(tmp_path / "t.csv")["a"].tolist() == values


def test_merged_cells_are_filled_in_ods_too(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [[], ["x", "y", "site"], [1, 1, "north"], [2, 2], [3, 3, "south"], [4, 4]]:
        book.active.append(row)
    book.active.merge_cells("C3:C4")
    book.active.merge_cells("C5:C6")
    book.save(tmp_path / "t.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(
        [need("soffice"), profile, "--convert-to", "ods", "t.xlsx"], cwd=tmp_path, check=True
    )
    assert semgp.read_table(tmp_path / "t.ods")["site"].tolist() == ["north"] * 2 + ["south"] * 2
