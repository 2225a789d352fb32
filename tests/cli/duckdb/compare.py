"""Compares ldhealth's results with DuckDB's, prints each difference, and fails if there is one."""

from __future__ import annotations

import json
import math
import re
import sys
from decimal import Decimal
from typing import Any

import duckdb

Row = tuple[Any, ...]


def rows(database: duckdb.DuckDBPyConnection, sql: str, ordered: bool) -> list[Row]:
    """Times and intervals become microseconds, which is also how Parquet holds our durations."""
    result = database.sql(sql)
    is_timed = [str(kind).startswith(("TIMESTAMP", "INTERVAL")) for kind in result.types]
    columns = [f"epoch_us(#{number})" if timed else f"#{number}" for number, timed in enumerate(is_timed, 1)]
    found: list[Row] = result.project(", ".join(columns)).fetchall()
    if not ordered:
        # Fractions may differ in their last digits, so whole numbers decide among rows that are nearly equal.
        found.sort(key=lambda row: [str(value) for value in row if isinstance(value, int)])
        found.sort(key=lambda row: [f"{float(value):.9g}" if is_number(value) else repr(value) for value in row])
    return found


def is_ordered(sql: str) -> bool:
    """Whether the outermost query has an ORDER BY."""
    outer, nested = re.sub(r"'[^']*'|--.*", "", sql), 1
    while nested:
        outer, nested = re.subn(r"\([^()]*\)", "", outer)
    return "ORDER BY" in outer.upper()


def is_number(value: object) -> bool:
    return isinstance(value, (int, float, Decimal)) and not isinstance(value, bool)


def same(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, (list, tuple)) and isinstance(theirs, (list, tuple)):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    if is_number(ours) and is_number(theirs) and not (isinstance(ours, int) and isinstance(theirs, int)):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-12) or (math.isnan(ours) and math.isnan(theirs))
    return bool(ours == theirs)


def difference(database: duckdb.DuckDBPyConnection, case: dict[str, str]) -> str | None:
    if case["error"]:
        return f"refused: {case['error']}"
    ordered = is_ordered(case["sql"])
    try:
        theirs = rows(database, case["sql"], ordered)
    except duckdb.Error as error:
        return f"DuckDB refuses it: {error}"
    ours = rows(database, f"FROM '{case['file']}'", ordered)
    if len(ours) != len(theirs):
        return f"{len(ours)} rows, not {len(theirs)}"
    return next((f"{one} is not {other}" for one, other in zip(ours, theirs) if not same(one, other)), None)


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        plan = json.load(file)
    database = duckdb.connect()
    database.sql("SET TimeZone = 'UTC'; SET default_null_order = 'nulls_last_on_asc_first_on_desc'")
    for name, files in plan["tables"].items():
        database.read_parquet(files).create(name)
    database.sql(plan["hosts"]).create("hosts")
    differences = [f"{case['sql']}\n  {found}\n" for case in plan["cases"] if (found := difference(database, case))]
    print(*differences, sep="\n")
    sys.exit(1 if differences else 0)


main()
