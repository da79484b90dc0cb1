"""What a user may say about a file, where looking at it is not enough."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from semgp.errors import SemgpError

Row = tuple[int, list[str]]  # the line number and the cells
Kind = Literal["number", "date", "text"]


@dataclass(frozen=True)
class Layout:
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    header_line: int | None = None  # 0: there is no header
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise SemgpError(f"the decimal mark is '.' or ',', not {self.decimal!r}")
        if self.separator is not None and len(self.separator) != 1:
            raise SemgpError(f"the separator must be one character, not {self.separator!r}")


@dataclass
class Grid:
    """A table whose cells are still text."""

    names: list[str]
    rows: Iterator[Row]
    has_header: bool = True
    # What the format itself settles.
    kinds: dict[str, Kind] = field(default_factory=dict)
    decimal: str | None = None
