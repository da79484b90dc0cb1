"""Held-out accuracy of `auto` on real tables, beside Operon and scikit-learn's models."""

import warnings

import numpy as np
import pandas as pd
import sympy
from common import show, sympy_nodes
from scipy.special import logit
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import semgp
from semgp.problems.imbalanced import TASKS, load_task


def _part(tables, part):
    """The search was developed on every other table; the rest confirm it."""
    names = list(tables)
    kept = {"all": names, "develop": names[::2], "confirm": names[1::2]}[part]
    return {name: tables[name] for name in kept}


def regression_tables(data, part="all"):
    frames = {path.stem: pd.read_csv(path) for path in sorted(data.glob("regression/*.csv"))}
    return _part({name: (f.iloc[:, :-1], f.iloc[:, -1]) for name, f in frames.items()}, part)


def class_tables(data, part="all"):
    tables = {}
    for name in TASKS:
        columns, X, y = load_task(name)
        tables[name] = pd.DataFrame(X, columns=columns), pd.Series(y)
    for path in sorted(data.glob("imbalanced/*.csv")):
        frame = pd.read_csv(path)
        labels = frame.iloc[:, -1]
        tables[path.stem] = frame.iloc[:, :-1], labels == labels.value_counts().idxmin()
    return _part(tables, part)


def ours(kind, **settings):
    def fit(X, y, X_test, seed):
        model = kind(random_state=seed, **settings).fit(X, y)
        # A test of a category or a gap is one column to the peers, so it is one node here.
        plain = {each: f"v{place}" for place, each in enumerate(model.formula_.features)}
        nodes = tuple(
            type(node)(plain[node]) if node in plain else node for node in model.formula_.expression
        )
        size = sympy_nodes(semgp.Formula(nodes).to_sympy())
        return model.formula_.evaluate(X_test), size

    return fit


def peer(make):
    def fit(X, y, X_test, seed):
        both = pd.get_dummies(pd.concat([X, X_test]), dtype=float)
        gaps = both.loc[:, both.isna().any()].isna().add_suffix(" missing")
        both = both.fillna(both[: len(X)].median()).join(gaps).fillna(0).to_numpy(float)
        model = make(seed).fit(both[: len(X)], y)
        if hasattr(model, "predict_proba"):
            return model.predict_proba(both[len(X) :])[:, 1], np.nan
        return model.predict(both[len(X) :]), np.nan

    return fit


def operon(X, y, X_test, seed):
    """Ten seconds of NSGA-II on error and length, with constants fitted, on standardised data."""
    from pyoperon.sklearn import SymbolicRegressor

    scaler, centre, spread = StandardScaler().fit(X.to_numpy(float)), y.mean(), y.std()
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,square,sqrt,exp,log,tanh,sin,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=5,
        generations=10**6,
        max_evaluations=10**9,
        max_time=10,
        uncertainty=[0.1],
        random_state=seed,
    )

    def prepared(table):
        return np.asfortranarray(scaler.transform(table.to_numpy(float)), np.float32)

    model.fit(prepared(X), np.array((y - centre) / spread, np.float32))
    size = sympy_nodes(sympy.sympify(model.get_model_string(model.model_, 6).replace("^", "**")))
    outputs = model.predict(prepared(X_test))
    return outputs.ravel().astype(float) * spread + centre, size


def compare(tables, models, splits, classifying):
    rows = []
    for name, (X, y) in tables.items():
        for seed in splits:
            share, strata = (0.5, y) if classifying else (0.25, None)
            parts = train_test_split(X, y, test_size=share, stratify=strata, random_state=seed)
            for label, fit in models.items():
                with warnings.catch_warnings(action="ignore"):
                    outputs, size = fit(parts[0], parts[2], parts[1], seed)
                # A row on which a formula is undefined counts as the training mean.
                outputs = np.where(np.isfinite(outputs), outputs, parts[2].mean())
                score = (roc_auc_score if classifying else r2_score)(parts[3], outputs)
                row = {"table": name, "seed": seed, "model": label}
                rows.append(row | {"score": score, "nodes": size})
    return pd.DataFrame(rows)


