"""Workbooks, Parquet, ARFF, archives and the other sources that are not a plain text file."""

import datetime
import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from clean_table import CLEAN, EXPECTED, cells

from semgp import SemgpError, read_table


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    book.create_sheet("Empty")
    sheet = book.create_sheet("Sales")
    for row in [
        ["Report"],
        [],
        [f"{each} " for each in EXPECTED],
        *zip(*EXPECTED.values(), strict=True),
    ]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    assert cells(read_table(tmp_path / "book.xlsx")) == EXPECTED
    with pytest.raises(SemgpError, match="did you mean 'Sales'"):
        read_table(tmp_path / "book.xlsx", sheet="sale")


def test_parquet_with_awkward_names(tmp_path):
    pd.DataFrame(EXPECTED | {'a"b': [True, False, None]}).to_parquet(tmp_path / "t[1]'.parquet")
    assert cells(read_table(tmp_path / "t[1]'.parquet")) == EXPECTED | {'a"b': [True, False, None]}


def test_arff(read):
    table = read(
        "% note\n@relation r\n@ATTRIBUTE 'net weight' REAL\n@attribute grade {1,2}\n"
        "@attribute town string\n@data\n1.5,2,'Bad Ems, RP'\n% note\n?,?,Bonn\n",
        "t.arff",
    )
    expected = {"net weight": [1.5, None], "grade": ["2", None], "town": ["Bad Ems, RP", "Bonn"]}
    assert cells(table) == expected


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.arff", "t.dta", "t.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(read, name):
    with pytest.raises(SemgpError, match=name):
        read(CLEAN, name)


def test_a_workbook_is_read_as_it_looks(tmp_path):
    book = openpyxl.Workbook()
    book.active.sheet_state = "hidden"
    for row in np.eye(20).tolist():
        book.active.append(row)
    sheet = book.create_sheet("Shown")
    day, noon = EXPECTED["day"][0], datetime.time(12, 30)
    for row in (
        ["Report"],
        ["town", "v", "day", "at"],
        ["Ulm", 1.125, day, noon],
        [None, "2,5", day, noon],
    ):
        sheet.append(row)
    sheet.merge_cells("A1:D1")
    sheet.merge_cells("A3:A4")
    book.save(tmp_path / "book.xlsx")
    expected = {"town": ["Ulm"] * 2, "v": [1.125, 2.5], "day": [day] * 2, "at": [12.5] * 2}
    for options in {}, {"decimal": ","}:
        assert cells(read_table(tmp_path / "book.xlsx", **options)) == expected


@pytest.mark.parametrize("index", [[7, 3], pd.Index(["a", "b"], name="key"), None])
def test_parquet_is_what_pandas_reads(tmp_path, index):
    table = pd.DataFrame({"T": [1.5, 2], "t": [3, 4], "c": pd.Categorical(["1", "2"])}, index)
    table.to_parquet(path := tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(read_table(path), pd.read_parquet(path))


def test_periods_durations_and_times_in_parquet(tmp_path):
    month, span = pd.Period("2024-02"), pd.Timedelta(hours=3)
    table = pd.DataFrame({"p": [month], "d": [span], "t": [datetime.time(14, 30)]})
    table.to_parquet(path := tmp_path / "t.parquet")
    assert cells(read_table(path)) == {"p": [month.start_time], "d": [span], "t": [14.5]}


def test_arff_follows_wekas_format(read):
    header = """@relation r
        @attribute "the day" date "dd/MM/yyyy" % a comment
        @attribute\tiso date
        @attribute r {NA, "x y", 'it\\'s 5%'}
        @attribute n integer [0, 9]
        @data
    """
    rows = """01/02/2024,2024-01-31T00:00:00,NA,1 % it's a comment
        ?,?,"x y",2.5
        ?,?,'it\\'s 5%',?
    """
    assert cells(read(header + rows, "t.arff")) == {
        "the day": [EXPECTED["day"][1], None, None],
        "iso": [EXPECTED["day"][0], None, None],
        "r": ["NA", "x y", "it's 5%"],
        "n": [1, 2.5, None],
    }
    for row, message in (
        ("?,?,NA,1,2", "line 7"),
        ("?,?,'5%',1", "line 7"),
        ("2024,?,NA,1", "'2024'"),
    ):
        with pytest.raises(SemgpError, match=message):
            read(header + row, "t.arff")


@pytest.mark.parametrize(
    "name", ["csv.gz", "csv.bz2", "csv.xz", "csv.zip", "feather", "dta", "jsonl"]
)
def test_other_formats(tmp_path, name):
    table, path = pd.DataFrame(EXPECTED), tmp_path / f"t.{name}"
    {
        "feather": lambda: table.to_feather(path),
        "dta": lambda: table.to_stata(path, write_index=False),
        "jsonl": lambda: table.astype({"day": str}).to_json(path, orient="records", lines=True),
    }.get(name, lambda: table.to_csv(path, index=False))()
    assert cells(read_table(path)) == EXPECTED
    path.write_bytes(path.read_bytes()[:-30] if name != "dta" else b"")
    with pytest.raises(SemgpError, match="not a readable"):
        read_table(path)


def test_an_archive_of_several_files(read):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", CLEAN)
        archive.writestr("b.csv", CLEAN)
    with pytest.raises(SemgpError, match="holds 2 files"):
        read(content.getvalue(), "t.zip")


def test_standard_input():
    script = "import semgp; print(semgp.read_table('-')['price'].tolist())"
    printed = subprocess.check_output([sys.executable, "-c", script], input=CLEAN.encode())
    assert printed.strip() == b"[1200.25, 0.1, 7.0]"
