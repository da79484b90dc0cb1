"""A method: the operators and settings of one kind of search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

from semgp.checks import check_number, check_types, check_whole_number
from semgp.errors import SemgpError
from semgp.expressions.primitives import Primitive, check_function_list
from semgp.jit.plugins import Operator
from semgp.operators.interface import CROSSOVER, DIFFERENCE, INITIALISER, MUTATION, SELECTION
from semgp.operators.pool import Rule
from semgp.operators.selection import negative_tournament, tournament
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
    "max_size": (1, 100_000),
    "restart_after": (1, 10**12),
    "max_evaluations": (2, 10**15),
    "children": (1, 2),
    "state_size": (0, 1000),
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
    survival: Rule | None = None
    replacement: Operator = negative_tournament
    # When two semantics differ. None: if unequal for discrete problems, else on every case.
    difference: Operator | None = None
    max_depth: int = 17
    max_size: int = 200
    functions: Sequence[str | Primitive] | None = None  # None: the problem's own
    # The share of new leaves that are constants. None: a quarter if programs are scaled, else none.
    constant_rate: float | None = None
    constants: Sequence[float] = ()  # to draw them from; without any, they are standard normal
    # Whether programs get a slope and an intercept, on a numeric table that leaves it open.
    scaled: bool = False
    children: int = 2  # of a mating; with 1, each child has parents of its own
    state_size: int = 1  # numbers that each member carries, and passes to its children
    max_evaluations: int | None = None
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
            if name not in ("restart_after", "max_evaluations") or getattr(self, name) is not None:
                check_whole_number(name, getattr(self, name), low, high)
                object.__setattr__(self, name, int(getattr(self, name)))  # it may be NumPy's
        for name in ("crossover_rate", "mutation_after_crossover"):
            check_number(name, getattr(self, name), 0, 1)
        check_types(
            {"constants": self.constants is None or self.constants}, {"a list": ["constants"]}
        )
        for each in self.constants:
            check_number("each constant", each, -1e300, 1e300)
        if self.constant_rate is not None:
            check_number("constant_rate", self.constant_rate, 0, 1)
        check_types(vars(self), {"text": ["name"], "true or false": ["stop_when_solved", "scaled"]})
        if self.max_evaluations is not None and self.max_evaluations < self.population_size:
            raise SemgpError("max_evaluations must be at least population_size")
        if self.functions is not None:
            check_function_list(self.functions)
        if self.survival is not None and not callable(self.survival):
            raise SemgpError(f"survival must be a function of the pool, not {self.survival!r}")

    def used_operators(self) -> Iterator[tuple[str, Operator]]:
        """By role, leaving out those that can never be called, so that they are not compiled."""
        idle = self.idle_roles().keys() | ({"difference"} if self.difference is None else set())
        return ((name, getattr(self, name)) for name in _KINDS if name not in idle)

    def idle_roles(self) -> dict[str, str]:
        """Those whose operator is never called, and why."""
        reasons = {
            "crossover": self.crossover_rate == 0 and "crossover_rate is 0",
            "mutation": (self.crossover_rate, self.mutation_after_crossover) == (1, 0)
            and "crossover_rate is 1 and mutation_after_crossover is 0",
            "replacement": self.survival is not None and "it has a survival rule",
        }
        return {role: reason for role, reason in reasons.items() if reason}

    def __deepcopy__(self, memo: object) -> "Method":
        return self


SETTINGS = tuple(each.name for each in fields(Method))
