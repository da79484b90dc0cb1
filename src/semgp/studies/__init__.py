"""Many seeded runs, their statistics, and the two papers' experiments."""

from semgp.studies.results import Results, load_results
from semgp.studies.running import run_study
from semgp.studies.study import Study

__all__ = ["Results", "Study", "load_results", "run_study"]
