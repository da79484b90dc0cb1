"""A long text file is read in blocks, most of them by Arrow, which must change nothing."""

import numpy as np
import pandas as pd
import pytest

import semgp
from semgp.tables import columns, delimited, reading

ROWS = 9000


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(reading, "CHUNK_CELLS", 0)


def write(path, separator=",", decimal=".", text=True, changes=()):
    numbers = np.random.default_rng(0).normal(size=(ROWS, 2)).tolist()
    words = ['"a b"', "c", '"d ""e"""'] if separator != " " else ["a", "c", "d"]
    rows = [
        [*(str(x).replace(".", decimal) for x in row), words[at % 3]]
        for at, row in enumerate(numbers)
    ]
    lines = [separator.join(row[: 2 + text]) for row in [["x", "y", "word"], *rows]]
    for line, content in changes:
        lines[line - 1] = content
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"separator": " "},
        {"separator": ";", "decimal": ","},
        {"separator": ";", "decimal": ",", "text": False},
        {"changes": [(2500, ",1,c"), (4700, ""), (4800, ",,"), (8000, "$12,5,NA")]},
        {"changes": [(4001, '1,2,"two\nlines"'), (7000, '1,2,5" nail'), (8500, '1, 2, "c"')]},
    ],
)
def test_blocks_give_what_single_rows_give(form, tmp_path, monkeypatch):
    path = write(tmp_path / "long.csv", **form)
    quick = semgp.read_table(path)
    monkeypatch.setattr(delimited, "_split_full_rows", lambda *arguments: None)
    monkeypatch.setattr(columns, "cast_numbers", lambda *arguments: None)
    pd.testing.assert_frame_equal(quick, semgp.read_table(path), check_exact=True)


def test_arrow_reads_all_of_a_clean_file(tmp_path, monkeypatch):
    monkeypatch.delattr(delimited, "to_block")
    monkeypatch.delattr(columns.ColumnReader, "_numbers")
    assert len(semgp.read_table(write(tmp_path / "long.csv"))) == ROWS


def stream(path, **kinds):
    return list(reading.TableFile(path, reading.Layout()).chunks(kinds, {}, {}))


def test_chunks_have_a_row_for_each_row_of_the_file(tmp_path):
    chunks = stream(write(tmp_path / "long.csv", changes=[(50, ",,"), (7000, ",,")]), x="number")
    assert len(chunks) > 2 and pd.concat(chunks)["x"].isna().to_numpy().nonzero()[0].tolist() == [
        48,
        6998,
    ]
    (tmp_path / "one.csv").write_text("x\n1\n\n3\n\n")
    assert stream(tmp_path / "one.csv", x="number")[0]["x"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize("kinds", [{}, {"x": "number"}])
def test_parquet_is_streamed(tmp_path, kinds):
    pd.DataFrame({"x": np.arange(ROWS)}, np.arange(ROWS) * 2).to_parquet(tmp_path / "t.parquet")
    chunks = stream(tmp_path / "t.parquet", **kinds)
    assert len(chunks) > 2 and pd.concat(chunks).shape == (ROWS, len(kinds))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_first_accent_may_come_late(tmp_path, encoding):
    path = write(tmp_path / "long.csv", changes=[(8000, "1,2,Köln")])
    path.write_text(path.read_text("utf-8") + "# the end\n" * 9000, encoding, newline="\r\n")
    table = semgp.read_table(path)
    assert len(table) == ROWS and table["word"][7998] == "Köln"


def test_a_quoted_cell_may_span_blocks(tmp_path):
    cell = "\n".join(["line"] * 40)
    (tmp_path / "t.csv").write_text("x,word\n" + f'1,"{cell}"\n' * 2000 + "oops,a\n")
    with pytest.raises(semgp.SemgpError, match="line 80002, column 'x'"):
        semgp.read_table(tmp_path / "t.csv")


def test_the_decimal_mark_never_changes_midway(tmp_path):
    (path := tmp_path / "t.csv").write_text("v;y\n" + "1.234;1\n" * ROWS + "1.234,5;1\n")
    for read in semgp.read_table, lambda path: stream(path, v="number"):
        with pytest.raises(semgp.SemgpError, match=f"line {ROWS + 2}.*decimal mark '.'"):
            read(path)
    assert semgp.read_table(path, decimal=",")["v"].unique().tolist() == [1234, 1234.5]


def test_the_last_row_may_settle_a_column(tmp_path):
    rows = "n,late,day,code\n" + "1,,01/02/2024,12\n" * ROWS + "2,y,31/01/2024,007\n"
    (tmp_path / "t.csv").write_text(rows)
    table = semgp.read_table(tmp_path / "t.csv")
    assert table.attrs["text"] == ["late", "code"] and table["day"][0].month == 2


@pytest.mark.parametrize("content", ["1,oops,c", "1,2", "1,2,c,d", "1_0,2,c"])
def test_a_late_fault_is_named_by_its_line(content, tmp_path):
    with pytest.raises(semgp.SemgpError, match="line 8123"):
        semgp.read_table(write(tmp_path / "long.csv", changes=[(8123, content)]))
