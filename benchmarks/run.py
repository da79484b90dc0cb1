"""Run the benchmarks: all of them, or those named. `docs/benchmarks.md` has the results."""

import argparse
import os
from pathlib import Path

# Before NumPy loads, so that the peers too are held to one thread.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

SELF_CONTAINED = (
    "evaluation",
    "whole_fits",
    "scaling",
    "interfaces",
    "features",
    "recipes",
    "findings",
    "likelihoods",
)
# Each is a function of that name in its module.
PARTS = dict.fromkeys(("regression", "rare_classes", "calibration", "long_tables"), "accuracy")
PARTS |= dict.fromkeys(("curves", "nist", "real"), "small_tables")
PARTS |= dict.fromkeys(("equations", "grafting", "signals"), "suites")
ON_DATA = *PARTS, "laws", "ablation", "pysr_peer", "geometric", "templates", "intervals", "dynamics"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(SELF_CONTAINED + ON_DATA))
    parser.add_argument("--data", type=Path, help="the folder needed by " + ", ".join(ON_DATA))
    given = parser.parse_args()
    for name in given.names or SELF_CONTAINED + ON_DATA * bool(given.data):
        if name in SELF_CONTAINED:
            __import__(name).main()
        elif name not in ON_DATA or given.data is None:
            parser.error(f"{name} is no benchmark, or needs --data")
        elif name in PARTS:
            getattr(__import__(PARTS[name]), name)(given.data)
        else:
            __import__(name).main(given.data)


if __name__ == "__main__":
    main()
