"""The options that say what is known of the formula, read from their text."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any

from typer import Option

from semgp.errors import SemgpError

_PANEL = "What you know of the formula"


def _option(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel=_PANEL)


Listed = list[str] | None
Template = Annotated[str | None, _option('Your own formula, such as "V*S/(K+S)" or "f(T)*g(p)".')]
Parameter = Annotated[
    Listed,
    _option(
        "The template's: V, V=START, V=LOW:HIGH or V=START:LOW:HIGH.", "--parameter", "--parameters"
    ),
]
Monotone = Annotated[Listed, _option("COLUMN=+1 if the formula never falls in it, or COLUMN=-1.")]
Bounds = Annotated[str | None, _option("LOW:HIGH for the prediction, as in 0: or 0:100.")]
Require = Annotated[Listed, _option("A column that every formula must read.")]
MaxInteraction = Annotated[int | None, _option("The most columns in one term.")]
FunctionCost = Annotated[Listed, _option("FUNCTION=NATS, as in sin=10.")]
Nesting = Annotated[Listed, _option("OUTER:INNER=DEPTH, as in exp:exp=0.")]


def _pairs(texts: Listed, option: str, form: str) -> Iterator[tuple[str, str]]:
    for text in texts or ():
        name, _, value = text.rpartition("=")
        if not name:
            raise SemgpError(f"{option} takes {form}, not {text!r}")
        yield name.strip(), value


def _number(text: str, option: str) -> Any:
    try:
        return (
            None
            if not text.strip()
            else int(text)
            if text.strip().lstrip("+-").isdigit()
            else float(text)
        )
    except ValueError:
        raise SemgpError(f"{option} needs a number where it has {text!r}") from None


def units(texts: Listed) -> dict[str, str]:
    return dict(_pairs(texts, "--unit", "COLUMN=UNIT, as in mass=kg"))


def parameters(texts: Listed) -> dict[str, Any] | None:
    """Commas may stand between several."""
    found: dict[str, Any] = {}
    for text in ",".join(texts).split(",") if texts else ():
        name, _, given = text.partition("=")
        numbers = tuple(_number(each, "--parameter") for each in given.split(":"))
        found[name.strip()] = numbers if len(numbers) > 1 else numbers[0]
    return found or None


def directions(texts: Listed, find: Callable[[str], str]) -> dict[str, Any] | None:
    pairs = _pairs(texts, "--monotone", "COLUMN=+1 or COLUMN=-1")
    return {find(column): _number(each, "--monotone") for column, each in pairs} or None


def by_state(
    texts: Listed, option: str, mark: str, form: str, find: Callable[[str], str]
) -> dict[str, list[str]]:
    """What follows each state's name and the `mark`."""
    found: dict[str, list[str]] = {}
    for text in texts or ():
        state, _, rest = text.partition(mark)
        if not rest:
            raise SemgpError(f"{option} takes {form}, not {text!r}")
        found.setdefault(find(state.strip()), []).append(rest.strip())
    return found


def bounds(text: str | None) -> tuple[Any, ...] | None:
    if text is not None and text.count(":") != 1:
        raise SemgpError(f"--bounds takes LOW:HIGH, as in 0: or 0:100, not {text!r}")
    return None if text is None else tuple(_number(each, "--bounds") for each in text.split(":"))


def costs(texts: Listed) -> dict[str, Any] | None:
    pairs = _pairs(texts, "--function-cost", "FUNCTION=NATS, as in sin=10")
    return {function: _number(each, "--function-cost") for function, each in pairs} or None


def nesting(texts: Listed) -> dict[str, dict[str, Any]] | None:
    found: dict[str, dict[str, Any]] = {}
    for names, depth in _pairs(texts, "--nesting", "OUTER:INNER=DEPTH, as in exp:exp=0"):
        outer, _, inner = names.partition(":")
        found.setdefault(outer, {})[inner or outer] = _number(depth, "--nesting")
    return found or None
