"""Boolean problems, evaluated 64 cases to a word."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from semgp.errors import SemgpError, unknown
from semgp.evaluation.machine import execute, vector_length, vector_stride
from semgp.evaluation.population import BEHAVE, SCORE, Workspace, program_of, set_scores
from semgp.expressions.expression import Feature
from semgp.expressions.logic import GATES
from semgp.expressions.nodes import extend_hash
from semgp.expressions.primitives import CUSTOM, Primitive, check_function_list, get_primitive
from semgp.jit.compile import inlined, inner
from semgp.jit.memory import aligned, count_ones, pointer, start_of
from semgp.jit.plugins import Operator
from semgp.problems.base import Problem, vector_workspace
from semgp.problems.gates import packed

MAX_INPUTS = 20
_SEMANTIC_CASES = 4096
_NO_WORDS = np.empty((0, 0), np.int64)


class BooleanProblem(Problem):
    """Match `truth(bits)` on every combination of `inputs` bits; the loss counts the misses."""

    discrete, solved_below = True, 0.5

    def __init__(
        self,
        inputs: int,
        truth: Callable[[tuple[int, ...]], Any],
        *,
        name: str = "boolean",
        functions: Sequence[str | Primitive] = ("and", "or", "not"),
    ) -> None:
        if not 1 <= inputs <= MAX_INPUTS:
            raise SemgpError(f"problem {name!r} can have 1 to {MAX_INPUTS} inputs, not {inputs}")
        self.name, self.functions = name, self.resolve(functions)
        self.features = [Feature(f"x{place + 1}") for place in range(inputs)]
        self.cases = self.error_cases = min(2**inputs, _SEMANTIC_CASES)
        numbers = np.arange(2**inputs)
        if len(numbers) > self.cases:  # so that the semantic cases are a fair sample
            numbers = np.random.default_rng(0).permutation(numbers)
        self.X = (numbers[:, None] >> np.arange(inputs) & 1).astype(np.uint8)
        self.y = np.array([bool(truth(tuple(row))) for row in self.X.tolist()], np.uint8)
        self.targets = self.y[: self.cases].astype(np.float32)
        self._count = vector_length(-(-len(self.y) // 64), np.int64)

    def resolve(self, functions: Sequence[str | Primitive]) -> tuple[Primitive, ...]:
        check_function_list(functions)
        for each in functions:
            if isinstance(each, str) and each not in GATES | CUSTOM:
                raise unknown("Boolean function", each, GATES)
        return tuple(map(get_primitive, functions))

    def operators(self) -> tuple[Operator, Operator]:
        # The last two rows are the truth and a mask of the real cases.
        bits = np.vstack([self.X.T, self.y, np.ones_like(self.y)])
        rows = np.packbits(bits, axis=1, bitorder="little")
        words = aligned((len(bits), vector_stride(self._count, np.int64)), np.int64)
        words.fill(0)
        words.view(np.uint8)[:, : rows.shape[1]] = rows
        return _score_bits(words=words, used=-(-len(self.y) // 64)), _bit_outputs(words=words)

    def workspace(self, primitives: Sequence[Primitive], longest: int, memory: int) -> Workspace:
        return vector_workspace(
            list(map(packed, primitives)), np.int64, self._count, longest, memory
        )


@inlined
def _outputs(machine: Any, words: np.ndarray, program: np.ndarray) -> Any:
    machine.columns = start_of(words)
    return pointer(execute(machine, program), np.int64)


@inner
def _unpack(row: np.ndarray, words: Any) -> None:
    for first in range(0, len(row), 64):
        word, part = words[first >> 6], row[first : first + 64]
        for bit in range(len(part)):
            part[bit] = np.int32(word >> bit & 1)


@BEHAVE.define
def _bit_outputs(workspace: Any, program: Any, outputs: Any, words: Any = _NO_WORDS) -> None:
    _unpack(outputs, _outputs(workspace.machine, words, program))


@SCORE.define
def _score_bits(
    workspace: Any, population: Any, slots: Any, words: Any = _NO_WORDS, used: int = 0
) -> None:
    truth, real, wrong = words[-2], words[-1], pointer(start_of(workspace.scratch), np.int64)
    for slot in slots:
        outputs = _outputs(workspace.machine, words, program_of(population, slot))
        misses = signature = 0
        for word in range(used):
            wrong[word] = (outputs[word] ^ truth[word]) & real[word]
            misses += count_ones(wrong[word])
            signature = extend_hash(signature, wrong[word])
        set_scores(population, slot, float(misses), float(misses), float(population.sizes[slot]))
        population.signatures[slot] = signature
        _unpack(population.semantics[slot], outputs)
        _unpack(population.errors[slot], wrong)


def even_parity(inputs: int) -> BooleanProblem:
    return BooleanProblem(inputs, lambda bits: sum(bits) % 2 == 0, name=f"even-{inputs}")


def multiplexer(address_bits: int) -> BooleanProblem:
    inputs = address_bits + 2**address_bits

    def addressed(bits: tuple[int, ...]) -> int:
        return bits[address_bits + sum(bits[place] << place for place in range(address_bits))]

    gates = "and", "or", "not", "if"
    return BooleanProblem(inputs, addressed, name=f"mux-{inputs}", functions=gates)
