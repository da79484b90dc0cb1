"""Timing and size counts shared by the benchmarks."""

import time

import numpy as np
import pandas as pd
import sympy


def best_time(work, repeats=5, at_least=0.0):
    """The fastest of several calls, after one to warm up; the fastest is the least noisy."""
    work()
    times = []
    while len(times) < repeats or sum(times) < at_least:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def sympy_nodes(expression):
    return sum(1 for _ in sympy.preorder_traversal(expression))


def show(title, rows, digits=3):
    table = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows)
    named = any(table.index.names)
    text = table.to_string(index=named, float_format=lambda value: f"{value:.{digits}g}")
    print(f"\n{title}\n{text}", flush=True)


def synthetic(rows, columns, seed=0, dtype=np.float64):
    """Friedman's first function, with noise; columns past the fifth are irrelevant."""
    rng = np.random.default_rng(seed)
    X = rng.random((rows, columns), dtype)
    a, b, c, d, e = (X[:, place % columns] for place in range(5))
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return X, y + rng.normal(size=rows)
