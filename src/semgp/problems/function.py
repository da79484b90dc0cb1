"""Problems scored by a plain Python function, which the kernels call back."""

import ctypes
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from semgp.checks import check_types, check_whole_number
from semgp.errors import OperatorError, SemgpError
from semgp.evaluation.machine import Machine
from semgp.evaluation.population import (
    BEHAVE,
    MAX_OBJECTIVES,
    SCORE,
    Workspace,
    program_of,
    record_outputs,
    set_objectives,
    store_row,
)
from semgp.expressions.nodes import decode, hash_program
from semgp.expressions.primitives import Primitive, get_primitives
from semgp.formula import Formula
from semgp.jit.compile import inner
from semgp.jit.memory import start_of
from semgp.jit.plugins import Operator, call_python
from semgp.jit.structs import Doubles, Struct, viewer
from semgp.problems.base import Problem, language_of

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
_KEYS = "loss", "objectives", "outputs", "errors"


class _Answer(Struct):
    """Where the callback leaves what the function said."""

    callback: int
    loss: float
    objectives: Doubles
    outputs: Doubles
    errors: Doubles


_open_answer = viewer(_Answer)


class FunctionProblem(Problem):
    """`score(formula)` returns the loss, or a sequence of `objectives` numbers, the loss first.

    It may instead return a dict of "loss", "objectives", and of "outputs" and "errors" with `cases`
    numbers each. `functions` lists primitives, or maps names of one's own to their arities.
    """

    def __init__(
        self,
        score: Callable[[Formula], Any],
        *,
        terminals: Sequence[str],
        functions: Sequence[str | Primitive] | Mapping[str, int] = ("add", "sub", "mul", "div"),
        objectives: int = 1,
        cases: int = 0,
        solved_below: float | None = None,
        name: str = "function",
    ) -> None:
        check_types({"score": score is None or score}, {"a function": ["score"]})
        check_whole_number("objectives", objectives, 1, MAX_OBJECTIVES)
        check_whole_number("cases", cases, 0, 10**7)
        self.name, self.function, self.solved_below = name, score, solved_below
        self.features, self.functions = language_of(name, terminals, functions)
        self.discrete, self.trades_size = isinstance(functions, Mapping), objectives == 1
        self.objectives, self.cases, self.error_cases = max(2, objectives), cases, cases

    def resolve(self, functions: Sequence[str | Primitive]) -> tuple[Primitive, ...]:
        if self.discrete:
            raise SemgpError(f"problem {self.name!r} has fixed functions")
        return get_primitives(functions)

    def operators(self) -> tuple[Operator, Operator]:
        return _score_by_calling, _outputs_by_calling

    def workspace(self, primitives: Sequence[Primitive], longest: int, memory: int) -> Workspace:
        outputs, errors = np.zeros((2, self.cases))
        answer = _Answer(objectives=np.zeros(self.objectives), outputs=outputs, errors=errors)

        def call(address: int, size: int) -> int:
            program = np.frombuffer(ctypes.string_at(address, 8 * size), np.int64)
            try:
                self._keep(
                    self.function(Formula(decode(program, self.features, primitives))), size, answer
                )
            except BaseException as error:  # it cannot pass through compiled code
                self._error = error
                return 1
            return 0

        vars(answer)["keeps_alive"] = callback = _CALLBACK(call)
        answer.callback = ctypes.cast(callback, ctypes.c_void_p).value or 0
        return Workspace(machine=Machine(), extra=answer)

    def _keep(self, result: Any, size: int, answer: _Answer) -> None:
        if not isinstance(result, Mapping):
            result = {"objectives" if np.ndim(result) else "loss": result}
        for key in result.keys() - set(_KEYS):
            raise ValueError(f"it returned the key {key!r}, which is not among {_KEYS}")
        answer.loss = float(result["loss"] if "loss" in result else result["objectives"][0])
        given: dict[str, Any] = {"objectives": (answer.loss, size)} if self.trades_size else {}
        for key in _KEYS[1:]:
            values: Any = (given | dict(result)).get(key)
            wanted = getattr(answer, key)
            if key in result and key == "objectives" and self.trades_size:
                raise ValueError("it returned several objectives; say how many with objectives=")
            if np.shape(values) != wanted.shape and (len(wanted) or values is not None):
                if values is not None or key != "errors":
                    raise ValueError(f"it must return {len(wanted)} {key}, not {values!r:.60}")
            wanted[:] = np.nan if values is None else values

    @contextmanager
    def passing_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            if (error := vars(self).pop("_error", None)) is None:
                raise
            if not isinstance(error, Exception):
                raise error from None
            cause = f"{type(error).__name__}: {error}"
            raise OperatorError(f"the score of problem {self.name!r} failed: {cause}") from error


@inner
def _ask(workspace: Any, program: np.ndarray) -> Any:
    answer = _open_answer(workspace.extra)
    if call_python(answer.callback, start_of(program), len(program)):
        raise RuntimeError("the function failed")
    return answer


@BEHAVE.define
def _outputs_by_calling(workspace: Any, program: Any, outputs: Any) -> None:
    store_row(outputs, _ask(workspace, program).outputs)


@SCORE.define
def _score_by_calling(workspace: Any, population: Any, slots: Any) -> None:
    for slot in slots:
        answer = _ask(workspace, program_of(population, slot))
        set_objectives(population, slot, answer.loss, answer.objectives)
        record_outputs(population, slot, answer.outputs, len(answer.outputs))
        store_row(population.errors[slot], answer.errors)
        if len(answer.outputs) == 0:  # without semantics, only equal programs are duplicates
            population.signatures[slot] = hash_program(program_of(population, slot))
