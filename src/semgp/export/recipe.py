"""A whole model, in the few terms that every export can express."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from semgp.data.schema import Schema
from semgp.expressions.expression import Expression, Feature, features_of, without_tables
from semgp.expressions.primitives import Primitive

Label = str | bool | int | float

# Its argument if that is finite, and undefined otherwise.
FINITE = Primitive(
    "finite",
    1,
    forms={
        "python": "({0} if math.isfinite({0}) else math.nan)",
        "c": "(isfinite({0}) ? {0} : NAN)",
        "sql": "CASE WHEN abs({0}) < 'Infinity' THEN {0} END",
        "sqlite": "CASE WHEN abs({0}) < 9e999 THEN {0} END",
        "spreadsheet": "({0})",
    },
)

# Its first argument, unless the second is 1.
UNLESS = Primitive(
    "unless",
    2,
    forms={
        "python": "(math.nan if {1} else {0})",
        "c": "({1} ? NAN : {0})",
        "sql": "CASE WHEN {1} = 0 THEN {0} END",
        "spreadsheet": "IF({1}=0,{0},NA())",
    },
)


@dataclass(frozen=True)
class Recipe:
    """Without labels, the one score is the prediction.

    With two labels and one score, the second is predicted when the score reaches the
    threshold. With a score per label, the first highest score wins. A row has no prediction
    unless every score is finite. With `states`, the scores are their rates in the time `target`.
    """

    scores: Sequence[Expression]
    target: str = "y"
    labels: Sequence[Label] = ()
    threshold: float = 0.0
    schema: Schema = field(default_factory=dict)
    required: Sequence[str] = ()  # text columns in which a gap leaves a row undefined
    states: Sequence[str] = ()
    inputs: Sequence[str] = ()

    def guarded(self) -> "Recipe":
        """With the `required` columns written into the first score."""
        guards = [node for name in self.required for node in (Feature(name, "missing"), UNLESS)]
        return replace(self, scores=[(*self.scores[0], *guards), *self.scores[1:]], required=())

    def summary(self, columns: Sequence[str]) -> str:
        """For a comment in Python."""
        if self.states:
            return f"The rates of {list(self.states)!a} in {self.target!a}, from {list(columns)!a}."
        return f"Predicts {self.target!a} from {list(columns)!a}."

    @property
    def has_threshold(self) -> bool:
        return bool(self.labels) and len(self.scores) == 1

    @property
    def features(self) -> list[Feature]:
        """With each table as the indicators of its categories."""
        return features_of(tuple(node for score in self.scores for node in without_tables(score)))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(feature.column for feature in self.features))
