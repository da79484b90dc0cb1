"""The settings of a geometric semantic method."""

from dataclasses import dataclass

from semgp.checks import check_number, check_types, check_whole_number
from semgp.engine.method import Method
from semgp.errors import SemgpError, unknown

# A block is `step` times one of these, over random trees t and u. With s the logistic function,
# they are s(t) - s(u), 2 s(t) - 1 and 1 - 2 / (1 + |t|). Written with tanh, none can overflow, but
# the first comes out twice as large.
BLOCKS = {
    "sig2": "step * (tanh(0.5 * t) - tanh(0.5 * u))",
    "sig1": "step * tanh(0.5 * t)",
    "abs": "step * (1 - 2 / (1 + abs(t)))",
}
# The settings of `Method` that mean nothing here.
UNUSED = {
    *("crossover", "mutation", "replacement", "difference", "survival", "mutation_after_crossover"),
    *("restart_after", "scaled", "children", "state_size", "max_depth"),
}


@dataclass(frozen=True, kw_only=True)
class Geometric(Method):
    """A child is a parent with a block added or removed, or a weighted mean of two parents."""

    block: str = "sig2"
    multiplies: bool = False  # by 1 + block, in place of adding it
    step: float = 1.0  # the most that a block can move an output; each draws its own up to this
    # The share of mutations that remove a block. Above 0 this is SLIM, and at 0 it is GSGP.
    deflate_rate: float = 0.0
    tree_depth: int = 5  # of the random trees in a block
    elite: int = 1
    crossover_rate: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.block, str) or self.block not in BLOCKS:
            raise unknown("block", self.block, BLOCKS)
        check_types(vars(self), {"true or false": ["multiplies"]})
        check_number("step", self.step)
        check_number("deflate_rate", self.deflate_rate, 0, 1)
        check_whole_number("tree_depth", self.tree_depth, 0, 10)
        check_whole_number("elite", self.elite, 0, self.population_size - 1)
        if self.crossover_rate and (self.deflate_rate or self.multiplies):
            raise SemgpError("geometric crossover needs deflate_rate=0 and multiplies=False")

    def idle_roles(self) -> dict[str, str]:
        return dict.fromkeys(("crossover", "mutation", "replacement"), "its variation is geometric")
