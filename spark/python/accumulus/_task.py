"""One pass over one partition, on an executor."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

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
    return chain.from_iterable(_stretches(measures, commits, partition, rows))


def _stretches(
    measures: Sequence[Measure[Any]], commits: Accumulator[Any], partition: int, rows: Iterable[Any]
) -> Iterator[Iterable[Any]]:
    """Yields the rows in stretches, so that this generator is not resumed for each row."""
    folds = [measure._fold() for measure in measures]
    rows = iter(rows)
    # A partition's rows are alike. If a whole batch has no iterator, the search for one is quick.
    is_quick = has_iterators = False
    while True:
        yield (stretch := MeasuredRows(rows, folds, is_quick))
        if (row := stretch.stopped_at()) is not None:
            is_quick, has_iterators = False, True
            loan = Loan(row)
            for fold in folds:
                fold.add(loan.to(fold.measure))
            yield [loan.for_job()]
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
