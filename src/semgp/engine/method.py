"""A method: the operators and settings of one kind of search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

from semgp.checks import check_number, check_types, check_whole_number
from semgp.errors import SemgpError
from semgp.expressions.primitives import Primitive, check_function_list
from semgp.jit.plugins import Operator
from semgp.operators.interface import CROSSOVER, DIFFERENCE, INITIALISER, MUTATION, SELECTION
from semgp.operators.selection import negative_tournament, tournament
from semgp.operators.survival import Survival
from semgp.operators.trees import ramped_half_and_half
from semgp.operators.variation import subtree_crossover, subtree_mutation

_KINDS = {
    "initialiser": INITIALISER,
    "selection": SELECTION,
    "crossover": CROSSOVER,
    "mutation": MUTATION,
    "replacement": SELECTION,
    "difference": DIFFERENCE,
}
_WHOLE_NUMBERS = {
    "population_size": (2, 1_000_000),
    "generations": (0, 10**9),
    "max_depth": (1, 1000),
    "max_size": (1, 10_000),
    "restart_after": (1, 10**12),
    "memory": (0, 2**40),
}


@dataclass(frozen=True, kw_only=True)
class Method:
    """Derive one from another with `dataclasses.replace`."""

    name: str = "custom"
    population_size: int = 500
    generations: int = 50
    initialiser: Operator = ramped_half_and_half
    selection: Operator = tournament
    crossover: Operator = subtree_crossover
    mutation: Operator = subtree_mutation
    # The share of children made by crossover; the others are made by mutation.
    crossover_rate: float = 0.9
    # The chance that a child of crossover is mutated as well.
    mutation_after_crossover: float = 0.0
    # A rule makes the search generational. Without one it is steady state, and each child at
    # once takes the place of the member that `replacement` selects.
    survival: Survival | None = None
    replacement: Operator = negative_tournament
    # When two semantics differ. None: if unequal for discrete problems, else on every case.
    difference: Operator | None = None
    max_depth: int = 17
    max_size: int = 200
    functions: Sequence[str | Primitive] | None = None  # None: the problem's own
    constant_rate: float = 0.0
    # Start afresh after this many evaluations without a 1% gain.
    restart_after: int | None = None
    stop_when_solved: bool = True
    # Bytes for semantics and subtree outputs. Fewer cases are kept if they would not fit.
    memory: int = 512 * 2**20

    def __post_init__(self) -> None:
        for name, kind in _KINDS.items():
            value = getattr(self, name)
            if getattr(value, "kind", None) != kind and not (
                name == "difference" and value is None
            ):
                shown = getattr(value, "title", None) or getattr(value, "__name__", repr(value))
                raise SemgpError(f"{name} must be marked with @{kind.role}, and {shown} is not")
        for name, (low, high) in _WHOLE_NUMBERS.items():
            if name != "restart_after" or self.restart_after is not None:
                check_whole_number(name, getattr(self, name), low, high)
                object.__setattr__(self, name, int(getattr(self, name)))  # it may be NumPy's
        for name in ("crossover_rate", "mutation_after_crossover", "constant_rate"):
            check_number(name, getattr(self, name), 0, 1)
        check_types(vars(self), {"text": ["name"], "true or false": ["stop_when_solved"]})
        if self.functions is not None:
            check_function_list(self.functions)
        if self.survival is not None and not callable(self.survival):
            raise SemgpError(f"survival must be a function of the pool, not {self.survival!r}")

    def used_operators(self) -> Iterator[tuple[str, Operator]]:
        """By role, leaving out those that can never be called, so that they are not compiled."""
        idle = {
            "crossover": self.crossover_rate == 0,
            "mutation": self.crossover_rate == 1 and self.mutation_after_crossover == 0,
            "replacement": self.survival is not None,
            "difference": self.difference is None,
        }
        return ((name, getattr(self, name)) for name in _KINDS if not idle.get(name))

    def __deepcopy__(self, memo: object) -> "Method":
        return self


SETTINGS = tuple(each.name for each in fields(Method))
