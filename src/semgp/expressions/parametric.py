"""A formula whose constants have names."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from semgp.expressions.expression import Expression, Feature, substitute, tables_of
from semgp.expressions.simple_numbers import as_simple


@dataclass(frozen=True)
class Parametric:
    """In `form`, a parameter stands as the feature of its name, and a table holds its own values.

    `names` and `values` list the parameters, and then the entries of each table.
    """

    form: Expression
    scalars: Mapping[str, float]
    # Why a value has no error: it was "rounded" to a simple number, "fixed", or is "at bound".
    held: Mapping[str, str] = field(default_factory=dict)
    # What each unknown function of a template turned out to be, as in "f(T)".
    functions: Mapping[str, Expression] = field(default_factory=dict)

    @classmethod
    def naming(cls, expression: Expression, taken: Collection[str]) -> Parametric:
        """With the constants called c1, c2 and so on, or by a longer stem if a name is `taken`."""
        places = [at for at, node in enumerate(expression) if isinstance(node, float)]
        stem = "c"
        while any(f"{stem}{number + 1}" in taken for number in range(len(places))):
            stem += "_"
        form, scalars = list(expression), dict[str, float]()
        for number, place in enumerate(places, 1):
            scalars[f"{stem}{number}"] = expression[place]  # type: ignore[assignment]
            form[place] = Feature(f"{stem}{number}")
        rounded = {name: "rounded" for name, value in scalars.items() if as_simple(value)}
        return cls(tuple(form), scalars, rounded)

    @cached_property
    def tables(self) -> list[Feature]:
        return tables_of(self.form)

    @property
    def names(self) -> list[str]:
        """A table's entry is called `V[A]`, or `V[site=A]` if two tables share the name `V`."""
        names, stems = list(self.scalars), [each.level.name for each in self.tables]
        for stem, each in zip(stems, self.tables, strict=True):
            column = f"{each.column}=" * (stems.count(stem) > 1)
            names += [f"{stem}[{column}{level}]" for level in each.level.levels]
        return names

    @property
    def values(self) -> list[float]:
        return [*self.scalars.values(), *(x for each in self.tables for x in each.level.values)]

    @cached_property
    def expression(self) -> Expression:
        """Each node is at the same place as in `form`."""
        return substitute(self.form, {Feature(key): (x,) for key, x in self.scalars.items()})

    @cached_property
    def places(self) -> dict[int, int]:
        """For each node that is a parameter or a table: where its values start in `values`."""
        starts = {Feature(name): at for at, name in enumerate(self.scalars)}
        first = len(starts)
        for each in self.tables:
            starts[each], first = first, first + len(each.level.levels)
        return {
            at: starts[node]
            for at, node in enumerate(self.form)
            if isinstance(node, Feature) and node in starts
        }

    def with_values(self, values: Sequence[float]) -> Parametric:
        rest = map(float, values)
        scalars = {name: next(rest) for name in self.scalars}
        tables: dict[Feature, Expression] = {}
        for each in self.tables:
            own = tuple(islice(rest, len(each.level.levels)))
            tables[each] = (each._replace(level=each.level._replace(values=own)),)
        return replace(self, form=substitute(self.form, tables), scalars=scalars)
