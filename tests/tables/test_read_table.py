import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from semgp import SemgpError, read_table
from semgp.export.spreadsheet_text import safe_formula, safe_label
from semgp.tables import reading

CLEAN = """size,town,day,price
1.5,Köln,2024-01-31,1200.25
-2,Bonn,2024-02-01,0.1
,Köln,2024-02-03,7
"""
SEMICOLONS = CLEAN.replace(",", ";")
EXPECTED = {
    "size": [1.5, -2, None],
    "town": ["Köln", "Bonn", "Köln"],
    "day": [datetime.datetime(2024, *each) for each in [(1, 31), (2, 1), (2, 3)]],
    "price": [1200.25, 0.1, 7],
}


def dated(*days):
    return (
        CLEAN.replace("2024-01-31", days[0])
        .replace("2024-02-01", days[1])
        .replace("2024-02-03", days[2])
    )


VARIANTS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "separate accents": CLEAN.replace("ö", "o\u0308", 1),
    "bars": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "runs of spaces": CLEAN.replace("\n,", "\nNA,").replace(",", "   "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.25", '"$1,200.25"'),
    "percent": CLEAN.replace("0.1\n", "10%\n"),
    "titles": "Sales report\nExported by,Ann\n\n" + CLEAN,
    "excel hint": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n-2", "\n\n,,,\n  \n-2") + ",,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "words for gaps": CLEAN.replace("\n,", "\nn/a,"),
    "day first": dated("31/01/2024", "01/02/2024", "03/02/2024"),
    "month first": dated("1/31/2024", "2/1/2024", "2/3/2024"),
    "month names": dated("31 Jan 2024", "1-Feb-24", '"February 3, 2024"'),
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, **options)

    return write_and_read


def cells(table):
    return table.astype(object).where(table.notna(), None).to_dict("list")


@pytest.mark.parametrize("variant", VARIANTS)
def test_ordinary_variants_read_alike(read, variant):
    assert cells(read(VARIANTS[variant])) == EXPECTED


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


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (" 1  2.5\n3 4 \n", {}, {"x1": [1, 3], "x2": [2.5, 4]}),
        ("1,5;2,5\n3,5;4,5\n", {}, {"x1": [1.5, 3.5], "x2": [2.5, 4.5]}),
        ("a,1\nb,2\n", {}, {"x1": ["a", "b"], "x2": [1, 2]}),
        ('net weight\n1\n""\n3\n', {}, {"net weight": [1, None, 3]}),
        ("x\n1,5\n2,25\n", {}, {"x": [1.5, 2.25]}),
        ("400,500,y\n1,2,3\n4,5,6\n", {}, {"400": [1, 4], "500": [2, 5], "y": [3, 6]}),
        ("k,2020\na,1\n", {"header_line": 1}, {"k": ["a"], "2020": [1]}),
        ("a,b\nc,d\n", {"header_line": 0}, {"x1": ["a", "c"], "x2": ["b", "d"]}),
        (",a\n0,5\n1,6\n", {}, {"unnamed 1": [0, 1], "a": [5, 6]}),
        ('a,b\n"1,234",2\n', {"decimal": "."}, {"a": [1234], "b": [2]}),
        ("a;b\n1,234;2\n", {"decimal": ","}, {"a": [1.234], "b": [2]}),
        ("zip,b\n007,1\nNA,2\n", {"text": ["zip"]}, {"zip": ["007", "NA"], "b": [1, 2]}),
        ("a,b\n1,2\nx,3\n4,5\n", {"ignore": ["a"]}, {"b": [2, 3, 5]}),
        ("a,b\n1_2,1\n1_3,2\n", {}, {"a": ["1_2", "1_3"], "b": [1, 2]}),
        ('a,b\n"two\nlines",1\n', {}, {"a": ["two\nlines"], "b": [1]}),
        ("d,b\n01/02/2024,1\n", {"day_first": True}, {"d": [EXPECTED["day"][1]], "b": [1]}),
        ("ж,b\n1,2\n".encode("cp1251"), {"encoding": "cp1251"}, {"ж": [1], "b": [2]}),
    ],
)
def test_shapes_and_options(read, text, options, expected):
    assert cells(read(text, **options)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "2 columns are named 'a'"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4 has 3 cell"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "line 4 has 2 cell"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quotation mark is never closed"),
        ("a,b\n1,1\n2,2\nabout 3,3\n4,4\n", "line 4, column 'a': 'about 3' is not a number"),
        ("a,b\nkg,m\n1,2\n3,4\n", "line 2, column 'a': 'kg'"),
        ("a;b\n1,234;2\n", "'1,234' may have a decimal comma or a thousands comma"),
        ("a;b\n1,5;2.5\n2,5;3,5\n", "'2.5' is not a number with the file's decimal mark"),
        ("d,b\n01/02/2024,1\n", "--day-first or --month-first"),
        ("d,b\n31/01/2024,1\n01/30/2024,2\n", "line 3, column 'd': '01/30/2024' is not a date"),
        (b"PK\3\4\0\0\x81\x8d", "not UTF-8"),
    ],
)
def test_ambiguous_or_broken_files_name_the_cause(read, text, message):
    with pytest.raises(SemgpError, match=f"table.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.arff"])
def test_a_file_that_is_not_what_its_name_says(read, name):
    with pytest.raises(SemgpError, match=name):
        read(CLEAN, name)


def test_chunks_agree_on_each_column(read, monkeypatch):
    monkeypatch.setattr(reading, "CHUNK_CELLS", 0)
    text = "n,late,day,code\n" + "1,,,x\n" * 2500 + "2,y,2024-01-31,007\n"
    last = {"n": [2], "late": ["y"], "day": EXPECTED["day"][:1], "code": ["007"]}
    assert cells(read(text).tail(1)) == last
    with pytest.raises(SemgpError, match="line 2503, column 'n': 'two'"):
        read(text + "two,,,\n")


def test_numbers_are_read_to_the_last_bit(read):
    values = np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-250, 250)
    assert read("a\n" + "\n".join(map(repr, values.tolist())))["a"].tolist() == values.tolist()


def test_text_stays_text_in_a_spreadsheet():
    labels = ["=1+1", "@home", "-ve", "-1", "+", "plain"]
    assert list(map(safe_label, labels)) == ["'=1+1", "'@home", "'-ve", "-1", "+", "plain"]
    assert safe_formula("-2 * x") == "(-2 * x)"
