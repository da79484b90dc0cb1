"""What each part of the default search is worth, on the development half of the data."""

import laws
import small_tables
from accuracy import class_tables, compare, ours, regression_tables
from common import show

import semgp
from semgp.auto.grammars import ADDITIVE

_NO_EDITS = {k: v for k, v in ADDITIVE["START"].items() if "EDIT" not in k}
ON_TABLES = {
    "everything": {},
    "no distillation": {"distillation": False},
    "1 candidate, not 60": {"candidates": 1},
    "no tuning of inner constants": {"tuning_steps": 0},
    "no edits of terms": {"grammar": {**ADDITIVE, "START": _NO_EDITS}},
    "no size classes": {"size_classes": False},
    "no ridge": {"ridge": 0.0},
    "no check against poles or thin terms": {"reach": 0.0},
}
ON_LAWS = {
    "everything": {},
    "no exact recovery": {"recovery": ()},
    "no logarithm": {"recovery": ("sums", "free sums")},
    "only the logarithm": {"recovery": ("factors", "free factors")},
    "no free exponents": {"recovery": ("factors", "sums")},
    "no rounding": {"rounding": False},
}
ON_CURVES = {
    "everything": {},
    "no enumeration": {"method": semgp.Auto(enumeration=False)},
    "no distillation": {"method": semgp.Auto(distillation=False)},
    "no rounding": {"method": semgp.Auto(rounding=False)},
    "constant noise only": {"loss": "squared"},
}


def on_tables(data, seconds=1.0, splits=range(10, 13)):
    rows = []
    for name, changes in ON_TABLES.items():
        settings, row = {"method": semgp.Auto(**changes), "max_time": seconds}, {"search": name}
        for title, kind, tables in (
            ("R²", semgp.SymbolicRegressor, regression_tables),
            ("AUC", semgp.SymbolicClassifier, class_tables),
        ):
            runs = compare(
                tables(data, "develop"), {"": ours(kind, **settings)}, splits, title == "AUC"
            )
            row |= {title: runs.score.mean(), f"{title} nodes": runs.nodes.mean()}
        rows.append(row)
    show("Ablation on tables", rows)


def on_laws(data, seconds=1.0):
    rows, equations = [], laws.feynman(data, "develop")
    for name, changes in ON_LAWS.items():
        found = {
            f"noise {noise}": laws.recover(equations, noise, seconds, method=semgp.Auto(**changes))
            for noise in (0, 0.01)
        }
        rows.append({"search": name} | {key: each.recovered.sum() for key, each in found.items()})
    show(f"Ablation on {len(equations)} laws", rows)


def on_curves(data, sizes=small_tables.SIZES, **budget):
    rows, curves = [], small_tables.lab_curves(data)[::2]
    for name, settings in ON_CURVES.items():
        runs = small_tables.fit_curves(curves, sizes, **settings, **budget)
        rows.append({"search": name, **runs[small_tables.MEASURES].mean()})
    show(f"Ablation on {len(curves) * len(sizes)} small tables", rows)


def main(data):
    on_tables(data)
    on_laws(data)
    on_curves(data)
