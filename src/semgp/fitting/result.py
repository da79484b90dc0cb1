"""What a run returns, and what it shows of itself on the way."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from semgp.auto.method import Auto
from semgp.engine.evolution import Evolution
from semgp.engine.members import Members
from semgp.engine.method import Method
from semgp.errors import OperatorError
from semgp.formula import Formula


@dataclass(frozen=True, kw_only=True)
class Result:
    method: Method | Auto
    problem: str
    seed: int
    best: Formula
    best_loss: float
    test_loss: float | None = None  # of the same program, on the held-out rows
    solved: bool | None  # None where the problem has no such notion
    generations: int  # finished; a solved run ends in the generation that solved it
    nodes_evaluated: int
    evaluations: int
    # Trials per crossover, and the share of mates that Algorithm 1 took unchecked.
    mean_trials: float | None = None
    unchecked_share: float | None = None
    failed_redraws: int = 0
    seconds: float
    interrupted: bool
    population: Members = field(repr=False)
    # The final distinct non-dominated programs, and their objectives.
    front: list[Formula] = field(repr=False)
    front_objectives: np.ndarray = field(repr=False)
    columns: dict[str, list[float]] = field(repr=False)  # `history` as plain lists
    # For a rare class with held-out rows. The first chooses on those rows, as the paper does.
    paper_hypervolume: float | None = None
    holdout_area: float | None = None
    # Held-out (sensitivity, specificity) of each distinct point of the method's own first front.
    test_points: np.ndarray | None = field(default=None, repr=False)

    @cached_property
    def history(self) -> Any:
        """A DataFrame with one row per generation."""
        import pandas as pd

        return pd.DataFrame(self.columns)


class Generation:
    """What `on_generation` is given. It is a copy, so it may be kept."""

    def __init__(self, search: Evolution) -> None:
        self.generation, self.population = search.generation, search.members()
        self.best_loss, self.evaluations = search.best_loss, search.count("evaluations")
        self.is_stopped = False

    def stop(self) -> None:
        """End the run with this generation."""
        self.is_stopped = True

    def __getattr__(self, name: str) -> Any:
        """The population's attributes may be read here too."""
        return getattr(vars(self).get("population"), name)


def show_generation(search: Evolution, on_generation: Any, own: set[str]) -> bool:
    """Whether the run is to stop. A dict from the callback joins the history's last row.

    `own` gathers the names of the columns that it has added.
    """
    answer = on_generation(shown := Generation(search))
    if not isinstance(answer, dict | bool | np.bool_ | None):
        raise OperatorError(
            f"on_generation returns a dict of columns, True to stop, or None, not {answer!r:.60}"
        )
    for name, value in answer.items() if isinstance(answer, dict) else ():
        if name in search.history and name not in own:
            raise OperatorError(f"the history has a column {name!r} already")
        own.add(name)
        search.history.setdefault(name, [np.nan] * len(search.history["generation"]))[-1] = value
    return shown.is_stopped or not isinstance(answer, dict) and bool(answer)
