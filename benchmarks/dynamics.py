"""Differential equations from one noisy trajectory, beside PySINDy."""

import json
import tempfile
import time
import warnings

import numpy as np
import pandas as pd
from common import best_time, show
from interfaces import in_new_python
from joblib import Parallel, delayed
from scipy.integrate import solve_ivp

import semgp

TIMES, GOOD, MOST_CALLS = 512, 0.9, 60_000
_AS_OURS = {"method": "LSODA", "rtol": 1e-9, "atol": 1e-12}
THRESHOLDS = 0.003, 0.01, 0.03, 0.1, 0.3, 1.0
# Textbook systems that nothing was tuned on: rates, two starts, and the last time.
OTHERS = {
    "Monod growth": (["0.9*x0*x1/(1.5+x1)", "-1.8*x0*x1/(1.5+x1)"], [0.1, 6], [0.4, 3], 8),
    "chemostat": (
        ["x0*x1/(0.6+x1) - 0.4*x0", "0.4*(3-x1) - 2*x0*x1/(0.6+x1)"],
        [0.1, 2],
        [1.5, 0.3],
        15,
    ),
    "draining tank": (["0.5 - 0.8*sqrt(x0)"], [6], [2], 10),
    "radiative cooling": (["0.2 - 0.1*x0**4"], [2.5], [0.4], 6),
    "von Bertalanffy": (["1.2*x0**(2/3) - 0.5*x0"], [0.2], [20], 20),
    "elimination": (["-2.5*x0/(3+x0)"], [15], [6], 12),
    "two compartments": (["-1.1*x0", "1.1*x0 - 0.3*x1"], [8, 0.5], [3, 4], 10),
    "FitzHugh-Nagumo": (
        ["3*(x0 - x0**3/3 + x1)", "-(x0 - 0.2 + 0.2*x1)/3"],
        [-1, 1],
        [2, -0.5],
        20,
    ),
    "Rayleigh": (["x1", "0.8*x1 - 0.5*x1**3 - 1.5*x0"], [0.2, 0], [2.5, 1], 20),
    "air drag": (["x1", "-3*x0 - 0.4*x1*abs(x1)"], [2, 0], [0.5, -2], 12),
    "Hopf": (
        ["0.4*x0 - 2*x1 - x0*(x0**2+x1**2)", "2*x0 + 0.4*x1 - x1*(x0**2+x1**2)"],
        [1.6, 0],
        [0.1, 0.2],
        10,
    ),
    "toggle switch": (["3/(1+x1**2) - x0", "3/(1+x0**2) - x1"], [3, 2.5], [0.2, 1], 12),
    "Rosenzweig": (
        ["x0 - 0.25*x0**2 - x0*x1/(1+x0)", "0.8*x0*x1/(1+x0) - 0.4*x1"],
        [3, 0.5],
        [1, 2],
        40,
    ),
    "Toda": (["x1", "1 - exp(x0)"], [1.5, 0], [-1, 0.5], 15),
    "SIRS": (
        ["0.1*x2 - 1.2*x0*x1", "1.2*x0*x1 - 0.4*x1", "0.4*x1 - 0.1*x2"],
        [0.95, 0.04, 0.01],
        [0.5, 0.3, 0.2],
        40,
    ),
    "rigid body": (["x1*x2", "-2*x0*x2", "0.7*x0*x1"], [0.3, 1.4, 0.5], [1, 0.4, -0.8], 15),
    "food chain": (
        ["x0*(1 - x1)", "x1*(x0 - 0.6 - 0.8*x2)", "x2*(0.5*x1 - 0.55)"],
        [1.5, 0.7, 0.9],
        [0.6, 1.2, 0.4],
        20,
    ),
    "coupled springs": (
        ["x2", "x3", "0.8*x1 - 2.5*x0", "0.8*x0 - 1.6*x1"],
        [1, 0, 0, 0.4],
        [0, 1, 0.5, 0],
        15,
    ),
}


def systems(data):
    listed = json.loads((data / "equations" / "odebench.json").read_text())
    return {
        "ODEBench": [(x["equations"], *x["initial_conditions"], x["t_span"][1]) for x in listed],
        "others": list(OTHERS.values()),
    }


def rates_of(texts):
    code = compile(f"[{', '.join(texts)}]", "", "eval")
    return lambda states: eval(code, vars(np), {f"x{at}": each for at, each in enumerate(states)})


def integrate(rates, start, times):
    """None if it fails."""
    calls = iter(range(MOST_CALLS))

    def checked(_, states):
        found = np.ravel(rates(states))
        if next(calls, None) is None or not np.isfinite(found).all():
            raise FloatingPointError
        return found

    try:
        solved = solve_ivp(checked, times[[0, -1]], start, "LSODA", times, rtol=1e-7, atol=1e-9)
    except (FloatingPointError, ValueError):
        return None
    return solved.y.T if solved.success else None


