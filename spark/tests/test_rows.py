"""The job gets every row whole, also one that the measure could use up."""

import io
import itertools
from collections import namedtuple
from types import SimpleNamespace

import pytest
from accumulus._native import BATCH
from accumulus._task import measured
from accumulus._transport import Inbox
from accumulus.spark import Sample, Sum, Total
from pyspark.sql import Row
from tasks import run_task, same

Group = namedtuple("Group", "key members")


def passed(rows, *measures):
    inbox, sums = Inbox(), [Sum(measure) for measure in measures]
    rows = list(run_task(sums, rows, inbox))
    return rows, [Total(inbox, 1, it, position).value for position, it in enumerate(sums)]


SHAPES = [
    (same, same),
    (lambda it: ("key", it), lambda row: row[1]),
    (lambda it: ("key", (1, [it])), lambda row: row[1][1][0]),
    (lambda it: {"members": it}, lambda row: row["members"]),
    (lambda it: Group("key", it), lambda row: row.members),
    (lambda it: Row(key="key", members=it), lambda row: row.members),
]


@pytest.mark.parametrize(("wrap", "unwrap"), SHAPES)
def test_each_measure_and_the_job_read_all_of_an_iterator(wrap, unwrap):
    rows = [wrap(n for n in [1, 2, 4]), wrap(iter([8]))]
    rows, totals = passed(rows, lambda row: next(unwrap(row)), lambda row: sum(unwrap(row)))
    assert [list(unwrap(row)) for row in rows] == [[1, 2, 4], [8]]
    assert totals == [9, 15]


@pytest.mark.parametrize(("wrap", "unwrap"), SHAPES)
def test_an_iterator_after_many_plain_rows_is_found(wrap, unwrap):
    rows = [*[wrap([])] * (BATCH + 5), wrap(iter([7]))]
    rows, totals = passed(rows, lambda row: sum(unwrap(row)))
    assert (list(unwrap(rows[-1])), totals) == ([7], [7])


def test_wide_rows_are_searched_throughout_if_an_early_one_holds_an_iterator():
    members = [[], iter([1]), *[[]] * (2 * BATCH), iter([2])]
    rows, totals = passed([(*range(9), it) for it in members], lambda row: sum(row[9]))
    assert ([n for row in rows for n in row[9]], totals) == ([1, 2], [3])


def test_an_endless_iterator_is_read_only_as_far_as_the_measure_goes():
    [row], totals = passed([itertools.count(5)], next)
    assert (list(itertools.islice(row, 3)), totals) == ([5, 6, 7], [5])


def test_the_groups_of_groupby_reach_the_job():
    groups = run_task([Sum(lambda pair: len(list(pair[1])))], itertools.groupby("aab"), Inbox())
    assert [(key, list(group)) for key, group in groups] == [("a", ["a", "a"]), ("b", ["b"])]


def test_a_row_whose_iterator_is_not_read_is_the_same_object():
    rows = [io.StringIO("text"), ("key", iter([1]))]
    after, _ = passed(rows, lambda row: getattr(row, "closed", 1))
    assert all(left is right for left, right in zip(rows, after, strict=True))


def test_a_file_is_wound_back_for_each_measure_and_for_the_job(tmp_path):
    (tmp_path / "lines").write_text("head\nab\nc\n")
    with (tmp_path / "lines").open() as on_disk:
        files = [on_disk, io.StringIO("head\nab\nc\n")]
        for file in files:
            file.readline()
        after, totals = passed(files, lambda file: len(next(file)), lambda file: len(file.read()))
        assert (after, totals) == (files, [6, 10])
        assert [file.read() for file in after] == ["ab\nc\n"] * 2


def test_a_file_that_cannot_be_wound_back_is_replayed(tmp_path):
    (tmp_path / "lines").write_text("head\nab\nc\n")
    with (tmp_path / "lines").open() as file:
        next(file)
        [row], totals = passed([file], lambda lines: len(list(lines)))
        assert (list(row), totals) == (["ab\n", "c\n"], [2])


def test_the_job_meets_an_error_that_the_measure_swallowed():
    def broken():
        yield 1
        raise OSError("the disk")

    def forgiving(row):
        try:
            return sum(row)
        except OSError:
            return None

    [row], _ = passed([broken()], forgiving)
    assert next(row) == 1
    with pytest.raises(OSError, match="the disk"):
        next(row)


def test_what_cannot_be_replayed_fails_clearly():
    with pytest.raises(TypeError, match=r"not call its send\(\)"):
        passed([(n for n in [1])], lambda generator: generator.send(None))
    with pytest.raises(ValueError, match="closed a file"):
        passed([io.StringIO("text")], lambda file: file.close())
    with pytest.raises(TypeError, match="an iterator of iterators"):
        passed([itertools.groupby("aab")], lambda groups: len(list(groups)))
    with pytest.raises(Exception, match="cannot keep a row's iterator"):
        list(run_task([Sample(same, 1)], [iter([1])], Inbox()))


def test_a_stop_iteration_in_the_measure_does_not_end_the_partition():
    with pytest.raises(RuntimeError, match="StopIteration"):
        passed([iter([]), iter([1])], next)
    with pytest.raises(RuntimeError, match="StopIteration"):
        passed([[], [1]], lambda row: next(iter(row)))


@pytest.mark.parametrize("fails_in_measure", [True, False])
def test_a_job_that_swallows_an_error_gets_its_rows_and_commits_nothing(fails_in_measure):
    def invert(row):
        return 1 / row

    inbox, total = Inbox(), Sum(invert if fails_in_measure else same)
    source = [1, 0, 1] if fails_in_measure else map(invert, [1, 0, 1])
    rows = measured([total], SimpleNamespace(add=inbox.extend), 0, source)
    assert next(rows) == 1
    with pytest.raises(ZeroDivisionError):
        next(rows)
    assert list(rows) == ([0, 1] if fails_in_measure else [1])
    assert not Total(inbox, 1, total).complete


def test_a_job_that_swallows_an_error_gets_the_whole_iterator_that_the_measure_failed_on():
    rows = measured([Sum(lambda row: 1 / next(row))], None, 0, [iter([0, 1]), iter([2])])
    with pytest.raises(ZeroDivisionError):
        next(rows)
    assert [list(row) for row in rows] == [[0, 1], [2]]


def test_a_sample_takes_values_from_rows_with_and_without_iterators():
    inbox, sample = Inbox(), Sample(lambda row: max(row, default=None), 5)
    list(run_task([sample], [[1], iter([2]), iter([]), []], inbox))
    assert sorted(Total(inbox, 1, sample).value) == [1, 2]


def test_a_row_that_holds_itself_passes():
    row = []
    row.append(row)
    assert passed([row], len)[1] == [1]
