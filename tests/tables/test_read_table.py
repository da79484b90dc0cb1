"""Delimited text, as people save and type it."""

import numpy as np
import pandas as pd
import pytest
from clean_table import CLEAN, EXPECTED, cells

from semgp import SemgpError, read_table

SEMICOLONS = CLEAN.replace(",", ";")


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
    "percent": CLEAN.replace("1200.25", "120025%")
    .replace("0.1\n", "10%\n")
    .replace("7\n", "700 %"),
    "units in cells": CLEAN.replace("1.5,", "1.5 kg,").replace("\n-2,", "\n-2kg,"),
    "a row of units": CLEAN.replace("price\n", "price\nm²,,,EUR\n"),
    "a ruled line": CLEAN.replace("price\n", "price\n---,---,---,---\n"),
    "a row of totals": CLEAN + "\nTotal,,,1207.35\n",
    "totals and means": CLEAN + "-0.5,Sum:,,1207.35\n-0.25,Mean,,402.45\n",
    "a commented header": "# Sales, by day\n#------\n# " + CLEAN,
    "comments": "# a,b,c,d\n"
    + CLEAN.replace("\n-2", ' # high, "odd\n# 5,"Ulm\n#3,Ulm,,1\n-2').replace('"odd', "odd"),
    "a long comment": "# one line of many\n" * 300 + CLEAN,
    "pandas' index": "".join(
        f"{at},{line}" for at, line in zip(["", 7, 3, 9], CLEAN.splitlines(True), strict=True)
    ),
    "titles": "Sales report\nExported by,Ann\n\n" + CLEAN,
    "excel hint": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n-2", "\n\n,,,\n  \n-2") + ",,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "accountants' minus": CLEAN.replace("\n-2", "\n(2)"),
    "trailing minus": CLEAN.replace("\n-2", "\n2.0-"),
    "a spreadsheet error": CLEAN.replace("\n,", "\n#DIV/0!,"),
    "date serials": dated("45322", "45323", "45325"),
    "words for gaps": CLEAN.replace("\n,", "\nn/a,"),
    "day first": dated("31/01/2024", "01/02/2024", "03/02/2024"),
    "month first": dated("1/31/2024", "2/1/2024", "2/3/2024"),
    "month names": dated("31 Jan 2024", "1-Feb-24", '"February 3, 2024"'),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_ordinary_variants_read_alike(read, variant):
    assert cells(read(VARIANTS[variant])) == EXPECTED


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
        (",a\n0,5\n1,6\n", {}, {"a": [5, 6]}),
        (",a\n0,5\n1,6\n", {"numbers": ["unnamed 1"]}, {"unnamed 1": [0, 1], "a": [5, 6]}),
        (",Unnamed: 0,a\nx,0.5,5\ny,1,6\n", {}, {"a": [5, 6]}),
        (",0,1,2\n0,5,6,7\n1,8,9,4\n", {}, {"0": [5, 8], "1": [6, 9], "2": [7, 4]}),
        (",,a\nx,1,5\ny,2,6\n", {}, {"a": [5, 6]}),
        (",0\n0,5\n1,8\n", {}, {"0": [5, 8]}),
        ("# t y\n1 2\n3 4 # late\n5 6\n", {}, {"t": [1, 3, 5], "y": [2, 4, 6]}),
        ("# t y\n# s kg\n1,2\n3,4\n", {}, {"t": [1, 3], "y": [2, 4]}),
        ("# three words here\n1 2\n3 4\n", {}, {"x1": [1, 3], "x2": [2, 4]}),
        ("#,a\n1,2\n3,4\n", {}, {"#": [1, 3], "a": [2, 4]}),
        ("# of cars,a\n1,2\n#N/A,4\n", {}, {"# of cars": [1, None], "a": [2, 4]}),
        (
            "c,n,t\n#F00,1,Flat #2\n#0F0,2,C#\n",
            {},
            {"c": ["#F00", "#0F0"], "n": [1, 2], "t": ["Flat #2", "C#"]},
        ),
        ("t1 y\n1,5 2,5\n3,5 4,5\n", {}, {"t1": [1.5, 3.5], "y": [2.5, 4.5]}),
        ("t,y\ns,m/s^2\n1,2\n3,4\n", {}, {"t": [1, 3], "y": [2, 4]}),
        ("t,y\n[counts],(per head)\n1,2\n3,4\n", {}, {"t": [1, 3], "y": [2, 4]}),
        ("zip,b\n02134,1\n90210,2\n", {}, {"zip": ["02134", "90210"], "b": [1, 2]}),
        ("h,b\n07,1\n12,2\n", {"numbers": "h"}, {"h": [7, 12], "b": [1, 2]}),
        ("r,b\nNA,1\nEU,2\n", {}, {"r": ["NA", "EU"], "b": [1, 2]}),
        ("r,b\nNA,1\nEU,NA\nEU,3\n", {}, {"r": [None, "EU", "EU"], "b": [1, None, 3]}),
        ("t,u\n14:30,12:15 AM\n0:45,1:00 pm\n", {}, {"t": [14.5, 0.75], "u": [0.25, 13]}),
        ("t,b\n1 days 02:30:00,1\n0 days 00:00:36,2\n", {}, {"t": [26.5, 0.01], "b": [1, 2]}),
        ("t,b\n1 day,a\xa0b\n2 days,a b\n", {}, {"t": [1, 2], "b": ["a b", "a b"]}),
        ("day,pay\n1,45322\n2,45323\n", {}, {"day": [1, 2], "pay": [45322, 45323]}),
        ("k,b\n1st,4G\n2nd,5G\n", {}, {"k": ["1st", "2nd"], "b": ["4G", "5G"]}),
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
        ("a,b\nlow,high\n1,2\n3,4\n", "line 2, column 'a': 'low'"),
        ("a;b\n1,5;1\n" + "1.234;1\n" * 50, "line 2, column 'a': '1,5' is not a number"),
        ("a,b,c\n1,2\n3,4\n", "line 2 has 2 cell"),
        ("a,b\n12%,1\n15,2\n", "line 3, column 'a': '15' is not like the cells above"),
        ("a,b\n73 kg,1\n160 lb,2\n", "'160 lb' is not like the cells above, which are in kg"),
        ("a,b\n$12,1\n€15,2\n", "'€15' is not like"),
        ("a,b\n59:30,1\n1:02:03,2\n", "'1:02:03' is not like"),
        ("d,b\n24/01/15,1\n", "may be 2015-01-24 or 2024-01-15"),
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


