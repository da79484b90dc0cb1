"""SplitMix64 streams, kept in the `stream` field of a struct.

Each piece of work seeds its own stream from where it stands in the run, so the thread that
happens to do it cannot change the result.
"""

import math
from typing import Any

import numpy as np

from semgp.jit.compile import inlined, inner

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inlined
def scramble(word: Any) -> Any:
    bits = np.uint64(word)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))


@inlined
def seed_stream(run: Any, seed: int, generation: int, slot: int) -> None:
    run.stream = scramble(scramble(scramble(seed) + generation) + slot)


@inlined
def _next(run: Any) -> Any:
    run.stream = np.int64(np.uint64(run.stream) + _GOLDEN)
    return np.uint64(scramble(run.stream))


@inlined
def random_index(run: Any, count: int) -> Any:
    """Uniform on 0 to `count` - 1, for counts below 2**32."""
    return np.int64(((_next(run) >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@inlined
def random_unit(run: Any) -> Any:
    """Uniform on [0, 1)."""
    return np.int64(_next(run) >> np.uint64(11)) * 2.0**-53


@inner
def random_normal(run: Any) -> float:
    radius = math.sqrt(-2.0 * math.log(1.0 - random_unit(run)))
    return radius * math.cos(2.0 * math.pi * random_unit(run))
