"""Cells that stay text when a CSV file is opened in a spreadsheet."""

import re

_RUNS_AS_A_FORMULA = re.compile(r"[\t\r]|\s*[-+=@]\s*\S")
_SIGNED_NUMBER = re.compile(r"[-+]\d+\.?\d*(?:e[-+]?\d+)?")


def _is_risky(text: str) -> bool:
    return bool(_RUNS_AS_A_FORMULA.match(text)) and not _SIGNED_NUMBER.fullmatch(text)


def safe_label(label: object) -> str:
    return f"'{label}" if _is_risky(str(label)) else str(label)


def safe_formula(text: str) -> str:
    """Brackets, unlike an apostrophe, leave it a formula that parses."""
    return f"({text})" if _is_risky(text) else text