@pytest.mark.parametrize("name", ["≥65", "€", "Δt", "Größe", "µ"])
def test_valid_utf_8_is_utf_8(read, name):
    assert list(read(f"{name},y\n1,2\n")) == [name, "y"]


def test_prose_above_the_numbers(read):
    prose = "Study of flow, by A. Author (1978).\n  b1 =  500  250\n  14 Observations\n\n" * 15
    rows = "".join(f"   {at}.5E0    {at * at}\n" for at in range(6))
    table = read(f"{prose}Data:   y      x\n{rows}", "flow.dat")
    assert cells(table) == {"y": [at + 0.5 for at in range(6)], "x": [0, 1, 4, 9, 16, 25]}


@pytest.mark.parametrize(
    ("written", "options", "meant"),
    [
        (["15/03/68"], {}, "1968-03-15"),
        (["24/01/15"], {"day_first": True}, "2015-01-24"),
        (["24/01/15"], {"date_order": "ymd"}, "2024-01-15"),
        (["24/01/15", "99/12/31"], {}, "2024-01-15"),
        (["01/02/15", "1/31/15"], {}, "2015-01-02"),
        (["24.01.15"], {}, "2015-01-24"),
        (["15-Mar-68"], {}, "1968-03-15"),
        (["2023-02"], {}, "2023-02-01"),
        (["Feb 2023"], {}, "2023-02-01"),
        (["02/2023"], {}, "2023-02-01"),
        (["2023Q2"], {}, "2023-04-01"),
        (["2023-02-01T01:00:00+02:00"], {}, "2023-01-31 23:00"),
        (["31/01/2023, 2:30 PM"], {}, "2023-01-31 14:30"),
    ],
)
def test_dates(read, written, options, meant):
    table = read("d;y\n" + "".join(f"{each};1\n" for each in written), **options)
    assert table["d"][0] == pd.Timestamp(meant)


