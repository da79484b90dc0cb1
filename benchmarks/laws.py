"""Exact recovery: how many known laws `auto` gets back from 1,000 random rows."""

import csv
import time

import numpy as np
import pandas as pd
import sympy
from scipy.optimize import least_squares

import semgp

# Laws from other fields, with constants and ranges of their own: name, formula, ranges.
OTHER_FIELDS = [
    ("michaelis-menten", "7.3*s/(0.42+s)", "s:0.01:5"),
    ("competitive inhibition", "v*s/(k*(1+i/ki)+s)", "v:1:9 s:0.1:8 k:0.2:3 i:0:5 ki:0.5:2"),
    ("substrate inhibition", "3.1*s/(0.8+s+s**2/12.5)", "s:0.05:40"),
    ("hill", "s**2.7/(15.2+s**2.7)", "s:0.2:9"),
    ("arrhenius", "4.1e7*exp(-6200/T)", "T:280:420"),
    ("rate law", "0.37*a**2*b**0.5*exp(-1800/T)", "a:0.1:2 b:0.1:2 T:290:500"),
    ("langmuir, two gases", "ka*a/(1+ka*a+kb*b)", "ka:0.5:3 a:0.1:4 kb:0.5:3 b:0.1:4"),
    ("van der waals", "8.314*T/(V-0.043)-364/V**2", "T:300:600 V:0.2:3"),
    ("nernst", "E-0.0000862*T/n*log(Q)", "E:0.1:1.2 T:270:370 n:1:4 Q:0.01:100"),
    ("parallel resistors", "1/(1/a+1/b+1/c)", "a:10:500 b:10:500 c:10:500"),
    ("rc charging", "V*(1-exp(-t/(R*C)))", "V:1:12 t:0.1:5 R:1:4 C:0.5:2"),
    ("rlc impedance", "sqrt(R**2+(w*L-1/(w*C))**2)", "R:1:5 w:0.5:4 L:0.5:3 C:0.2:2"),
    ("low-pass gain", "1/sqrt(1+(2*pi*f*R*C)**2)", "f:0.05:2 R:0.5:3 C:0.1:1"),
    ("diode", "2.5e-9*(exp(V/0.052)-1)", "V:0.01:0.3"),
    ("logistic growth", "K/(1+24*exp(-r*t))", "K:50:200 r:0.2:1 t:0:10"),
    ("gompertz", "80*exp(-4.2*exp(-0.31*t))", "t:0:20"),
    ("von bertalanffy", "L*(1-exp(-k*t))**3", "L:20:90 k:0.1:0.6 t:0.5:12"),
    ("allometry", "70.4*m**0.75", "m:0.02:4000"),
    ("cobb-douglas", "1.01*L**0.73*K**0.27", "L:50:400 K:50:400"),
    ("half-life", "N*exp(-0.6931471805599453*t/h)", "N:100:900 t:0:12 h:2:9"),
    ("two decays", "5.2*exp(-1.7*t)+1.9*exp(-0.21*t)", "t:0:12"),
    ("newton cooling", "a+(b-a)*exp(-0.13*t)", "a:5:25 b:60:95 t:0:30"),
    ("damped wave", "2.4*exp(-0.3*t)*cos(2.2*t)", "t:0:8"),
    ("lennard-jones", "4*e*((s/r)**12-(s/r)**6)", "e:0.5:2 s:0.9:1.1 r:1:2.5"),
    ("monod-decay", "m*s/(k+s)-d", "m:0.5:2 s:0.1:10 k:0.5:3 d:0.01:0.2"),
    ("ping-pong", "v*a*b/(ka*b+kb*a+a*b)", "v:1:5 a:0.2:5 b:0.2:5 ka:0.5:2 kb:0.5:2"),
    ("second order", "a/(1+k*a*t)", "a:0.5:3 k:0.1:1 t:0:10"),
    ("consecutive", "a*k1/(k2-k1)*(exp(-k1*t)-exp(-k2*t))", "a:1:3 k1:0.1:0.5 k2:1:2 t:0:8"),
    ("divider", "v*r2/(r1+r2)", "v:1:24 r1:100:10000 r2:100:10000"),
    ("rl current", "v/r*(1-exp(-r*t/l))", "v:1:12 r:1:10 t:0:1 l:0.5:3"),
    ("resonance", "1/(2*pi*sqrt(l*c))", "l:0.001:0.1 c:0.0000001:0.00001"),
    ("power load", "v**2*rl/(rs+rl)**2", "v:1:12 rl:1:20 rs:1:20"),
    ("logistic", "k*p*exp(r*t)/(k+p*(exp(r*t)-1))", "k:50:100 p:1:10 r:0.2:0.8 t:0:10"),
    ("ricker", "n*exp(r*(1-n/k))", "n:1:100 r:0.5:2 k:40:100"),
    ("compound", "p*(1+r)**t", "p:100:1000 r:0.01:0.1 t:1:20"),
    ("antoine", "exp(16.3-3800/(t-46))", "t:280:400"),
    ("henderson", "p+log(a/h)/log(10)", "p:3:9 a:0.01:1 h:0.01:1"),
    ("bet", "c*x/((1-x)*(1+(c-1)*x))", "c:5:100 x:0.05:0.6"),
    ("drag", "sqrt(2*m*9.81/(rho*a*c))", "m:1:100 rho:1:1.3 a:0.1:2 c:0.3:1.2"),
    ("weibull", "1-exp(-(t/l)**k)", "t:0.1:5 l:1:3 k:0.8:3"),
    ("morse", "d*(1-exp(-a*(r-1.2)))**2", "d:1:5 a:0.8:2 r:0.8:4"),
    ("projectile", "x*tan(th)-9.81*x**2/(2*v**2*cos(th)**2)", "x:1:20 th:0.2:1.1 v:10:30"),
    ("lmtd", "(a-b)/log(a/b)", "a:30:80 b:5:25"),
    ("gauss", "3.2*exp(-(x-1.7)**2/0.9)+0.4", "x:-2:5"),
    ("eyring", "2.08e10*t*exp(-h/(8.314*t))", "t:280:400 h:50000:60000"),
    ("sir", "b*s*i/n-g*i", "b:0.1:1 s:100:900 i:1:100 n:1000:2000 g:0.05:0.3"),
    ("db", "20*log(a/b)/log(10)", "a:0.1:10 b:0.1:10"),
    ("mm offset", "2.5+7*s/(3+s)", "s:0:20"),
]


