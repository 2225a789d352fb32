"""Runs ldhealth's plan on Spark. Spark places and retries the tasks; the binary does their work.

Lines that start with a mark are for the ldhealth process that submitted this job.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections import deque
from functools import partial
from typing import Any

from pyspark import SparkContext, SparkFiles, TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.types import DecimalType

Plan = dict[str, Any]

NOTE, FAILURE = "ldhealth-note:", "ldhealth-failure:"
SECONDS_BETWEEN_NOTES = 30


def say(mark: str, text: str) -> None:
    print(f"\n{mark}{json.dumps(text)}", flush=True)


def task_failure(text: str) -> RuntimeError:
    """An error whose text can be found again in the stack traces that Spark wraps around it."""
    return RuntimeError(f"{FAILURE}{json.dumps(text)}")


def run_task(plan: Plan, arguments: list[str]) -> None:
    """Runs the binary on an executor. It ends when its stdin closes, so it never outlives this."""
    for path in plan["shared"]:
        if not os.path.exists(path):
            node = os.uname().nodename
            raise task_failure(f"the executor on {node} cannot see {path}; put it on a file system that all nodes share")
    context = TaskContext.get()
    try:
        process = subprocess.Popen(
            [SparkFiles.get(os.path.basename(plan["binary"])), *arguments],
            cwd=plan["directory"] if os.path.isdir(plan["directory"]) else None,
            env={**os.environ, "RAYON_NUM_THREADS": str(context.cpus() if context else 1)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise task_failure(f"an executor cannot run this ldhealth ({error}); build it for their system") from None
    with process:
        last: deque[str] = deque(maxlen=1)
        for line in process.stderr or ():
            last.append(line.strip().removeprefix("ldhealth: "))
            sys.stderr.write(line)
        if status := process.wait():
            raise task_failure("".join(last) if status > 0 else f"a task was killed by signal {-status}; lower --memory")


def watch(context: SparkContext, plan: Plan, has_executors: threading.Event) -> None:
    """Reports progress, and ends the job if no executor comes or if nobody waits for it any more."""
    tracker, started = context.statusTracker(), time.monotonic()
    noted = started
    while os.path.exists(plan["file"]) and is_alive(plan["submitter"]):
        if not has_executors.is_set() and time.monotonic() - started > plan["wait"]:
            say(FAILURE, "no executor started; check the cluster's free cores and memory, or raise --wait")
            break
        if time.monotonic() - noted > SECONDS_BETWEEN_NOTES:
            noted = time.monotonic()
            for stage in filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())):
                say(NOTE, f"{stage.numCompletedTasks} of {stage.numTasks} tasks are done")
        time.sleep(0.5)
    os._exit(1)


def is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    return True


def run_stage(context: SparkContext, plan: Plan, name: str, commands: list[list[str]]) -> None:
    context.setJobDescription(name)
    context.parallelize(commands, len(commands)).foreach(partial(run_task, plan))


def run_query(spark: SparkSession, query: Plan) -> None:
    """Leaves the result as Parquet files, whose names are in the order of its rows."""
    for name, table in query["tables"].items():
        files = ["file://" + re.sub(r"([\\*?\[\]{}])", r"\\\1", file) for file in table["files"]]
        reader = spark.read.schema(table["schema"]) if table["schema"] else spark.read
        frame = reader.parquet(*files) if files else spark.createDataFrame([], table["schema"])
        frame.createOrReplaceTempView(name)
    for name, sql in query["views"].items():
        spark.sql(sql).createOrReplaceTempView(name)
    for sql, folder in query["results"]:
        result = spark.sql(sql)
        kinds = ["double" if isinstance(field.dataType, DecimalType) else field.dataType for field in result.schema]
        result = result.select([result[at].cast(kind) for at, kind in enumerate(kinds)]).toDF(*result.columns)
        result.write.parquet("file://" + folder)


def run(plan: Plan) -> None:
    spark = SparkSession.builder.getOrCreate()
    context, has_executors = spark.sparkContext, threading.Event()
    threading.Thread(target=watch, args=(context, plan, has_executors), daemon=True).start()
    context.addFile(plan["binary"])
    run_stage(context, plan, "check", [["--version"]] * context.defaultParallelism)
    has_executors.set()
    slots = max(1, context.defaultParallelism // int(context.getConf().get("spark.task.cpus") or 1))
    for step in plan["steps"]:
        count = step["tasks"] or min(slots, plan["most_tasks"])
        say(NOTE, f"{step['name']}: {count} {'task' if count == 1 else 'tasks'}")
        commands = [["cluster", f"--task={index}/{count}", *step["arguments"]] for index in range(count)]
        run_stage(context, plan, step["name"], commands)
    if plan["query"]:
        run_query(spark, plan["query"])
    spark.stop()


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        plan = json.load(file)
    try:
        run(plan)
    except Exception as error:
        if found := re.search(f'{FAILURE}(".*")', str(error)):
            say(FAILURE, json.loads(found[1]))
        elif isinstance(error, PySparkException):
            say(FAILURE, "Spark: " + re.split(r"\n\n|;\n", str(error).strip())[0])
        raise


if __name__ == "__main__":
    main()
