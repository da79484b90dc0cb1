"""Success of the method for each 2013 problem family, at 25,000 evaluations."""

import numpy as np
from common import show

import semgp

FAMILIES = {
    "semantic-ant": ["ant"],
    "semantic-boolean": ["even-3", "even-4", "even-5"],
    "semantic-real": [f"nguyen-{number}" for number in range(1, 12)],
}


def main(runs=100):
    rates = {
        problem: 100 * np.mean([semgp.run(method, problem, seed).solved for seed in range(runs)])
        for method, problems in FAMILIES.items()
        for problem in problems
    }
    show("Success, %", [rates])
    for reading, left_out in (("in order", "nguyen-11"), ("as printed", "nguyen-3")):
        mean = np.mean([rate for problem, rate in rates.items() if problem != left_out])
        print(f"Mean over the paper's 14 problems, rows read {reading}: {mean:.1f}%")
