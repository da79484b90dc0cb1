"""What a user may say about a file, where looking at it is not enough."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from semgp.data.dates import DATE_ORDERS
from semgp.errors import SemgpError, unknown

Kind = Literal["number", "date", "text"]


@dataclass(frozen=True)
class Layout:
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    header_line: int | None = None  # 0: there is no header
    sheet: str | None = None
    date_order: str | Mapping[str, str] | None = None  # for every column, or by name

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise SemgpError(f"the decimal mark is '.' or ',', not {self.decimal!r}")
        if self.separator is not None and len(self.separator) != 1:
            raise SemgpError(f"the separator must be one character, not {self.separator!r}")

    def date_order_of(self, column: str) -> str | None:
        given = self.date_order
        order = given.get(column) if isinstance(given, Mapping) else given
        if order and order not in DATE_ORDERS:
            raise unknown("date order", order, DATE_ORDERS)
        return order or {True: "dmy", False: "mdy", None: None}[self.day_first]
