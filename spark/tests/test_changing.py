"""Partitions that hold other rows when Spark computes them again."""

import random
from operator import add

from accumulus.spark import track


def test_a_shuffle_that_is_run_again_gives_the_jobs_own_total(sc, scratch, tmp_path):
    def lose_files_once(partition, rows):
        rows = list(rows)
        with (tmp_path / "computed").open("a") as log:
            print(partition, file=log)
        if partition == 3 and not (tmp_path / "lost").exists():
            (tmp_path / "lost").touch()
            for file in list(scratch.rglob("shuffle_*")):
                file.unlink(missing_ok=True)
        return rows

    # The second repartition deals out rows in the order of their arrival, which varies.
    shuffled = sc.parallelize(range(1, 1001), 4).repartition(4).repartition(4)
    rdd, total = track(shuffled, lambda n: n)
    by_parity = rdd.mapPartitionsWithIndex(lose_files_once).keyBy(lambda n: n % 2)
    assert by_parity.reduceByKey(add, 2).values().sum() == 500500
    assert len((tmp_path / "computed").read_text().split()) > 4
    assert (total.value, total.count, total.complete) == (500500, 1000, True)


def test_random_rows_give_the_total_of_the_latest_action(sc):
    rolls = sc.parallelize(range(8), 4).map(lambda _: random.SystemRandom().getrandbits(60))
    rdd, total = track(rolls, lambda n: n)
    first, second = rdd.sum(), rdd.sum()
    assert first != second
    assert (total.value, total.complete) == (second, True)


def test_a_changed_input_is_incomplete_until_all_of_it_is_read_again(sc, tmp_path):
    factor = tmp_path / "factor"
    scaled = sc.parallelize([1, 2, 4], 3).map(lambda n: n * int(factor.read_text()))
    rdd, total = track(scaled, lambda n: n)
    factor.write_text("1")
    assert rdd.sum() == total.value == 7

    factor.write_text("10")
    assert sc.runJob(rdd, list, [1]) == [20]
    assert repr(total) == "Total(value=25, count=3, complete=False, stale=[0, 2], changed=[1])"
    assert (total.missing, total.stale, total.changed) == ([], [0, 2], [1])

    assert rdd.sum() == 70
    assert repr(total) == "Total(value=70, count=3, complete=True)"


def test_one_job_per_partition_is_complete_and_says_that_it_is_pieced(sc):
    rdd, total = track(sc.parallelize([1, 2, 4], 3), lambda n: n)
    assert list(rdd.toLocalIterator()) == [1, 2, 4]
    assert (total.value, total.complete, total.pieced) == (7, True, True)
    rdd.count()
    assert not total.snapshot().pieced
    # The count is now neither the first nor the last computation of partition 0, and is forgotten.
    rdd.take(2)
    assert (total.value, total.complete, total.pieced) == (7, True, True)
