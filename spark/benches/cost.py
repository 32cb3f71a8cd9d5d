"""What `track` costs. Run it with spark/.venv/bin/python, after spark/run-tests."""

import os
import sys
import time
from statistics import median

from accumulus._native import Partial
from accumulus._transport import Inbox, Messages
from accumulus.spark import track
from pyspark import SparkConf, SparkContext

ROWS = 10_000_000
ROUNDS = 5


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def passes(sc):
    rows = sc.range(ROWS, numSlices=4)

    def untracked():
        assert rows.mapPartitions(lambda part: (row for row in part)).count() == ROWS

    def sparks():
        total = sc.accumulator(0)

        def adding(part):
            for row in part:
                total.add(1)
                yield row

        assert rows.mapPartitions(adding).count() == total.value == ROWS

    def ours():
        tracked, total = track(rows, lambda row: 1)
        assert tracked.count() == total.value == ROWS

    contestants = {"no accumulator": untracked, "PySpark's add": sparks, "track": ours}
    # In turn, so that a slow spell of the machine falls on all alike. The first round warms up.
    rounds = [[seconds(work) for work in contestants.values()] for _ in range(ROUNDS + 1)][1:]
    for name, times in zip(contestants, zip(*rounds, strict=True), strict=True):
        print(f"{ROWS:,} rows, {name}: {median(times):.2f} s")


def driver(partitions):
    """The driver's own work for each task's update, without Spark's scheduling around it."""
    updates = [[Partial().commit(partition)] for partition in range(partitions)]

    def receive():
        inbox, messages = Inbox(), Messages()
        for update in updates:
            messages.addInPlace(inbox, update)
        assert inbox.ledger.missing(partitions) == []

    each = median(seconds(receive) for _ in range(ROUNDS)) / partitions
    print(f"{partitions:,} partitions, driver: {each * 1e9:.0f} ns each")


if __name__ == "__main__":
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    conf = SparkConf().set("spark.ui.enabled", "false").set("spark.log.level", "ERROR")
    with SparkContext("local[2]", conf=conf.set("spark.ui.showConsoleProgress", "false")) as sc:
        passes(sc)
    for partitions in (10_000, 100_000, 1_000_000):
        driver(partitions)
