"""Only `semgp.jit.internals` may reach past the documented API of Numba and llvmlite."""

import ast
from pathlib import Path

import pytest

import semgp

PACKAGE = Path(semgp.__file__).parent
DOCUMENTED = {
    "llvmlite.ir",
    "numba.core.event",
    "numba.extending.intrinsic",
    "numba.from_dtype",
    "numba.types",
}
DISPATCHER_INTERNALS = {"call_conv", "fndesc", "overloads", "targetctx", "typingctx"}


def private_uses(source):
    nodes = list(ast.walk(ast.parse(source)))
    imported = set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imported |= {prefix + each.name for each in node.names}
    compiler = {name for name in imported if name.split(".")[0] in ("numba", "llvmlite")}
    found = compiler - DOCUMENTED
    for node in nodes:
        if isinstance(node, ast.Attribute):
            # None of the methods of the `context` that an intrinsic is given is documented.
            on_context = compiler and ast.unparse(node.value) == "context"
            if on_context or node.attr in DISPATCHER_INTERNALS:
                found.add(ast.unparse(node))
    return found


def test_one_file_holds_every_private_call():
    found = {
        path.relative_to(PACKAGE).as_posix(): private_uses(path.read_text("utf-8"))
        for path in PACKAGE.rglob("*.py")
    }
    assert found.pop("jit/internals.py")
    assert {name: uses for name, uses in found.items() if uses} == {}


@pytest.mark.parametrize(
    "source",
    [
        "from numba.core import cgutils",
        "import numba.np.arrayobj",
        "def late():\n    from llvmlite.binding import add_symbol",
        "from numba import types\ncontext.make_array(types.int64[:])",
        "kernel.overloads[signature]",
    ],
)
def test_a_private_use_is_noticed(source):
    assert len(private_uses(source)) == 1
