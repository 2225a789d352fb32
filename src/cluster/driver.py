"""Runs ldhealth's plan on Spark. Spark places and retries the tasks; the binary does their work.

Lines that start with a mark are for the ldhealth process that submitted this job.
"""

from __future__ import annotations

import json
import os
import pwd
import re
import subprocess
import sys
import threading
import time
from collections import deque
from functools import partial
from typing import Any

import access
import pyspark
from pyspark import SparkContext, SparkFiles, TaskContext
from pyspark.sql import SparkSession
from pyspark.sql.types import DecimalType

NOTE, FAILURE = "ldhealth-note:", "ldhealth-failure:"
SECONDS_BETWEEN_NOTES = 30
LEAST_SPARK = (3, 5)
# How many executors to plan for, if dynamic allocation may start any number.
UNLIMITED_EXECUTORS = 64
# A standalone master does not say how many executors it starts. All count as started once none has come for this long.
SECONDS_TO_SETTLE = 3

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit(f'{FAILURE}"Spark must run Python 3.9 or later; name one in PYSPARK_PYTHON"')

Plan = dict[str, Any]


def say(mark: str, text: str) -> None:
    print(f"\n{mark}{json.dumps(text)}", flush=True)


def task_failure(text: str) -> RuntimeError:
    """An error whose text can be found again in the stack traces that Spark wraps around it."""
    return RuntimeError(f"{FAILURE}{json.dumps(text)}")


def account(_: object) -> tuple[int, set[int]]:
    """The user that an executor runs as, and the groups of that user."""
    return os.geteuid(), {os.getegid(), *os.getgroups()}


def check_paths(plan: Plan) -> None:
    """Names the first path that this executor cannot use, and what to do about it."""
    try:
        user = pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        user = str(os.geteuid())
    executor = f"the executor on {os.uname().nodename}"
    for path in plan["read"] + plan["written"]:
        try:
            os.stat(path)
        except PermissionError:
            advice = "let that user enter every folder above it"
            raise task_failure(f"{executor} runs as the user {user}, who cannot reach {path}; {advice}") from None
        except OSError:
            raise task_failure(f"{executor} cannot see {path}; put it on a file system that all nodes share") from None
        if path in plan["written"] and not os.access(path, os.R_OK | os.W_OK):
            advice = "use a file system with POSIX ACLs, or put that user and yourself in one group"
            raise task_failure(f"{executor} runs as the user {user}, who cannot write to {path}; {advice}")
        if not os.access(path, os.R_OK):
            raise task_failure(f"{executor} runs as the user {user}, who cannot read {path}; let that user read it")


def run_task(plan: Plan, arguments: list[str]) -> None:
    """Runs the binary on an executor. It ends when its stdin closes, so it never outlives this."""
    check_paths(plan)
    context = TaskContext.get()
    try:
        process = subprocess.Popen(
            [SparkFiles.get(os.path.basename(plan["binary"])), *arguments],
            cwd=plan["directory"] if os.access(plan["directory"], os.X_OK) else None,
            umask=plan["umask"],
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
            killed = f"a task was killed by signal {-status}; lower --memory"
            raise task_failure("".join(last) if status > 0 else killed)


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


def count_slots(context: SparkContext) -> int:
    """How many tasks can run at once, when all executors that the job may get have started."""
    settings = context.getConf()

    def number(key: str, default: int = 0) -> int:
        return int(settings.get(f"spark.{key}") or default)

    is_dynamic = (settings.get("spark.dynamicAllocation.enabled") or "").strip().lower() == "true"
    if is_dynamic and not re.fullmatch(r"local(\[.*\])?", context.master):
        executors = number("dynamicAllocation.maxExecutors", UNLIMITED_EXECUTORS)
    elif context.master.startswith(("spark:", "local")):
        executors, started = 0, 0
        while started < context.defaultParallelism and context.master.startswith("spark:"):
            started = context.defaultParallelism
            time.sleep(SECONDS_TO_SETTLE)
    else:
        executors = number("executor.instances")
    cpus = number("task.cpus", 1)
    cores: int = max(context.defaultParallelism, executors * number("executor.cores", cpus))
    return max(1, min(cores, number("cores.max", cores)) // cpus)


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
    context.setJobDescription("find the executors' users")
    accounts = context.range(context.defaultParallelism).map(account).collect()
    has_executors.set()
    common_groups = set.intersection(*(groups for _, groups in accounts))
    plan["umask"] = access.share(plan["written"], {user for user, _ in accounts}, common_groups)
    if plan["query"]:
        context.range(context.defaultParallelism).foreach(lambda _: check_paths(plan))
    else:
        context.addFile(plan["binary"])
        run_stage(context, plan, "check", [["--version"]] * context.defaultParallelism)
    slots = count_slots(context) if any(step["tasks"] is None for step in plan["steps"]) else 1
    for step in plan["steps"]:
        count = step["tasks"] or min(slots, step["most_tasks"])
        say(NOTE, f"{step['name']}: {count} {'task' if count == 1 else 'tasks'}")
        commands = [["cluster", f"--task={index}/{count}", *step["arguments"]] for index in range(count)]
        run_stage(context, plan, step["name"], commands)
    if plan["query"]:
        run_query(spark, plan["query"])
    spark.stop()


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        plan = json.load(file)
    if tuple(map(int, pyspark.__version__.split(".")[:2])) < LEAST_SPARK:
        say(FAILURE, "this is Spark {}, but ldhealth needs {}.{} or later".format(pyspark.__version__, *LEAST_SPARK))
        sys.exit(1)
    try:
        run(plan)
    except Exception as error:
        if found := re.search(f'{FAILURE}(".*")', str(error)):
            say(FAILURE, json.loads(found[1]))
        elif isinstance(error, pyspark.errors.PySparkException):
            say(FAILURE, "Spark: " + re.split(r"\n\n|;\n", str(error).strip())[0])
        raise


if __name__ == "__main__":
    main()
