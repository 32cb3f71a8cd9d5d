"""Sums in PySpark transformations that count each partition once, however often it is computed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from pyspark import RDD, Accumulator

from accumulus._native import Partial
from accumulus._transport import Inbox, Messages

__all__ = ["Snapshot", "Total", "track"]

Row = TypeVar("Row")


@dataclass(frozen=True)
class Snapshot:
    """A `Total` at one moment."""

    value: int | float
    count: int
    avg: float
    complete: bool


class Total:
    """What `track` has counted so far. Any driver thread may read it, also while a job runs."""

    def __init__(self, inbox: Inbox, partitions: int) -> None:
        self._inbox = inbox
        self._partitions = partitions

    def snapshot(self) -> Snapshot:
        """The fields below, taken together. While a job runs, two reads may fall apart."""
        return Snapshot(*self._inbox.ledger.totals(self._partitions))

    @property
    def value(self) -> int | float:
        """The sum: an int, unless a float was added."""
        return self.snapshot().value

    @property
    def count(self) -> int:
        """The number of rows."""
        return self.snapshot().count

    @property
    def avg(self) -> float:
        """The sum over the count. The average of nothing is NaN."""
        return self.snapshot().avg

    @property
    def complete(self) -> bool:
        """Whether every partition is counted."""
        return self.snapshot().complete

    @property
    def missing(self) -> list[int]:
        """The partitions that are not counted yet, in order."""
        return self._inbox.ledger.missing(self._partitions)

    def __repr__(self) -> str:
        now = self.snapshot()
        return f"Total(value={now.value}, count={now.count}, complete={now.complete})"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Total is read on the driver; give the task its value instead")


def track(rdd: "RDD[Row]", measure: Callable[[Row], float]) -> "tuple[RDD[Row], Total]":
    """Returns an RDD of the same rows, and the total of `measure` over them.

    Nothing runs until an action on the returned RDD does. A partition is counted the first time
    that a successful task reads it to its end.
    """
    if not isinstance(rdd, RDD):
        raise TypeError(f"track takes an RDD, not {type(rdd).__name__}; for a DataFrame, use .rdd")
    if not callable(measure):
        raise TypeError(f"the measure must be a function of a row, not {type(measure).__name__}")
    inbox = Inbox()
    commits: Accumulator[Any] = rdd.context.accumulator(inbox, Messages())

    # `partition` is this RDD's own index, not the task's, which differs after a coalesce.
    def measured(partition: int, rows: Iterable[Row]) -> Iterator[Row]:
        partial = Partial()
        add = partial.add
        for row in rows:
            add(measure(row))
            yield row
        commits.add([partial.commit(partition)])

    tracked = rdd.mapPartitionsWithIndex(measured, preservesPartitioning=True)
    return tracked, Total(inbox, rdd.getNumPartitions())
