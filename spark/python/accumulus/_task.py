"""One pass over one partition, on an executor."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NoReturn

from pyspark import Accumulator, TaskContext

from accumulus._iterators import Loan
from accumulus._measures import Measure
from accumulus._native import BATCH, MeasuredRows, commit


def measured(
    measures: Sequence[Measure[Any]], commits: Accumulator[Any], partition: int, rows: Iterable[Any]
) -> Iterator[Any]:
    """Yields `rows`, and commits their measures if they run out.

    `partition` is the tracked RDD's own index, not the task's, which differs after a coalesce.
    """
    rows = iter(rows)
    held: list[Any] = []

    def stretches() -> Iterator[Iterable[Any]]:
        try:
            yield from _measure(measures, commits, partition, rows, held)
        except Exception as error:
            # A job that catches the error and goes on must still get all its rows. They are not
            # measured, so the partition stays missing.
            yield from (map(_raise, [error]), held, rows)

    return chain.from_iterable(stretches())


def _raise(error: Exception) -> NoReturn:
    raise error


def _measure(
    measures: Sequence[Measure[Any]],
    commits: Accumulator[Any],
    partition: int,
    rows: Iterator[Any],
    held: list[Any],
) -> Iterator[Iterable[Any]]:
    """Yields the rows in stretches, so that this generator is not resumed for each row.

    After an error, `held` has the row that was taken and not yielded, if there is one.
    """
    folds = [measure._fold() for measure in measures]
    # A partition's rows are alike. If a whole batch has no iterator, the search for one is quick.
    is_quick = has_iterators = False
    while True:
        yield (stretch := MeasuredRows(rows, folds, is_quick))
        held += stretch.held
        stretch.raise_error()
        if held:
            is_quick, has_iterators = False, True
            loan = Loan(held.pop())
            try:
                for fold in folds:
                    fold.add(loan.to(fold.measure))
            finally:
                held.append(loan.for_job())
            yield [held.pop()]
            continue
        is_quick = not has_iterators
        is_last = len(folds[0].batch) < BATCH
        for fold in folds:
            fold.add_all(fold.batch)
            fold.batch.clear()
        if is_last:
            break

    task = TaskContext.get()
    assert task is not None, "a partition is computed in a task"
    partials = [fold.finish() for fold in folds]
    commits.add([commit(partition, task.stageId(), task.taskAttemptId(), partials)])
