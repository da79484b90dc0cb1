import numpy as np
import pytest
from scipy.stats import chisquare, kstest

from semgp.jit.compile import Kernel
from semgp.jit.random import random_index, random_normal, random_unit, scramble, seed_stream
from semgp.jit.structs import DoubleRows, Struct


class Box(Struct):
    stream: int
    total: float
    rows: DoubleRows


def add_up(box):
    for row in box.rows:
        box.total += row[-1]
    box.rows[0, 0] = -1


def test_python_and_kernels_share_a_struct():
    box = Box(total=0.5, rows=np.arange(6.0).reshape(2, 3))
    Kernel(add_up, None)(box)
    assert (box.total, box.rows[0, 0]) == (7.5, -1)
    with pytest.raises(TypeError):
        box.rows = np.zeros((3, 3))[:, ::2]


def test_the_mixer_is_splitmix64():
    assert scramble(0x9E3779B97F4A7C15 - 2**64) % 2**64 == 0xE220A8397B1DCDAF


def test_random_numbers_follow_their_distributions_across_streams():
    box, draws = Box(), []
    for slot in range(3000):
        seed_stream(box, 1, slot % 7, slot // 7)
        draws.append((random_index(box, 10), random_unit(box), random_normal(box)))
    indices, units, normals = np.transpose(draws)
    assert chisquare(np.bincount(indices.astype(int))).pvalue > 0.01
    assert kstest(units, "uniform").pvalue > 0.01 and kstest(normals, "norm").pvalue > 0.01