def r2(found, path):
    spread = ((path - path.mean(axis=0)) ** 2).sum()
    return -np.inf if found is None else 1 - ((found - path) ** 2).sum() / spread


def ours(times, path, seed):
    table = pd.DataFrame(path).add_prefix("x")
    module = {}
    exec(semgp.DynamicsRegressor(random_state=seed).fit(table, times).export("python"), module)
    return lambda states: module["rates"](0, states)


def sindy(times, path, seed, is_weak=False):
    """A cubic library. Of several thresholds, it takes the best by a simulation of the data."""
    import pysindy

    cubic = pysindy.PolynomialLibrary(3)
    powers, fits = np.array(cubic.fit(path).powers_), []
    for threshold in THRESHOLDS:
        np.random.seed(seed)
        if is_weak:
            library = pysindy.WeakPDELibrary(
                pysindy.PolynomialLibrary(3), spatiotemporal_grid=times, K=200
            )
            model = pysindy.SINDy(pysindy.STLSQ(threshold), library)
        else:
            model = pysindy.SINDy(
                pysindy.STLSQ(threshold), cubic, pysindy.SmoothedFiniteDifference()
            )
        weights = model.fit(path, t=times).coefficients().copy()

        def rates(states, weights=weights):
            return weights @ np.prod(states**powers, axis=1)

        left = 1 - r2(integrate(rates, path[0], times), path)
        cost = np.log(left + 1e-6) + np.count_nonzero(weights) * np.log(path.size) / path.size
        fits.append((cost, -threshold, rates))
    return min(fits, key=lambda each: each[:2])[2]


def weak_sindy(times, path, seed):
    return sindy(times, path, seed, is_weak=True)


TOOLS = {"semgp": ours, "PySINDy": sindy, "PySINDy, weak form": weak_sindy}


def trial(tool, system, noise, seed):
    """Whether it follows the truth from the same start and from a new one, and its time a state."""
    warnings.simplefilter("ignore")
    texts, *starts, end = system
    truth, times = rates_of(texts), np.linspace(0, end, TIMES)
    paths = [integrate(truth, each, times) for each in starts]
    measured = paths[0] * (
        1 + noise * np.random.default_rng([seed, len(texts[0])]).normal(size=paths[0].shape)
    )
    started = time.perf_counter()
    rates = TOOLS[tool](times, measured, seed)
    seconds = (time.perf_counter() - started) / len(texts)
    same, new = (
        r2(integrate(rates, x, times), path) > GOOD for x, path in zip(starts, paths, strict=True)
    )
    return {"same start": same, "new start": new, "seconds a state": seconds}


def speed(rows, end):
    """On the food chain with 1% noise. PySINDy gets one threshold, and so does the least it can."""
    import pysindy

    (texts, start, *_), times = OTHERS["food chain"], np.linspace(0, end, rows)
    truth = rates_of(texts)
    path = solve_ivp(lambda _, x: truth(x), (0, end), start, "LSODA", times, rtol=1e-9).y.T
    table = pd.DataFrame(path * np.random.default_rng(0).normal(1, 0.01, path.shape)).add_prefix(
        "x"
    )
    model = semgp.DynamicsRegressor(random_state=0)
    peer = pysindy.SINDy(
        pysindy.STLSQ(0.1), pysindy.PolynomialLibrary(2), pysindy.SmoothedFiniteDifference()
    )
    with tempfile.TemporaryDirectory() as folder:
        table.assign(t=times).to_csv(f"{folder}/data.csv", index=False)
        given = f"--time t --states {','.join(table)} --overwrite --out".split()
        arguments = ["dynamics", f"{folder}/data.csv", *given, folder]
        jobs = {
            "fit": lambda: model.fit(table, times),
            "PySINDy's": lambda: peer.fit(table.to_numpy(), t=times),
            "command": in_new_python(f"import semgp.cli; semgp.cli.main({arguments})"),
            "simulate": lambda: model.simulate(start, times),
            "PySINDy's simulate": lambda: peer.simulate(start, times, integrator_kws=_AS_OURS),
        }
        return {"rows": rows} | {name: best_time(job, 1, 0.0) for name, job in jobs.items()}


def main(data, noises=(0.0, 0.03), seed=7, tools=TOOLS):
    trial("semgp", OTHERS["elimination"], 0.03, 0)  # compiles
    for name, listed in systems(data).items():
        rows = []
        for noise, tool in ((noise, tool) for noise in noises for tool in tools):
            runs = pd.DataFrame(Parallel(-1)(delayed(trial)(tool, x, noise, seed) for x in listed))
            rows.append(
                {
                    "noise": noise,
                    "tool": tool,
                    **runs.sum(),
                    "seconds a state": runs.iloc[:, -1].mean(),
                }
            )
        show(f"{name}: systems, of {len(listed)}, that are followed with R² above {GOOD}", rows)
    show("Seconds, for three states", [speed(100, 20), speed(100_000, 200)])
