"""Known systems, and checks of the equations that are found for them."""

import numpy as np
import pandas as pd
import sympy
from scipy.integrate import solve_ivp

PREY = {"x": "1.1*x - 0.4*x*y", "y": "0.1*x*y - 0.4*y"}
LORENZ = {"x": "10*y - 10*x", "y": "28*x - y - x*z", "z": "x*y - 8*z/3"}


def trajectory(rates, start, t, noise=0.0, seed=0, **inputs):
    """With noise in proportion to each state's spread. Each input is a function of the time."""
    code = compile(f"[{', '.join(rates.values())}]", "", "eval")

    def slopes(time, states):
        given = {name: each(time) for name, each in inputs.items()}
        return eval(code, vars(np), dict(zip(rates, states, strict=True)) | given)

    step = (t[-1] - t[0]) / 2000 if inputs else np.inf
    path = solve_ivp(
        slopes, t[[0, -1]], start, "LSODA", t, rtol=1e-10, atol=1e-12, max_step=step
    ).y.T
    errors = noise * path.std(axis=0) * np.random.default_rng(seed).normal(size=path.shape)
    return pd.DataFrame(path + errors, columns=list(rates))


def assert_recovered(model, rates, tolerance):
    """It has exactly their terms, and their weights to that share."""
    for state, text in rates.items():
        symbols = {name: sympy.Symbol(name) for name in model.model_.columns}
        found, true = (
            sympy.expand(each).as_coefficients_dict()
            for each in (model.equations_[state].to_sympy(), sympy.sympify(text, symbols))
        )
        assert set(found) == set(true), model.export("text")
        for term, weight in true.items():
            assert abs(found[term] / weight - 1) < tolerance, model.export("text")
