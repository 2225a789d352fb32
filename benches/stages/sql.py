"""Times one query in DuckDB, and fails unless ldhealth's result holds the same values."""

import json
import resource
import sys
import time
from pathlib import Path

import duckdb

sql, memory, study, ours = sys.argv[1:]
theirs = Path(ours).with_name("duckdb.parquet")
database = duckdb.connect(config={"memory_limit": memory, "temp_directory": str(theirs.with_suffix(".tmp"))})
database.sql("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
for table in ("requests", "domains", "hops"):
    database.read_parquet(f"{study}/{table}/*.parquet").create_view(table)

wall, cpu = time.perf_counter(), time.process_time()
database.sql(sql).write_parquet(str(theirs), compression="zstd")
peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, peak_mb]))

sums = [database.read_parquet(str(file)).aggregate("sum(hash(COLUMNS(*)))").fetchall() for file in (ours, theirs)]
sys.exit(0 if sums[0] == sums[1] else "the results differ")
