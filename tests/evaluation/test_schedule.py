import naive
import numpy as np
import pytest

from semgp.evaluation import batch
from semgp.evaluation.machine import build_machine, vector_stride
from semgp.evaluation.schedule import build_scheduler, plan_steps, rewind, run_next
from semgp.expressions.nodes import encode
from semgp.expressions.primitives import ADD, IF_POSITIVE, MUL, SUB, get_primitives
from semgp.jit.compile import Kernel
from semgp.jit.memory import aligned, copy_bytes, start_of

NAMES = ["add", "sub", "mul", "div", "neg", "min"]
ROWS = 32
X1, X2 = naive.features(2)


def run_steps(scheduler, packed, tiles, out):
    steps = plan_steps(scheduler, packed, out.shape[1])
    for tile in range(len(tiles)):
        scheduler.machine.columns = start_of(tiles[tile])
        rewind(scheduler, steps)
        for place in range(out.shape[1]):
            copy_bytes(start_of(out[tile, place]), run_next(scheduler), 8 * ROWS)
    return (scheduler.next_step - start_of(steps)) // steps.strides[0]


RUN_STEPS = Kernel(run_steps, None)


def count_checked_steps(trees, memory):
    primitives, X = (
        get_primitives([*NAMES, IF_POSITIVE]),
        np.random.default_rng(0).normal(size=(2, ROWS, 2)),
    )
    tiles = aligned((2, 2, vector_stride(ROWS, np.float64)), np.float64)
    tiles[:, :, :ROWS] = X.transpose(0, 2, 1)
    longest = max(map(len, trees))
    machine = build_machine(primitives, np.float64, ROWS, longest)
    packed = np.concatenate([[len(x), *encode(x, (X1, X2), primitives)] for x in trees])
    out = np.empty((2, len(trees), ROWS))
    steps = RUN_STEPS(build_scheduler(machine, primitives, longest, memory), packed, tiles, out)
    np.testing.assert_array_equal(out, [[naive.outputs(x, rows) for x in trees] for rows in X])
    return steps - len(trees)


def test_shared_subtrees_are_computed_once_if_there_is_room_and_never_change_an_output():
    rng = np.random.default_rng(1)
    parts = [naive.random_expression(rng, NAMES, 2, 9) for _ in range(100)]
    trees = [
        (*parts[a], *parts[b], *parts[c], IF_POSITIVE)
        for a, b, c in rng.integers(100, size=(400, 3))
    ]
    alone = count_checked_steps(parts, 10**6)
    assert count_checked_steps(trees, 10**6) <= alone + len(trees)
    assert count_checked_steps(trees, 0) > alone + len(trees)


@pytest.mark.parametrize(
    "trees",
    [
        [(2.0,)],
        [(X1,), (X1,), (0.0,), (-0.0,)],
        [(2.0, 2.0, ADD), (2.0, X1, SUB), (X1, 2.0, SUB), (2.0,), (3.0, 2.0, SUB)],
        [(X1, X2, ADD, X1, X2, ADD, MUL), (X1, X2, ADD), (X2, X1, SUB), (X1, X2, SUB)],
        [(1.0, 2.0, 3.0, IF_POSITIVE), (X1, 2.0, 2.0, IF_POSITIVE)],
    ],
)
def test_constants_columns_and_repeated_operands(trees):
    count_checked_steps(trees, 0)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_scheduled_batch_equals_numpy_to_the_bit(dtype, threads, monkeypatch):
    monkeypatch.setattr(batch, "_SHARED_FROM", 0)
    rng = np.random.default_rng(2)
    X = rng.normal(size=(5001, 2)).astype(dtype)
    trees = [naive.random_expression(rng, NAMES, 2, size % 60) for size in range(200)]
    columns = {X1: X[:, 0], X2: X[:, 1]}
    found = batch.evaluate_packed(map(batch.pack, trees), columns.get, len(X), dtype, threads)
    np.testing.assert_array_equal(found, [naive.outputs(tree, X) for tree in trees])
