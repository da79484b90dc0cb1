"""Numbers, quantities and gaps, as people write them."""

import re
from collections import Counter
from collections.abc import Iterable

from semgp.data.cells import number_of

GAPS = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
CURRENCIES = "$€£¥"
# Among text, each of these could be a category.
_GAPS_AMONG_VALUES = {each.lower() for each in GAPS} | {"none", "nat", "-", "–", "—", "."}
_GAPS_AMONG_VALUES |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}


def _number_pattern(mark: str, group: str) -> str:
    return (
        rf"([-+−]?)([{CURRENCIES}]?) ?([1-9]\d{{0,2}}(?:[{group}'’ \xa0\u202f]\d{{3}})+|\d+|"
        rf"(?=[{mark}]\d))(?:[{mark}](\d*))?(?:[eE]([-+]?\d{{1,9}}))?"
    )


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_UNIT = rf"[%{CURRENCIES}]|(?:°|[^\W\d_])(?:[^\W\d_]|[/·²³]|\^\d)*"
_QUANTITIES = {mark: re.compile(rf"{each}\s?({_UNIT})?") for mark, each in _NUMBERS.items()}
_DIGITS = re.compile(r"\d+")
_ACCOUNTING_MINUS = re.compile(rf"\(([\d{CURRENCIES}.,]+)\)|([\d.,]+)-")
_CLOCK = re.compile(
    r"(?:(-?\d+) days?,? \+?)?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AaPp])[Mm])?"
)
_ANY_NUMBER = re.compile(
    rf"-?\d+[.,]?\d*|(?:{'|'.join(_NUMBERS.values())})(?:\s?[%{CURRENCIES}])?|{_CLOCK.pattern}|"
    r"(?i:[-+]?inf(?:inity)?|true|false)"
)
_SYMBOL = (
    r"(?:[pnµμumcdhkMG]?(?:[mgslLNJWVAKΩ]|Pa|Hz|mol|eV|Wh|bar|cal|[Oo]hm)|°[CF]?|deg ?[CF]?|rad|"
    r"h|hrs?|min|sec|d|(?:second|minute|hour|day|week|month|year)s?|yrs?|lbs?|oz|in|ft|mi|t|psi|"
    rf"atm|mmHg|mph|rpm|pp[mb]|dB|[kKMGT]B|USD|EUR|GBP|[%{CURRENCIES}])(?:\^?-?\d|[²³])?"
)
_KNOWN_UNIT = re.compile(rf"\[.*\]|\(.*\)|(?:1/)?{_SYMBOL}(?:[/*· ]{_SYMBOL})*")


def is_gap(text: str) -> bool:
    """In a column of numbers or dates."""
    return text.lower() in _GAPS_AMONG_VALUES


def is_number(text: str) -> bool:
    """With either decimal mark."""
    return _ANY_NUMBER.fullmatch(_minus_first(text)) is not None


def is_unit(text: str) -> bool:
    return _KNOWN_UNIT.fullmatch(text) is not None


def read_quantity(text: str, mark: str) -> tuple[float, str] | None:
    """The number, and its unit or "". 12% is 0.12, and 14:30 is 14.5."""
    if match := _QUANTITIES[mark].fullmatch(_minus_first(text)):
        sign, currency, whole, fraction, exponent, unit = match.groups("")
        whole = whole if whole.isdigit() else re.sub(r"\D", "", whole)
        unit = unit.removesuffix("s") if len(unit) > 3 else unit  # 1 day, 2 days
        power = int(exponent or 0) - 2 * (unit == "%")
        return float(f"{sign.replace('−', '-')}0{whole}.{fraction}e{power}"), currency + unit
    if match := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (float(part or 0) for part in match.groups()[:4])
        hours = hours % 12 + 12 * (match[5] in "Pp") if match[5] else hours
        # The form is the unit, because 59:30 beside 1:02:03 is not hours.
        return 24 * days + hours + minutes / 60 + seconds / 3600, "h:m:s" if match[4] else "h:m"
    number = None if "." in text else number_of(text)  # inf, true and false
    return None if number is None else (number, "")


def shape_of(text: str) -> str:
    """How a cell is written, without its value: 1.234,5 kg has the shape 9.9,9 kg."""
    return _DIGITS.sub("9", text)


def _minus_first(text: str) -> str:
    """Accountants write -5 as (5) or 5-, and programs write -$5 as $-5."""
    if text[1:2] == "-" and text[0] in CURRENCIES:
        return f"-{text[0]}{text[2:]}"
    match = _ACCOUNTING_MINUS.fullmatch(text)
    return f"-{match[1] or match[2]}" if match else text


def find_decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the cells prove, if any. 1,234 and 1.234 prove nothing."""
    proofs: Counter[str] = Counter()
    for cell in cells:
        if "," in cell or "." in cell:
            cell = _minus_first(cell.strip())
            marks = [mark for mark in ".," if _QUANTITIES[mark].fullmatch(cell)]
            if len(marks) == 1:
                proofs[marks[0]] += 1
            elif marks and "." in cell:
                proofs["likely ."] += 1
    # One mistyped comma must not turn every 1.234 into a thousand.
    if proofs[","] > proofs["."] and 10 * proofs[","] > proofs["likely ."]:
        return ","
    return "." if proofs["."] else None
