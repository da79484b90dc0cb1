"""The errors that semgp raises on purpose, each with a one-line message naming the cause."""

from collections.abc import Iterable
from difflib import get_close_matches


class SemgpError(ValueError):
    """Bad input or an impossible setting."""


class OperatorError(SemgpError):
    """A plug-in failed to compile or broke its contract."""


class IntegrationError(SemgpError):
    """Differential equations blew up, or became undefined, before the last time."""


class ExtrapolationWarning(UserWarning):
    """Rows to predict lie well outside the range that a column had in training."""


def unknown(what: str, name: object, known: Iterable[str]) -> SemgpError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    names = list(known)
    by_lower = {each.lower(): each for each in names}
    near = get_close_matches(str(name).lower(), by_lower, n=1)
    if near:
        return SemgpError(f"unknown {what} {name!r}; did you mean {by_lower[near[0]]!r}?")
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return SemgpError(f"unknown {what} {name!r}; choose from {listed}")
