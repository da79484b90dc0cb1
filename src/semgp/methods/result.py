"""What `semgp.run` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from semgp.engine.method import Method
from semgp.formula import Formula
from semgp.methods.auto.settings import Auto
from semgp.pareto.areas import holdout_area, paper_hypervolume


@dataclass(frozen=True, kw_only=True)
class Result:
    method: Method | Auto
    problem: str
    seed: int
    best: Formula
    best_loss: float
    solved: bool | None  # None where the problem has no such notion
    generations: int  # finished; a solved run ends in the generation that solved it
    nodes_evaluated: int
    evaluations: int
    # Trials per crossover, and the share of mates that Algorithm 1 took unchecked.
    mean_trials: float | None = None
    unchecked_share: float | None = None
    seconds: float
    interrupted: bool
    # The final distinct non-dominated programs, and their two objectives.
    front: list[Formula] = field(repr=False)
    front_objectives: np.ndarray = field(repr=False)
    columns: dict[str, list[float]] = field(repr=False)  # `history` as plain lists
    # For problems with held-out rows. The first measure chooses on those rows, as the paper does.
    paper_hypervolume: float | None = None
    holdout_area: float | None = None
    # Held-out (sensitivity, specificity) of each distinct point of the method's own first front.
    test_points: np.ndarray | None = field(default=None, repr=False)

    @cached_property
    def history(self) -> Any:
        """A DataFrame with one row per generation."""
        import pandas as pd

        return pd.DataFrame(self.columns)


def held_out_measures(training_front: np.ndarray, own_front: np.ndarray) -> dict[str, Any]:
    """From test points: the training front's, by rising sensitivity, and the method's own."""
    return {
        "holdout_area": holdout_area(training_front),
        "paper_hypervolume": paper_hypervolume(own_front),
        "test_points": np.unique(own_front, axis=0),
    }
