import math

import naive
import numpy as np
import pytest

from semgp.evaluation.batch import evaluate_packed, pack
from semgp.evaluation.machine import build_machine, execute, vector_stride
from semgp.expressions.nodes import encode
from semgp.expressions.primitives import BUILT_IN, get_primitives
from semgp.jit.memory import address_of, aligned

EXACT = ["add", "sub", "mul", "div", "pdiv", "neg", "square", "abs", "min", "max"]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -3.0, math.inf, -math.inf, math.nan]


def run(expressions, X, threads=1):
    def read(feature):
        return X[:, int(feature.column[1:]) - 1]

    return evaluate_packed(map(pack, expressions), read, len(X), X.dtype.type, threads)


def apply(name, *columns):
    return run([(*naive.features(len(columns)), BUILT_IN[name])], np.column_stack(columns))[0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [1, 65, 2500])
def test_random_programs_equal_numpy_to_the_bit(dtype, rows):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, 4)).astype(dtype)
    trees = [naive.random_expression(rng, EXACT, 4, size % 60) for size in range(300)]
    expected = [naive.outputs(tree, X) for tree in trees]
    np.testing.assert_array_equal(run(trees, X), expected)
    np.testing.assert_array_equal(run(trees, np.asfortranarray(X), threads=2), expected)
    np.testing.assert_array_equal(run(trees, X[::-1])[:, ::-1], expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "tan", "tanh"])
def test_vector_maths_is_within_five_ulps_over_the_whole_range(name, dtype):
    rng = np.random.default_rng(0)
    every_size = np.frombuffer(rng.bytes(400_000), dtype)
    near_zeros = np.arange(-2000, 2000) * math.pi / 2
    with np.errstate(all="ignore"):
        usual = rng.normal(size=60_000) * np.tile([1, 30, 300], 20_000)
        x = np.concatenate([every_size, usual, near_zeros, SPECIAL]).astype(dtype)
        exact = naive.NUMPY[name](x.astype(np.longdouble))
        rounded, found = exact.astype(dtype), apply(name, x)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(found[~finite], rounded[~finite])
    ulps = np.abs(found[finite] - exact[finite]) / np.spacing(np.abs(rounded[finite]))
    assert ulps.max() <= 5


@pytest.mark.parametrize("name", BUILT_IN)
def test_special_values_match_numpy(name):
    values = SPECIAL[:7] if name == "pow" else SPECIAL
    columns = [each.ravel() for each in np.meshgrid(*[values] * BUILT_IN[name].arity)]
    with np.errstate(all="ignore"):
        expected = naive.NUMPY[name](*columns)
    if name == "pow":
        expected[(columns[0] == 0) & (columns[1] == 0.5)] = 0
    np.testing.assert_allclose(apply(name, *columns), expected, rtol=1e-15)


def test_powers_are_accurate_and_small_whole_ones_exact():
    rng = np.random.default_rng(1)
    base, exponent = np.exp(rng.normal(size=5000) * 5), rng.normal(size=5000) * 4
    np.testing.assert_allclose(apply("pow", base, exponent), base**exponent, rtol=1e-13)
    assert apply("pow", np.array([2.0, -3, 10]), np.array([3.0, 5, -2])).tolist() == [8, -243, 0.01]
    np.testing.assert_allclose(apply("pow", np.array([-2.0]), np.array([11.0])), -2048)


@pytest.mark.parametrize("memory", [1_000, 5_000, 4_000_000])
def test_remembered_subtrees_never_change_an_output(memory):
    rng = np.random.default_rng(2)
    primitives, X = get_primitives(EXACT[:4]), rng.normal(size=(32, 2))
    tile = aligned((2, vector_stride(32, np.float64)), np.float64)
    tile[:, :32] = X.T
    machine = build_machine(primitives, np.float64, 32, 200, memory)
    machine.columns = address_of(tile)
    parts = [naive.random_expression(rng, EXACT[:4], 2, 15) for _ in range(6)]
    for _ in range(300):
        a, b, c = (parts[i] for i in rng.integers(6, size=3))
        tree = (*a, *b, primitives[rng.integers(4)], *c, primitives[rng.integers(4)])
        address = execute(machine, encode(tree, naive.features(2), primitives))
        found = np.ctypeslib.as_array(
            (np.ctypeslib.as_ctypes_type(float) * 32).from_address(address)
        )
        np.testing.assert_array_equal(found, naive.outputs(tree, X))
    if memory > 1_000_000:  # seven functions in each part, then at most two new ones per tree
        assert machine.computed <= 6 * 7 + 2 * 300
