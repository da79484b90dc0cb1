"""Reading the fields of a JSON record, each of which may be missing or wrong."""

import math
from types import NoneType
from typing import Any

from semgp.errors import SemgpError


def require(holds: bool, key: str) -> None:
    if not holds:
        raise SemgpError(f"it is damaged: {key!r:.60} is missing or wrong")


def field(record: Any, key: str, *types: type) -> Any:
    require(isinstance(record, dict) and key in record and type(record[key]) in types, key)
    return record[key]


def one_of(record: Any, key: str, *choices: str | None) -> Any:
    require(field(record, key, str, NoneType) in choices, key)
    return record[key]


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def are_numbers(values: Any, count: int) -> bool:
    return type(values) is list and len(values) == count and all(map(is_number, values))


def texts(record: Any, key: str) -> tuple[str, ...]:
    require(all(type(each) is str for each in field(record, key, list)), key)
    return tuple(record[key])


def number(record: Any, key: str) -> float:
    require(is_number(field(record, key, int, float)), key)
    return float(record[key])


def distinct(record: Any, key: str, *types: type) -> tuple[Any, ...]:
    values = field(record, key, list)
    require(all(type(each) in types and each == each for each in values), key)
    require(len(set(values)) == len(values), key)
    return tuple(values)
