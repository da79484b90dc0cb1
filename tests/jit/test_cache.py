import subprocess
import sys

import pytest
from numba.core import event

from semgp.jit import cache
from semgp.jit.compile import Kernel, identity_of

LIMIT = 3


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SEMGP_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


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


def has_to_compile():
    with event.install_recorder("numba:compile") as compiled:
        assert Kernel(twice, "twice")(3) == 6
    return bool(compiled.buffer)


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 0xFF]) + content[place + 1 :]


def test_an_unwritable_cache_only_costs_a_compile(folder):
    folder.write_text("a file in the way")
    assert has_to_compile() and has_to_compile()


def test_a_damaged_kernel_is_compiled_again_and_replaced(folder):
    assert has_to_compile()
    (path,) = folder.iterdir()
    sound = path.read_bytes()
    flips = [flipped(sound, place) for place in range(0, len(sound), len(sound) // 8)]
    for damaged in [b"", sound[:100], *flips]:
        path.write_bytes(damaged)
        assert has_to_compile()
        assert not has_to_compile()


def test_a_change_to_any_byte_of_an_entry_is_noticed(folder):
    cache.write_entry("key", b"machine code")
    assert cache.read_entry("key") == b"machine code"
    sound = (folder / "key").read_bytes()
    for place in range(len(sound)):
        (folder / "key").write_bytes(flipped(sound, place))
        assert cache.read_entry("key") is None


SCRIPT = """
import numpy as np
import semgp

@semgp.primitive
def doubled({parameters}):
    return 2 * a

print(*np.unique(semgp.Formula.parse("{call}").evaluate(dict(x=np.full(100, 5.0)))))
"""


def test_a_primitive_that_gains_an_argument_does_not_get_its_old_code(tmp_path):
    def outputs(parameters, call):
        (tmp_path / "script.py").write_text(SCRIPT.format(parameters=parameters, call=call))
        return subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True).split()

    # Both versions have the same bytecode. The old loop would read the constant as a vector.
    assert outputs("a", "doubled(x)") == ["10.0"]
    assert outputs("a, b", "doubled(3, x)") == ["6.0"]
