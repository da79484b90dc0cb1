"""Problems by name."""

from functools import lru_cache

from semgp.errors import unknown
from semgp.problems.ant import AntProblem
from semgp.problems.base import Problem
from semgp.problems.boolean import MAX_INPUTS, even_parity, multiplexer
from semgp.problems.curves import CURVES, curve
from semgp.problems.imbalanced import TASKS, imbalanced_task

_PARITIES = {f"even-{inputs}": inputs for inputs in range(2, MAX_INPUTS + 1)}
_MULTIPLEXERS = {f"mux-{bits + 2**bits}": bits for bits in range(1, 5)}
PROBLEMS = ("ant", *TASKS, *CURVES, *_PARITIES, *_MULTIPLEXERS)


def get_problem(name: str | Problem, split: int | None = None) -> Problem:
    """`split` seeds a new choice of held-out rows, which the named 2019 tasks have."""
    if isinstance(name, Problem):
        return name if split is None else name.split(split)
    if not isinstance(name, str) or name not in PROBLEMS:
        raise unknown("problem", name, PROBLEMS)
    return _build(name, (split or 0) if name in TASKS else 0)


@lru_cache(maxsize=32)
def _build(name: str, split: int) -> Problem:
    if name in TASKS:
        return imbalanced_task(name, split)
    if name in CURVES:
        return curve(name)
    if name in _PARITIES:
        return even_parity(_PARITIES[name])
    return multiplexer(_MULTIPLEXERS[name]) if name in _MULTIPLEXERS else AntProblem()
