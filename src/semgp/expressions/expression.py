"""An expression: a postfix tuple of constants, features and primitives, with names intact."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeVar

from semgp.expressions.primitives import ADD, DIV, MUL, SUB, Primitive


class Table(NamedTuple):
    """A number for each category of a column."""

    name: str
    levels: tuple[str, ...] = ()
    values: tuple[float, ...] = ()


class Feature(NamedTuple):
    """One number read from one column of a row."""

    column: str
    # number: the cell. days: a date as days since 1970-01-01.
    # equals: 1 if the cell is `level`, else 0 (also for a gap). missing: 1 for a gap, else 0.
    # table: the number that the `Table` in `level` has for the cell.
    kind: Literal["number", "days", "equals", "missing", "table"] = "number"
    level: Any = None
    # What stands for a gap in a number or a date, or for a category that a table lacks.
    # None leaves the row undefined.
    fill: float | None = None

    @property
    def reads_categories(self) -> bool:
        return self.kind in ("equals", "table")


Node = float | Feature | Primitive
Expression = tuple[Node, ...]
T = TypeVar("T")


def fold(expression: Expression, leaf: Callable[[float | Feature], T], call: Callable[..., T]) -> T:
    """Reduce bottom-up without recursion; `call` gets a primitive, then its arguments."""
    stack: list[T] = []
    for node in expression:
        if isinstance(node, Primitive):
            first = len(stack) - node.arity
            stack[first:] = [call(node, *stack[first:])]
        else:
            stack.append(leaf(node))
    return stack[0]


def subtrees(expression: Expression) -> list[list[int]]:
    """For each node: where its subtree starts, then the roots of its arguments."""
    found: list[list[int]] = []
    roots: list[int] = []
    for place, node in enumerate(expression):
        arguments = roots[len(roots) - getattr(node, "arity", 0) :]
        roots[len(roots) - len(arguments) :] = [place]
        found.append([found[arguments[0]][0] if arguments else place, *arguments])
    return found


def features_of(expression: Expression) -> list[Feature]:
    return list(dict.fromkeys(node for node in expression if isinstance(node, Feature)))


def substitute(expression: Expression, replacements: Mapping[Feature, Expression]) -> Expression:
    if not replacements:
        return expression
    nodes: list[Node] = []
    for node in expression:
        nodes += replacements.get(node, (node,)) if isinstance(node, Feature) else (node,)
    return tuple(nodes)


def tables_of(expression: Expression) -> list[Feature]:
    return [each for each in features_of(expression) if each.kind == "table"]


def without_tables(expression: Expression) -> Expression:
    """Each table as a weighted sum of its categories' indicators."""

    def total(terms: list[Expression]) -> Expression:
        half = len(terms) // 2  # a balanced sum, since languages limit an expression's depth
        return (*total(terms[:half]), *total(terms[half:]), ADD) if half else terms[0]

    def written_out(table: Feature) -> Expression:
        tests: list[Expression] = [
            (Feature(table.column, "equals", x),) for x in table.level.levels
        ]
        found = total([(a, *b, MUL) for a, b in zip(table.level.values, tests, strict=True)])
        if table.fill is None:
            return (*found, *total(tests), DIV)
        return (*found, table.fill, 1.0, *total(tests), SUB, MUL, ADD) if table.fill else found

    return substitute(expression, {each: written_out(each) for each in tables_of(expression)})


def expand(expression: Expression) -> Expression:
    """Rewrite users' primitives in built-in ones, wherever their definition is known."""

    def call(primitive: Primitive, *arguments: Expression) -> Expression:
        if primitive.expansion is None:
            return (*(node for argument in arguments for node in argument), primitive)
        slots = {Feature(str(place)): argument for place, argument in enumerate(arguments)}
        return substitute(primitive.expansion, slots)

    if not any(isinstance(node, Primitive) and node.expansion for node in expression):
        return expression
    return fold(expression, lambda node: (node,), call)
