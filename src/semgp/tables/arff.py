"""Weka's ARFF files."""

import re
from collections.abc import Iterator

from semgp.errors import SemgpError
from semgp.tables.delimited import split
from semgp.tables.layout import Grid, Kind, Row

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))\s*(.+)""", re.I)
_KINDS: dict[str, Kind] = {"numeric": "number", "real": "number", "integer": "number"}
_KINDS["date"] = "date"


def read_arff(lines: Iterator[str]) -> Grid:
    names: list[str] = []
    kinds: dict[str, Kind] = {}
    quote = "'"
    for number, line in enumerate(lines, 1):
        if attribute := _ATTRIBUTE.match(line.strip()):
            names.append(attribute[1] or attribute[2] or attribute[3] or "")
            declared = re.split(r"[\s\[]", attribute[4].lower())[0]
            kinds[names[-1]] = _KINDS.get(declared, "text")
            quote = '"' if declared.startswith('{"') else quote
        elif line.strip().lower() == "@data":
            return Grid(names, _rows(lines, number + 1, quote), kinds=kinds, decimal=".")
    raise SemgpError("an ARFF file needs a @data line")


def _rows(lines: Iterator[str], first_line: int, quote: str) -> Iterator[Row]:
    data = ("" if line.lstrip().startswith("%") else line for line in lines)
    for line, cells in split(data, ",", first_line, quotechar=quote, escapechar="\\"):
        if cells and cells[0].startswith("{"):
            raise SemgpError(f"line {line}: sparse ARFF is not supported")
        yield line, cells
