"""Numbers, dates and gaps, as people write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from semgp.data.cells import number_of
from semgp.errors import SemgpError

GAPS = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
# Among text, each of these could be a category.
_GAPS_AMONG_VALUES = {each.lower() for each in GAPS} | {"none", "nat", "-", "–", "—", "."}


def _number_pattern(mark: str, group: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?P<sign>[-+−]?)[$€£¥]? ?(?P<whole>[1-9]\d{{0,2}}(?:[{group}'’ \xa0\u202f]\d{{3}})+|\d+|"
        rf"(?=[{mark}]\d))(?:[{mark}](?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d+)?"
        r"(?:\s?(?P<suffix>[%$€£¥]))?"
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}

_TIME = r"(?:(?:T|,? )\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AP]M|Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_EITHER_ORDER = re.compile(
    rf"(\d\d?)([-/]|\.(?=\d\d?\.\d{{4}}))(\d\d?)\2(\d{{4}}|\d\d)({_TIME})", re.IGNORECASE
)
_FIXED_ORDER = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[- ]{_MONTH}[- ](?:\d\d){{1,2}}|"
    rf"{_MONTH} \d\d?,? \d{{4}}){_TIME}",
    re.IGNORECASE,
)


def clean(text: str) -> str:
    """Without the differences that cannot be seen."""
    return unicodedata.normalize("NFC", text).strip()


def is_gap(text: str) -> bool:
    """In a column of numbers or dates."""
    return text.lower() in _GAPS_AMONG_VALUES


def is_number(text: str) -> bool:
    """With either decimal mark."""
    return read_number(text, ".") is not None or read_number(text, ",") is not None


def is_date(text: str) -> bool:
    return bool(_FIXED_ORDER.fullmatch(text) or _EITHER_ORDER.fullmatch(text))


def read_number(text: str, mark: str) -> float | None:
    match = _NUMBER[mark].fullmatch(text)
    if match is None:
        return number_of(text) if "." not in text else None  # inf, true and false
    whole = re.sub(r"\D", "", match["whole"])
    exponent = int((match["exponent"] or "e0")[1:20]) - 2 * (match["suffix"] == "%")
    sign = match["sign"].replace("−", "-")
    return float(f"{sign}0{whole}.{match['fraction'] or ''}e{exponent}")


def find_decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the cells prove, if any. 1,234 and 1.234 prove nothing."""
    proofs: Counter[str] = Counter()
    for cell in cells:
        if "," in cell or "." in cell:
            marks = [mark for mark in ".," if read_number(cell.strip(), mark) is not None]
            if len(marks) == 1:
                proofs[marks[0]] += 1
            elif marks and "." in cell:
                proofs["likely ."] += 1
    # One mistyped comma must not turn every 1.234 into a thousand.
    if proofs[","] > proofs["."] and 10 * proofs[","] > proofs["likely ."]:
        return ","
    return "." if proofs["."] else None


def find_day_first(dates: Sequence[str], column: str) -> bool | None:
    """Whether the day comes before the month; None if no date is written in such a way."""
    matches = [match for text in dates if (match := _EITHER_ORDER.fullmatch(text))]
    for match in matches:
        if int(match[3]) > 12:
            return False
        if int(match[1]) > 12 or match[2] == ".":
            return True
    for match in matches:
        if int(match[1]) != int(match[3]):
            raise SemgpError(
                f"column {column!r}: in {match[0]!r} the day or the month may come first; "
                "pass --day-first or --month-first"
            )
    return None


def read_dates(texts: Sequence[str], day_first: bool | None) -> np.ndarray:
    """In UTC, with NaT for whatever is not a date."""
    spelled = [_month_first(text, day_first) if is_date(text) else None for text in texts]
    parsed = pd.to_datetime(spelled, format="mixed", utc=True, errors="coerce")
    return parsed.tz_convert(None).to_numpy("datetime64[us]")


def _month_first(text: str, day_first: bool | None) -> str | None:
    match = _EITHER_ORDER.fullmatch(text)
    if match is None:
        return text
    month, day = (match[3], match[1]) if day_first else (match[1], match[3])
    return f"{month}/{day}/{match[4]}{match[5]}" if int(month) <= 12 else None
