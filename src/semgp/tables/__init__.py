"""Files to DataFrames: CSV and its kin, workbooks, Parquet and ARFF."""

from semgp.tables.reading import read_table

__all__ = ["read_table"]
