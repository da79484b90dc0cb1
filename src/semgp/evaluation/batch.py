"""Evaluating finished expressions on a table of any length, a tile of rows at a time."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from semgp.evaluation.machine import Machine, build_machine, execute, vector_length, vector_stride
from semgp.evaluation.schedule import Scheduler, build_scheduler, plan_steps, rewind, run_next
from semgp.expressions.expression import Expression, Feature, Node
from semgp.expressions.nodes import arity, index_of, is_constant, symbol, word_of
from semgp.expressions.primitives import Primitive
from semgp.jit.compile import inner, kernel
from semgp.jit.memory import (
    CACHE_LINE,
    address_of,
    aligned,
    copy_bytes,
    pointer,
    prefetch,
    start_of,
)
from semgp.jit.threads import in_threads

_TILE_BYTES = 4096
_SHARED_BYTES = 4 * 2**20  # for the outputs of subtrees that expressions share
# In node-rows: enough work to pay for waking a thread, and little enough that Ctrl-C is heard.
_SHARED_FROM, _PER_CALL = 10_000_000, 400_000_000

# Every feature and primitive has one number for the life of the process, so that packed
# expressions can be joined without looking at them in Python.
_SYMBOLS: list[Any] = []
_WORDS: dict[Node, int] = {}
_lock = threading.Lock()


def pack(expression: Expression) -> bytes:
    """The form that `evaluate_packed` takes. It is worth keeping, but only within a process."""
    words = [_WORDS.get(node) or _new_word(node) for node in expression]
    return np.array([len(words), *words], np.int64).tobytes()


def _new_word(node: Node) -> int:
    if not isinstance(node, Feature | Primitive):
        return word_of(node)
    with _lock:
        _SYMBOLS.append(node)
        return _WORDS.setdefault(node, symbol(len(_SYMBOLS) - 1, getattr(node, "arity", 0)))


class _Plan(NamedTuple):
    words: np.ndarray
    features: tuple[Feature, ...]
    primitives: tuple[Primitive, ...]
    programs: int
    longest: int


@kernel
def _renumber(words: np.ndarray, places: np.ndarray, found: np.ndarray) -> Any:
    """Number the terminals (row 0 of `found`) and the functions (row 1) that are really used."""
    start = programs = longest = terminals = functions = 0
    while start < len(words):
        size = words[start]
        for at in range(start + 1, start + 1 + size):
            node = words[at]
            if not is_constant(node):
                index = index_of(node)
                if places[index] == 0 and arity(node):
                    found[1, functions] = index
                    functions = places[index] = functions + 1
                elif places[index] == 0:
                    found[0, terminals] = index
                    terminals = places[index] = terminals + 1
                words[at] = node - index + places[index] - 1
        start, programs = start + 1 + size, programs + 1
        longest = size if size > longest else longest
    return terminals, functions, programs, longest


def _plan(joined: bytes) -> _Plan:
    words, known = np.frombuffer(joined, np.int64).copy(), len(_SYMBOLS)
    found = np.empty((2, known), np.int64)
    terminals, functions, *shape = _renumber(words, np.zeros(known, np.int64), found)
    features = tuple(_SYMBOLS[index] for index in found[0, :terminals].tolist())
    primitives = tuple(_SYMBOLS[index] for index in found[1, :functions].tolist())
    return _Plan(words, features, primitives, *shape)


_remembered_plan = lru_cache(maxsize=32)(_plan)


@lru_cache(maxsize=16)
def _workspace(
    owner: tuple[int, int],
    primitives: tuple[Primitive, ...],
    element: type,
    count: int,
    is_scheduled: bool,
    *shape: int,
) -> tuple[Machine, Scheduler, np.ndarray]:
    """`owner` is the calling thread, and the number of one of those that work for it."""
    columns, longest = shape
    machine = build_machine(primitives, element, count, longest)
    tile = aligned((columns, vector_stride(count, element)), element)
    tile.fill(1)
    machine.columns = address_of(tile)
    if not is_scheduled:
        return machine, Scheduler(), tile
    return machine, build_scheduler(machine, primitives, longest, _SHARED_BYTES), tile


@inner
def _gather(to: Any, source: Any, step: int, count: int) -> None:
    if step == 1:
        for i in range(count):
            to[i] = source[i]
    else:
        for i in range(count):
            to[i] = source[i * step]


@kernel
def _run(
    machine: Any,
    scheduler: Any,
    tile: Any,
    words: Any,
    sources: Any,
    out: Any,
    first: int,
    last: int,
) -> None:
    steps = plan_steps(scheduler, words, len(out)) if scheduler.planner else sources[:0]
    for row in range(first, last, machine.count):
        count = min(machine.count, last - row)
        for column in range(len(sources)):
            address, step, width = sources[column, 0], sources[column, 1], sources[column, 2]
            if width == 4:
                _gather(tile[column], pointer(address + row * step, np.float32), step >> 2, count)
            else:
                _gather(tile[column], pointer(address + row * step, np.float64), step >> 3, count)
        for column in range(len(sources)):  # the next tile arrives while this one is computed
            ahead, step = (
                sources[column, 0] + (row + count) * sources[column, 1],
                sources[column, 1],
            )
            for offset in range(0, count * step if step <= 8 else 0, CACHE_LINE):
                prefetch(ahead + offset)
        rewind(scheduler, steps)
        start = 0
        for place in range(len(out)):
            if scheduler.next_step:
                result = run_next(scheduler)
            else:
                result = execute(machine, words[start + 1 : start + 1 + words[start]])
                start += 1 + words[start]
            to = start_of(out) + (place * out.shape[1] + row) * out.itemsize
            copy_bytes(to, result, count * out.itemsize)


def evaluate_packed(
    packed: Iterable[bytes],
    read: Callable[[Feature], np.ndarray],
    rows: int,
    element: type,
    threads: int = 1,
) -> np.ndarray:
    """An array (expressions, rows) of type `element`; `read` gives each feature's column."""
    joined = b"".join(packed)
    plan = _remembered_plan(joined) if len(joined) < 16_000 else _plan(joined)
    columns = [_addressable(read(feature)) for feature in plan.features]
    layout = [(address_of(each), each.strides[0], each.itemsize) for each in columns]
    sources = np.array(layout, np.int64).reshape(-1, 3)
    out: np.ndarray = np.empty((plan.programs, rows), element)
    if out.size == 0:
        return out
    count = min(vector_length(rows, element), _TILE_BYTES // out.itemsize)
    threads = threads if len(plan.words) * rows >= _SHARED_FROM else 1
    tiles = -(-rows // count)
    step = count * max(1, min(_PER_CALL // (len(plan.words) * count), -(-tiles // threads)))
    is_scheduled = tiles >= 4 and len(plan.words) * rows >= _SHARED_FROM
    spaces = [
        _workspace(
            (threading.get_ident(), each), plan.primitives, element, count, is_scheduled, *shape
        )
        for each in range(threads)
        for shape in [(len(columns), plan.longest | 63)]
    ]
    for row in range(0, rows, step * threads):

        def work(thread: int, row: int = row) -> None:
            first = row + thread * step
            _run(*spaces[thread], plan.words, sources, out, first, min(first + step, rows))

        in_threads(work, threads)
    return out


def _addressable(column: np.ndarray) -> np.ndarray:
    if column.dtype in (np.float32, np.float64) and column.flags.aligned:
        return column
    return column.astype(np.float64)


def evaluate_columns(
    expressions: Sequence[Expression], features: Sequence[Feature], X: np.ndarray, threads: int = 1
) -> np.ndarray:
    """In float64, on a matrix whose columns are `features`."""
    places = {feature: place for place, feature in enumerate(features)}
    packed = map(pack, expressions)
    return evaluate_packed(packed, lambda each: X[:, places[each]], len(X), np.float64, threads)


def row_function(
    expressions: Sequence[Expression], features: Sequence[Feature]
) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
    """A row to write the features in, and a function that evaluates the expressions on it.

    It is for one row after another, as in an integrator. Each call overwrites the last result.
    """
    plan, row = _plan(b"".join(map(pack, expressions))), np.zeros(len(features))
    layout = [(address_of(row) + 8 * features.index(each), 8, 8) for each in plan.features]
    sources, out = np.array(layout, np.int64).reshape(-1, 3), np.empty((plan.programs, 1))
    shape = vector_length(1, np.float64), False, len(sources), plan.longest | 63
    space = _workspace((threading.get_ident(), 0), plan.primitives, np.float64, *shape)

    def evaluate(held: np.ndarray = row, result: np.ndarray = out[:, 0]) -> np.ndarray:
        _run(*space, plan.words, sources, out, 0, 1)
        return result

    return row, evaluate
