"""Weka's ARFF files, through liac-arff.

SciPy's reader has no strings, accents or escapes, and drops a row's extra cells in silence.
liac-arff lacks only dates, ranges and comments at a line's end, which are dealt with here.
"""

import re

import arff
import pandas as pd

from semgp.errors import SemgpError
from semgp.tables.casting import as_integers_if_whole

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_COMMENT = re.compile(rf"({_QUOTED})|%.*")
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*?)\s*", re.IGNORECASE)
_JAVA_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "EEE": "%a"}
_JAVA_LETTERS = dict(zip("yMdDHhmsSaZXz", "YmdjHIMSfpzzZ", strict=True))


def read_arff(text: str) -> pd.DataFrame:
    lines: list[str] = []
    date_formats: list[str | None] = []
    for line in text.split("\n"):
        line = _COMMENT.sub(r"\1", line).lstrip("\ufeff \t")
        if attribute := _ATTRIBUTE.fullmatch(line):
            name, kind = attribute.groups()
            is_date = kind.lower().startswith("date")
            date_formats.append(_strptime_format(kind[4:].strip()) if is_date else None)
            kind = re.sub(r"(?i)^(numeric|real|integer).*", "real", "string" if is_date else kind)
            line = f"@attribute {name} {kind}"
        lines.append(re.sub(r"(?i)^@relation.*", "@relation table", line))
    try:
        content = arff.load(lines)
    except arff.ArffException as error:
        # str(error) fails on a line that has a % in it.
        raise SemgpError(error.message.replace("%d", str(error.line))) from None
    table = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    for (name, kind), date_format in zip(content["attributes"], date_formats, strict=True):
        if kind == "REAL":
            table[name] = as_integers_if_whole(table[name].to_numpy(float))
        elif date_format is None:
            table[name] = table[name].astype("category")
        else:
            table[name] = _read_dates(table[name], date_format)
    return table


def _read_dates(cells: pd.Series, date_format: str) -> pd.Series:
    dates = pd.to_datetime(cells, format=date_format, utc=True, errors="coerce")
    if len(unfit := cells[dates.isna()].dropna()):
        raise SemgpError(f"column {cells.name!r}: {unfit.iloc[0]!r} lacks the declared date format")
    return dates.dt.tz_convert(None)


def _strptime_format(declared: str) -> str:
    """From the pattern of Java's SimpleDateFormat."""

    def field(match: re.Match[str]) -> str:
        if match[2] is None:
            return match[1]
        return _JAVA_FIELDS.get(match[0]) or "%" + _JAVA_LETTERS.get(match[2], "?")

    pattern = declared[1:-1] if declared.startswith(("'", '"')) else declared
    return re.sub(r"'(.*?)'|([A-Za-z])\2*", field, pattern.replace("\\", "")) or "ISO8601"
