import math

import numpy as np
import pytest

import semgp


def power_of_two(a):
    return math.pow(2, a) if a > 0 else 0.0


def in_bits(a):
    return math.log(a, 2) + math.sin(a) if a > 0 else 0.0


def with_whole_numbers(a):
    return a * math.exp(1) + math.log(3) + math.cos(2) * math.tanh(1) if a > 0 else math.pow(2, -1)


@pytest.mark.parametrize("element", [np.float32, np.float64])
@pytest.mark.parametrize("function", [power_of_two, in_bits, with_whole_numbers])
def test_a_compiled_primitive_computes_what_its_python_function_does(function, element):
    X = np.array([[-1.0], [0.5], [1.5], [2.5]], element)
    formula = semgp.Formula.parse(f"{semgp.primitive(function).name}(x1)")
    expected = [function(float(each)) for each in X[:, 0]]
    assert semgp.evaluate([formula], X)[0] == pytest.approx(
        expected, rel=10 * float(np.finfo(element).eps)
    )