@pytest.mark.parametrize(
    ("column", "note"),
    [
        (["73 kg", "80 kg"], "numbers, in kg"),
        (["14:00", "15:00"], "as hours"),
        (["1h 30min", "2h"], "read as categories"),
        (["15/03/68", "16/03/68"], "1940 to 2039"),
        (["007", "008"], "codes such as '007'"),
        (["NA", "EU"], "NA in 'a' is a category"),
    ],
)
def test_a_reading_that_may_surprise_gets_a_note(read, column, note):
    assert note in read("a,y\n" + "".join(f"{each},1\n" for each in column)).attrs["notes"][0]


@pytest.mark.parametrize(
    ("rows", "is_total"),
    [
        ("1,2.5 4,3 2,9 7,14.5", True),
        ("1,2.5 4,3 2,9 ,14.5", True),
        ("1,2.5 4,3 2,9 7,1", False),
        ("0,0 0,1 1,0 1,1", False),
        ("1,2 2,4 3,6 6,12 12,24", False),
    ],
)
def test_totals_without_a_label(read, rows, is_total):
    table = read("\n".join(["a,b", *rows.split()]))
    assert len(table) == len(rows.split()) - is_total
    assert table.attrs["notes"] == ["skipped line 5, a row of totals"] * is_total


def test_total_may_be_a_category(read):
    assert len(read("kind,y\nTotal,1\nPartial,2\nPartial,5\nTotal,3\n")) == 4


def test_what_was_settled_reads_more_rows_alike(read):
    first = read("v;d;zip\n1.234,5;31/01/2024;02134\n").attrs
    settled = {key: first[key] for key in ("decimal", "date_order", "text")}
    assert settled == {"decimal": ",", "date_order": {"d": "dmy"}, "text": ["zip"]}
    more = read("v;d;zip\n1.234;01/02/2024;90210\n", **settled)
    assert cells(more) == {"v": [1234], "d": [EXPECTED["day"][1]], "zip": ["90210"]}


@pytest.mark.parametrize("seed", range(40))
def test_what_pandas_writes_is_read_back(tmp_path, seed):
    random = np.random.default_rng(seed)
    rows = random.integers(12, 300)
    words = ["north", "a, b", 'say "hi"', "Köln", "two\nlines", "No #1", "x;y"]
    columns = {
        "real": random.normal(size=rows) * 10.0 ** random.integers(-20, 20, rows),
        "count": random.integers(-999, 999, rows),
        "gaps": np.where(random.random(rows) < 0.3, np.nan, random.normal(size=rows)),
        "word": random.choice(random.choice(words, 3), rows),
        "day": np.datetime64("2020-01-01") + random.integers(0, 999, rows),
    }
    table = pd.DataFrame({name: columns[name] for name in random.permutation(list(columns))})
    table.to_csv(
        path := tmp_path / "t.csv",
        sep=str(random.choice(list(",;\t|"))),
        decimal=str(random.choice(list(".,"))),
        na_rep=str(random.choice(["", "NA", "?"])),
        index=bool(seed % 2),
        encoding=str(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])),
    )
    assert cells(read_table(path)) == cells(table)


def test_numbers_are_read_to_the_last_bit(read):
    values = np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-250, 250)
    assert read("a\n" + "\n".join(map(repr, values.tolist())))["a"].tolist() == values.tolist()