def sample(formula, ranges, rows, rng, widen=0.0):
    spans = {name: (float(a), float(b)) for name, a, b in (r.split(":") for r in ranges.split())}
    symbols = {name: sympy.Symbol(name) for name in spans}
    aliases = {"ln": sympy.log, "arcsin": sympy.asin, "arccos": sympy.acos}
    law = sympy.lambdify(list(symbols.values()), sympy.sympify(formula, aliases | symbols))
    X = pd.DataFrame({k: rng.uniform(a, b + widen * (b - a), rows) for k, (a, b) in spans.items()})
    with np.errstate(all="ignore"):
        return X, law(*X.to_numpy().T)


def is_recovered(found, formula, ranges, rng, refit):
    """Equal up to scale and offset to nine digits, on fresh rows that reach past the ranges.

    No approximation passes this, nor a constant that was left near a clean value. With `refit`,
    for laws whose own constants noise must blur, the form need only be able to match that well.
    """
    X, y = sample(formula, ranges, 400, rng, widen=0.1)
    X, y = X[np.isfinite(y)], y[np.isfinite(y)]
    places = [at for at, node in enumerate(found.expression) if isinstance(node, float)]

    def outputs(constants):
        nodes = list(found.expression)
        for place, value in zip(places, constants, strict=True):
            nodes[place] = float(value)
        return np.nan_to_num(semgp.Formula(tuple(nodes)).evaluate(X), posinf=0, neginf=0)

    constants = np.array([found.expression[at] for at in places])
    if refit and places:

        def errors(shares):  # the slight pull holds constants that the fit leaves undetermined
            return np.r_[(outputs(shares * constants) - y) / y.std(), 1e-7 * (shares - 1)]

        tight = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "max_nfev": 100, "jac": "3-point"}
        shares = least_squares(errors, np.ones(len(places)), **tight).x
        # A spare term would pass by being refitted to nothing.
        constants = shares * constants if (np.abs(shares - 1) < 0.5).all() else constants
    values = outputs(constants)
    design = np.c_[(values - values.mean()) / (values.std() or 1), np.ones(len(y))]
    return bool((y - design @ np.linalg.lstsq(design, y)[0]).std() < 1e-9 * y.std())


def recover(laws, noise, seconds, seed=0, refit=False, verbose=False, **settings):
    """One row per law. Noise is a share of the target's root mean square, as in SRBench."""
    rows = []
    for place, (name, formula, ranges) in enumerate(laws):
        rng = np.random.default_rng([seed, place])
        X, y = sample(formula, ranges, 1000, rng)
        y = y + noise * np.sqrt(np.mean(y**2)) * rng.normal(size=len(y))
        started = time.perf_counter()
        model = semgp.SymbolicRegressor(max_time=seconds, random_state=seed, **settings).fit(X, y)
        spent = time.perf_counter() - started
        recovered = is_recovered(model.formula_, formula, ranges, rng, refit and noise > 0)
        rows.append({"law": name, "recovered": recovered, "seconds": spent})
        if verbose:
            shown = "" if recovered else f"{formula}   <>   {model.formula_.format(4)[:220]}"
            print(f"{name:24} {recovered!s:5} {spent:4.1f} {shown}", flush=True)
    return pd.DataFrame(rows)


def feynman(data, part="all"):
    """The search was developed on the even rows, and the odd ones confirm it."""
    with (data / "feynman_equations.csv").open() as file:
        laws = list(csv.reader(file))[1:]
    return {"all": laws, "develop": laws[::2], "confirm": laws[1::2]}[part]


def main(data, seconds=5.0, noises=(0.0, 0.01)):
    for noise in noises:
        for part in ("develop", "confirm", "other"):
            laws = OTHER_FIELDS if part == "other" else feynman(data, part)
            table = recover(laws, noise, seconds, refit=part == "other", verbose=True)
            print(
                f"{part}, noise {noise}: {table.recovered.sum()} of {len(table)} recovered, "
                f"median {table.seconds.median():.2f} s",
                flush=True,
            )
