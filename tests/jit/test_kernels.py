import numpy as np
import pytest
from scipy.stats import chisquare, kstest

from semgp.jit import cache
from semgp.jit.compile import Kernel, identity_of
from semgp.jit.random import random_index, random_normal, random_unit, scramble, seed_stream
from semgp.jit.structs import DoubleRows, Struct

LIMIT = 3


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


def test_an_edit_to_an_imported_helper_changes_the_cache_key(tmp_path, monkeypatch):
    (tmp_path / "semgp").mkdir()
    (tmp_path / "semgp" / "top.py").write_text("from semgp.helper import twice\n")
    monkeypatch.setattr(cache, "_ROOT", tmp_path)
    stamps = set()
    for text in ("a = 1", "a = 2"):
        (tmp_path / "semgp" / "helper.py").write_text(text)
        cache.source_stamp.cache_clear()
        stamps.add(cache.source_stamp("semgp.top"))
    cache.source_stamp.cache_clear()
    assert len(stamps) == 2


def test_a_function_that_reads_a_users_global_is_never_cached():
    assert identity_of(lambda a: a + LIMIT) is None


def twice(a):
    return 2 * a


@pytest.mark.parametrize("damage", ["unwritable", "truncated"])
def test_a_broken_cache_only_costs_a_compile(damage, tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setenv("SEMGP_CACHE_DIR", str(folder))
    if damage == "unwritable":
        folder.write_text("a file in the way")
    assert Kernel(twice, "twice")(2) == 4
    for path in folder.iterdir() if folder.is_dir() else ():
        path.write_bytes(path.read_bytes()[:100])
    assert Kernel(twice, "twice")(3) == 6