def summarise(title, runs):
    table = runs.pivot_table("score", "table", "model", sort=False)
    overall = runs.groupby("model", sort=False)
    table.loc["mean"], table.loc["median"] = table.mean(), overall.score.median()
    table.loc["mean nodes"] = overall.nodes.mean()
    show(title, table, digits=4)


def regression(data, part="all", splits=range(3)):
    models = {
        "semgp 1 s": ours(semgp.SymbolicRegressor, max_time=1),
        "semgp 10 s": ours(semgp.SymbolicRegressor, max_time=10),
        "Operon 10 s": operon,
        "boosting": peer(lambda seed: GradientBoostingRegressor(random_state=seed)),
        "linear": peer(lambda seed: LinearRegression()),
    }
    runs = compare(regression_tables(data, part), models, splits, classifying=False)
    summarise("Test R², 75/25 splits", runs)
    wide = runs.pivot_table("score", ["table", "seed"], "model")
    print("Worst split, minus linear:", wide.sub(wide.linear, axis=0).min().round(3).to_dict())


def long_tables(data, seconds=30, splits=(2,)):
    """Those of over 5,000 rows. The search was developed on other splits of them."""
    frames = {x.name.split(".")[0]: pd.read_csv(x) for x in sorted(data.glob("pmlb/*.csv.gz"))}
    tables = {name: (f.iloc[:, :-1], f.iloc[:, -1]) for name, f in frames.items()}
    tables = {k: v for k, v in (tables | regression_tables(data)).items() if len(v[1]) > 5000}
    models = {
        "semgp": ours(semgp.SymbolicRegressor, max_time=seconds),
        "semgp, 400 nodes": ours(semgp.SymbolicRegressor, max_time=seconds, max_size=400),
        "boosting": peer(lambda seed: HistGradientBoostingRegressor(random_state=seed)),
    }
    summarise(f"Test R² in {seconds} s", compare(tables, models, splits, classifying=False))


CLASS_PEERS = {
    "logistic": peer(lambda seed: make_pipeline(StandardScaler(), LogisticRegression())),
    "boosting": peer(lambda seed: GradientBoostingClassifier(random_state=seed)),
    "forest": peer(lambda seed: RandomForestClassifier(random_state=seed)),
}


def rare_classes(data, part="all", splits=range(3)):
    models = {"semgp 3 s": ours(semgp.SymbolicClassifier, max_time=3), **CLASS_PEERS}
    runs = compare(class_tables(data, part), models, splits, classifying=True)
    summarise("Test AUC, the paper's six", runs[runs.table.isin(TASKS)])
    summarise("Test AUC, the others", runs[~runs.table.isin(TASKS)])
    print("Largest formula:", runs.nodes.max())


def calibration_slope(y, probabilities):
    """Of the outcome on the log-odds: 1 is calibrated, and less is overconfident."""
    log_odds = logit(np.clip(probabilities, 1e-6, 1 - 1e-6))
    return LogisticRegression(C=1e9, max_iter=1000).fit(log_odds[:, None], y).coef_.item()


def calibration(data, part="all", rows=400, least_rare=20, seconds=3):
    """Five folds of a few hundred rows of each table that then has enough of the rare class."""

    def probabilities(X, y, X_test, seed):
        model = semgp.SymbolicClassifier(max_time=seconds, random_state=seed).fit(X, y)
        return np.nan_to_num(model.predict_proba(X_test)[:, 1], nan=y.mean()), np.nan

    models = {f"semgp {seconds} s": probabilities, "logistic": CLASS_PEERS["logistic"]}
    slopes = {}
    for name, (X, y) in class_tables(data, part).items():
        if len(y) > rows + 1:
            X, _, y, _ = train_test_split(X, y, train_size=rows, stratify=y, random_state=0)
        if y.sum() < least_rare:
            continue
        said = {label: np.empty(len(y)) for label in models}
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            for label, fit in models.items():
                with warnings.catch_warnings(action="ignore"):
                    said[label][test] = fit(X.iloc[train], y.iloc[train], X.iloc[test], 0)[0]
        slopes[name] = {label: calibration_slope(y, each) for label, each in said.items()}
    table = pd.DataFrame(slopes).T.rename_axis("table")
    table.loc["mean"], table.loc["median"] = table.mean(), table.median()
    show(f"Out-of-fold calibration slope, on about {rows} rows at most", table)
