"""One pass over one partition, on an executor."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from pyspark import Accumulator, TaskContext

from accumulus._iterators import Loan
from accumulus._measures import Measure
from accumulus._native import PlainRows, commit

# How many values of a measure are gathered before they are folded. Rows are never held back.
BATCH = 2048


def measured(
    measures: Sequence[Measure[Any]], commits: Accumulator[Any], partition: int, rows: Iterable[Any]
) -> Iterator[Any]:
    """Yields `rows`, and commits their measures if they run out.

    `partition` is the tracked RDD's own index, not the task's, which differs after a coalesce.
    """
    folds = [measure._fold() for measure in measures]
    batches: list[list[Any]] = [[] for _ in folds]
    lanes = [(fold.measure, batch) for fold, batch in zip(folds, batches, strict=True)]
    (first_measure, first_batch), *other_lanes = lanes
    rows = iter(rows)
    # A partition's rows are alike. If a whole batch has no iterator, the search for one is quick.
    is_quick = has_iterators = False
    while True:
        batch_of_rows = islice(rows, BATCH)
        while True:
            # This loop is the cost of a row. One measure, the usual case, needs no inner loop.
            for row in (plain := PlainRows(batch_of_rows, is_quick)):
                first_batch.append(first_measure(row))
                if other_lanes:
                    for measure, batch in other_lanes:
                        batch.append(measure(row))
                yield row
            if plain.stopped_at is None:
                break
            is_quick, has_iterators = False, True
            loan = Loan(plain.stopped_at)
            for measure, batch in lanes:
                batch.append(loan.to(measure))
            yield loan.for_job()
        is_quick = not has_iterators
        is_last = len(first_batch) < BATCH
        for fold, batch in zip(folds, batches, strict=True):
            fold.add_all(batch)
            batch.clear()
        if is_last:
            break

    task = TaskContext.get()
    assert task is not None, "a partition is computed in a task"
    partials = [fold.finish() for fold in folds]
    commits.add([commit(partition, task.stageId(), task.taskAttemptId(), partials)])
