"""Dates as people write them, and the order of their day, month and year."""

import re
from collections.abc import Sequence

import numpy as np

from semgp.data.notation import shape_of
from semgp.errors import SemgpError

DATE_ORDERS = "dmy", "mdy", "ymd"
DATE_PARTS = *DATE_ORDERS, "ym", "my", "yq", "qy", "serial"
FIRST_SHORT_YEAR = 1940  # two digits mean one of the hundred years from here on
_TIME = r"(?:(?:T|,? )\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AP]M|Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = r"(?:1[89]|20)\d\d"
# With points, 1.2.10 is a version.
_ANY_ORDER = re.compile(
    rf"(\d\d?)([-/]|\.(?=\d\d?\.\d{{4}})|(?<=\d\d)\.(?=\d\d\.))(\d\d?)\2(\d{{4}}|\d\d)({_TIME})",
    re.IGNORECASE,
)
_NAMED_MONTH = re.compile(rf"(\d\d?[- ]{_MONTH}[- ])(\d{{4}}|\d\d)({_TIME})", re.IGNORECASE)
_FIXED_ORDER = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_MONTH} \d\d?,? \d{{4}}){_TIME}|"
    rf"{_YEAR}[-/](?:0[1-9]|1[0-2])|(?:\d\d?/|{_MONTH}[- ]){_YEAR}",
    re.IGNORECASE,
)
_QUARTER = re.compile(rf"(?=.*({_YEAR}))(?=.*Q([1-4]))(?:\1[- ]?Q\2|Q\2[-/ ]\1)")
# Spreadsheets store a date as a count of days, here from 1968 to 2064.
SERIAL_OF_1970 = 25569
_SERIAL = re.compile(r"(?:2[5-9]|[345]\d)\d{3}(?:[.,]\d+)?")
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(?:date|datum)(?![a-z])|^day$)|[a-z]Date$")


def is_date(text: str) -> bool:
    """A month or a quarter stands for its first day."""
    return any(each.fullmatch(text) for each in (_FIXED_ORDER, _ANY_ORDER, _NAMED_MONTH, _QUARTER))


def is_serial(text: str) -> bool:
    return _SERIAL.fullmatch(text) is not None


def is_date_name(column: str) -> bool:
    """Only the column's name tells a date that has lost its format from a number."""
    return _DATE_NAME.search(column) is not None


def has_short_year(text: str) -> bool:
    match = _ANY_ORDER.fullmatch(text) or _NAMED_MONTH.fullmatch(text)
    return match is not None and len(match.groups()[-2]) == 2


def find_date_order(dates: Sequence[str], column: str, usual: str | None = None) -> str | None:
    """The only order that the dates allow, or else the `usual` one; None if all give the same."""
    matches = [match for text in dates if (match := _ANY_ORDER.fullmatch(text))]
    orders = list(DATE_ORDERS)
    for match in matches:
        # A date that fits no order is refused later, with its line.
        orders = [order for order in orders if _as_iso(match, order)] or orders
        if len(orders) == 1 or match[2] == "." and "dmy" in orders and usual not in orders:
            return orders[0]
    if usual in orders:
        return usual
    for match in matches:
        readings = {iso[:10] for order in orders if (iso := _as_iso(match, order))}
        if len(readings) > 1:
            raise SemgpError(
                f"column {column!r}: {match[0]!r} may be {' or '.join(sorted(readings))}; "
                "pass --day-first or --month-first, or write the dates as 2024-01-31"
            )
    return None


def parts_of(text: str, order: str | None) -> str:
    """One of DATE_PARTS, in which q is a quarter; "" for an ISO date, and for what is no date."""
    if _ANY_ORDER.fullmatch(text):
        return order or "dmy"
    if _NAMED_MONTH.fullmatch(text):
        return "dmy"
    if _QUARTER.fullmatch(text):
        return "qy" if text.startswith("Q") else "yq"
    if not _FIXED_ORDER.fullmatch(text) or re.match(r"\d{4}-\d\d-\d\d", text):
        return "serial" * is_serial(text)
    has_day = len(re.findall(r"\d+|[a-zA-Z]+", text)) > 2
    return "ym" + "d" * has_day if text[:4].isdigit() else "m" + "d" * has_day + "y"


def date_shape_of(text: str) -> str:
    return re.sub(_MONTH.removesuffix(r"\.?"), "Jan", shape_of(text), flags=re.IGNORECASE)


def read_dates(texts: Sequence[str], order: str | None) -> np.ndarray:
    """In UTC, with NaT for whatever is not a date."""
    import pandas as pd

    spelled = [_spell_out(text, order or "dmy") for text in texts]
    parsed = pd.to_datetime(spelled, format="mixed", utc=True, errors="coerce")
    return parsed.tz_convert(None).to_numpy("datetime64[us]")


def _spell_out(text: str, order: str) -> str | None:
    if match := _ANY_ORDER.fullmatch(text):
        return _as_iso(match, order)
    if match := _NAMED_MONTH.fullmatch(text):
        return f"{match[1]}{_full_year(match[2])}{match[3]}"
    if match := _QUARTER.fullmatch(text):
        return f"{match[1]}-{3 * int(match[2]) - 2:02}"
    if is_serial(text):
        days = float(text.replace(",", ".")) - SERIAL_OF_1970
        return str(np.datetime64(round(days * 86400), "s"))
    return text if _FIXED_ORDER.fullmatch(text) else None


def _as_iso(match: re.Match[str], order: str) -> str | None:
    parts = dict(zip(order, match.group(1, 3, 4), strict=True))
    month, day = int(parts["m"]), int(parts["d"])
    if len(parts["y"]) < 2 or not (1 <= month <= 12 and 1 <= day <= 31):
        return None
    return f"{_full_year(parts['y'])}-{month:02}-{day:02}{match[5].lstrip(',')}"


def _full_year(year: str) -> int:
    return int(year) if len(year) > 2 else FIRST_SHORT_YEAR + (int(year) - FIRST_SHORT_YEAR) % 100
