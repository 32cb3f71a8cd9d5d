"""What `track` takes, and what it leaves as it was."""

import itertools
import math
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import pytest
from accumulus._native import Ledger, Partial
from accumulus._transport import Inbox
from accumulus.spark import Snapshot, Total, track


def test_it_is_lazy_and_keeps_the_rows_and_the_partitioner(sc):
    pairs = sc.parallelize(range(10), 2).keyBy(lambda n: n).partitionBy(3)
    tracked, total = track(pairs, lambda pair: 1)
    assert tracked.partitioner == pairs.partitioner is not None
    assert (total.value, total.count, total.complete, total.missing) == (0, 0, False, [0, 1, 2])
    assert math.isnan(total.avg)
    assert tracked.glom().collect() == pairs.glom().collect()
    assert repr(total) == "Total(value=10, count=10, complete=True)"


def test_it_streams_a_partition(sc):
    endless = sc.parallelize([0], 1).flatMap(itertools.count)
    assert track(endless, lambda n: n)[0].take(3) == [0, 1, 2]


@pytest.mark.parametrize(
    ("numbers", "total"),
    [([2**60, 1], 2**60 + 1), ([1, 0.5, Fraction(1, 4)], 1.75), ([True, False, True], 2)],
)
def test_ints_stay_exact_and_floats_join_them(sc, numbers, total):
    rdd, ours = track(sc.parallelize(numbers, 2), lambda n: n)
    rdd.count()
    assert (ours.value, type(ours.value)) == (total, type(total))


def test_a_value_that_is_not_a_number_fails_the_job_and_says_so(sc):
    rdd, _ = track(sc.parallelize(["7"], 1), lambda row: row)
    with pytest.raises(Exception, match="must return an int or a float, not str: '7'"):
        rdd.count()


@pytest.mark.parametrize(
    ("value", "error", "cause"),
    [
        (None, TypeError, "not NoneType"),
        (Decimal(1), TypeError, "not Decimal"),
        (2**63, OverflowError, "over 64 bits"),
    ],
)
def test_what_cannot_be_added_exactly_is_refused(value, error, cause):
    with pytest.raises(error, match=cause):
        Partial().add(value)


def test_wrong_calls_say_what_is_wanted(sc):
    with pytest.raises(TypeError, match="takes an RDD, not list"):
        track([1], lambda row: 1)
    with pytest.raises(TypeError, match="function of a row, not int"):
        track(sc.emptyRDD(), 1)
    with pytest.raises(TypeError, match="read on the driver"):
        pickle.dumps(track(sc.emptyRDD(), len)[1])


def test_another_thread_reads_while_the_job_runs(sc, tmp_path):
    def hold_the_last_partition(n):
        while n == 100 and not (tmp_path / "go").exists():
            time.sleep(0.05)

    rdd, total = track(sc.parallelize(range(1, 101), 4), lambda n: n)
    with ThreadPoolExecutor() as pool:
        job = pool.submit(rdd.foreach, hold_the_last_partition)
        while total.missing != [3] and not job.done():
            time.sleep(0.05)
        meanwhile = total.snapshot()
        (tmp_path / "go").touch()
        job.result()
    assert meanwhile == Snapshot(2850, 75, 38.0, complete=False)
    assert total.value == 5050


VERSION_1 = b"ACCU\x01\x1dper-partition<python-numbers>\x01\x00\x02\x0e\x01" + bytes(9)


def test_version_1_of_the_message_opens_whole():
    ledger = Ledger()
    ledger.record(VERSION_1)
    assert (ledger.totals(3), ledger.missing(3)) == ((7, 1, 7.0, False), [0, 1])


def test_an_update_of_another_version_reaches_the_reader():
    inbox = Inbox()
    inbox.extend([VERSION_1.replace(b"ACCU\x01", b"ACCU\x02")])
    with pytest.raises(RuntimeError, match="format version 2"):
        Total(inbox, 1).snapshot()
