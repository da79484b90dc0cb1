"""Past its first chunk a text file is read in blocks, which must change nothing."""

import numpy as np
import pandas as pd
import pytest

import semgp
from semgp.tables import reading
from semgp.tables.line_feed import LineFeed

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
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"separator": " "},
        {"separator": ";", "decimal": ","},
        {"separator": ";", "decimal": ",", "text": False},
        {"changes": [(2500, ",1,c"), (4700, ""), (4800, ",,"), (8000, "$12,5%,NA")]},
        {"changes": [(4001, '1,2,"two\nlines"'), (7000, '1,2,5" nail'), (8500, '1, 2, "c"')]},
    ],
)
def test_blocks_give_what_single_rows_give(form, tmp_path, monkeypatch):
    path = write(tmp_path / "long.csv", **form)
    quick = semgp.read_table(path)
    monkeypatch.setattr(LineFeed, "take_block", lambda *arguments: None)
    pd.testing.assert_frame_equal(quick, semgp.read_table(path), check_exact=True)


def test_a_clean_file_is_mostly_read_in_blocks(tmp_path):
    table = reading.TableFile(write(tmp_path / "long.csv"), reading.Layout())
    assert len(table.read()) == ROWS and table._feed.bypassed == ROWS - 2000


@pytest.mark.parametrize("content", ["1,oops,c", "1,2", "1,2,c,d", "1_0,2,c"])
def test_a_late_fault_is_named_by_its_line(content, tmp_path):
    with pytest.raises(semgp.SemgpError, match="line 8123"):
        semgp.read_table(write(tmp_path / "long.csv", changes=[(8123, content)]))
