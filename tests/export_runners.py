"""Run exported code in the real thing. Each runner gives one list of results per export."""

import datetime
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest

from semgp.export.spreadsheet import column_letters

_SQL_TYPES = {
    float: "DOUBLE PRECISION",
    int: "INTEGER",
    bool: "BOOLEAN",
    str: "TEXT",
    datetime.date: "DATE",
    datetime.datetime: "TIMESTAMP",
}


def need(program, *folders):
    found = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    return found or pytest.skip(f"{program} is not installed")


def rows_of(table):
    return list(zip(*table.values(), strict=True))


def run_python(sources, table):
    results = []
    for source in sources:
        module = {}
        exec(source, module)
        rows = [dict(zip(table, row, strict=True)) for row in rows_of(table)]
        results.append([module["predict"](row) for row in rows])
    return results


def run_c(exports, table, folder):
    """`exports` are (source, columns) pairs, whose functions are named f0, f1 and so on."""

    def literal(cell, is_text):
        if is_text:
            return (
                "NULL" if cell is None else '"' + "".join(f"\\{b:03o}" for b in cell.encode()) + '"'
            )
        if isinstance(cell, datetime.date):
            moment = datetime.datetime.fromisoformat(cell.isoformat())
            cell = (moment - datetime.datetime(1970, 1, 1)) / datetime.timedelta(1)
        return "NAN" if cell is None else repr(float(cell))

    lines, loops, places = ["#include <stdio.h>"], [], {name: at for at, name in enumerate(table)}
    lines += [source for source, _ in exports]
    for place, cells in enumerate(table.values()):
        is_text = any(isinstance(cell, str) for cell in cells)
        values = ", ".join(literal(cell, is_text) for cell in cells)
        lines.append(f"{'const char *' if is_text else 'double '}c{place}[] = {{{values}}};")
    lines.append('void number(double value) { printf("%.17g%c", value, 0); }')
    lines.append('void label(const char *text) { printf("L%s%c", text ? text : "", 0); }')
    rows = len(rows_of(table))
    for place, (source, columns) in enumerate(exports):
        show = "label" if f"const char *f{place}(" in source else "number"
        arguments = ", ".join(f"c{places[column]}[r]" for column in columns)
        loops.append(f"for (int r = 0; r < {rows}; r++) {show}(f{place}({arguments}));")
    (folder / "all.c").write_text("\n".join([*lines, "int main(void) {", *loops, "}"]))
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-Wno-div-by-zero", "-fno-builtin"]
    subprocess.run([need("gcc"), *flags, "all.c", "-o", "all", "-lm"], cwd=folder, check=True)
    cells = subprocess.check_output([folder / "all"]).decode().split("\0")[:-1]
    values = [(cell[1:] or None) if cell.startswith("L") else float(cell) for cell in cells]
    return [values[start : start + rows] for start in range(0, len(values), rows)]


@contextmanager
def database(dialect):
    if dialect == "postgresql":
        with _throwaway_postgresql() as connection:
            yield connection
    else:
        connection = sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect()
        yield connection
        connection.close()


@contextmanager
def _throwaway_postgresql():
    psycopg = pytest.importorskip("psycopg")
    programs = Path(need("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).parent
    # The server refuses to run as root. pytest's own folders are closed to other users.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        call("pg_ctl", "-w", "-o", f"-c listen_addresses='' -c jit=off -k {folder}", "start")
        try:
            with psycopg.connect(
                host=folder, user="test", dbname="postgres", autocommit=True
            ) as db:
                yield db
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


def run_sql(connection, queries, table):
    """The last column of each query over a table called `data`."""
    declared = []
    for name, cells in table.items():
        kind = next(type(cell) for cell in cells if cell is not None)
        declared.append('"{}" {}'.format(name.replace('"', '""'), _SQL_TYPES[kind]))
    connection.execute("DROP TABLE IF EXISTS data")
    connection.execute(f"CREATE TABLE data ({', '.join(declared)})")
    mark = "%s" if "psycopg" in type(connection).__module__ else "?"
    for row in rows_of(table):
        cells = [str(cell) if isinstance(cell, datetime.date) else cell for cell in row]
        connection.execute(f"INSERT INTO data VALUES ({', '.join([mark] * len(row))})", cells)
    return [[row[-1] for row in connection.execute(query).fetchall()] for query in queries]


def run_spreadsheet(exports, table, folder):
    """Fill each export down its own sheet, and have LibreOffice Calc compute them all.

    `table` may be a list, with one for each export.
    """
    openpyxl = pytest.importorskip("openpyxl")
    from openpyxl.formula.translate import Translator

    book = openpyxl.Workbook()
    book.remove(book.active)
    tables = table if isinstance(table, list) else [table] * len(exports)
    for export, table in zip(exports, tables, strict=True):
        sheet = book.create_sheet()
        for row in [list(table), *rows_of(table)]:
            sheet.append(row)
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
        for place, formula in enumerate(export.rstrip("\n").split("\t"), len(table)):
            letters = column_letters(place)
            filler = Translator(formula, f"{letters}2")
            for row in range(2, len(rows_of(table)) + 2):
                sheet[f"{letters}{row}"] = filler.translate_formula(f"{letters}{row}")
    book.save(folder / "in.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [need("soffice"), profile, "--headless", "--convert-to", "xlsx", "--outdir", "out"]
    subprocess.run([*command, "in.xlsx"], cwd=folder, check=True, capture_output=True)
    computed = openpyxl.load_workbook(folder / "out" / "in.xlsx", data_only=True)
    return [
        [None if row[-1].data_type == "e" else row[-1].value for row in sheet.iter_rows(min_row=2)]
        for sheet in computed
    ]
