"""What the driver reads."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NoReturn

from accumulus._measures import Measure, Sum
from accumulus._native import Reading
from accumulus._transport import Inbox

# The driver never calls a measure's function.
_ANY_SUM: Measure[Any] = Sum(float)


@dataclass(frozen=True)
class Snapshot:
    """A `Total` at one moment."""

    value: Any
    count: int
    avg: float
    complete: bool
    _: KW_ONLY
    skipped: int = 0
    stale: tuple[int, ...] = ()
    changed: tuple[int, ...] = ()
    # How Spark happened to schedule the work does not make two totals differ.
    pieced: bool = field(default=False, compare=False)


class _Partitions:
    """Which partitions of a tracked RDD are counted. That is the same for all of its measures."""

    def __init__(self, inbox: Inbox, partitions: int) -> None:
        self._inbox = inbox
        self._partitions = partitions

    def _read(self) -> Reading:
        return self._inbox.ledger.read(self._partitions)

    @property
    def complete(self) -> bool:
        """Whether no partition is missing or stale."""
        return self._read().complete

    @property
    def missing(self) -> list[int]:
        """The partitions that are not counted yet, in order."""
        return self._read().missing

    @property
    def stale(self) -> list[int]:
        """The partitions that are counted as they were before the data changed, in order."""
        return self._read().stale

    @property
    def changed(self) -> list[int]:
        """The partitions that came back with other values, and so made the `stale` ones stale."""
        return self._read().changed

    @property
    def pieced(self) -> bool:
        """Whether the partitions may come from several computations, as after a cache or a retry.

        If the input changed between those, no partition may have been computed again to show it.
        """
        return self._read().pieced

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Total is read on the driver; give the task its value instead")


class Total(_Partitions):
    """What `track` has counted so far. Any driver thread may read it, also while a job runs."""

    def __init__(
        self, inbox: Inbox, partitions: int, measure: Measure[Any] = _ANY_SUM, position: int = 0
    ) -> None:
        super().__init__(inbox, partitions)
        self._measure = measure
        self._position = position

    def snapshot(self) -> Snapshot:
        """The fields below, taken together. While a job runs, two reads may fall apart."""
        return self._snapshot(self._read())

    def _snapshot(self, reading: Reading) -> Snapshot:
        return Snapshot(
            self._measure._value(reading, self._position),
            reading.count(self._position),
            self._measure._avg(reading, self._position),
            reading.complete,
            skipped=reading.skipped(self._position),
            stale=tuple(reading.stale),
            changed=tuple(reading.changed),
            pieced=reading.pieced,
        )

    @property
    def value(self) -> Any:
        """The sum, or what the measure's kind makes of its values."""
        return self._measure._value(self._read(), self._position)

    @property
    def count(self) -> int:
        """The number of rows for which the measure did not return `None`."""
        return self._read().count(self._position)

    @property
    def skipped(self) -> int:
        """The number of rows for which the measure returned `None`."""
        return self._read().skipped(self._position)

    @property
    def avg(self) -> float:
        """The sum over the count. It is NaN for no rows, and for a measure that is no sum."""
        return self._measure._avg(self._read(), self._position)

    def __repr__(self) -> str:
        now = self.snapshot()
        skipped = f", skipped={now.skipped}" if now.skipped else ""
        stale = f", stale={list(now.stale)}, changed={list(now.changed)}" if now.stale else ""
        fields = f"value={now.value!r}, count={now.count}{skipped}, complete={now.complete}{stale}"
        return f"Total({fields})"


class Totals(_Partitions, Mapping[str, Total]):
    """The `Total` of each named measure."""

    def __init__(self, inbox: Inbox, partitions: int, totals: dict[str, Total]) -> None:
        super().__init__(inbox, partitions)
        self._totals = totals

    def snapshot(self) -> dict[str, Snapshot]:
        """Every measure at the same moment."""
        reading = self._read()
        return {name: total._snapshot(reading) for name, total in self._totals.items()}

    def __getitem__(self, name: str) -> Total:
        return self._totals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._totals)

    def __len__(self) -> int:
        return len(self._totals)

    def __repr__(self) -> str:
        return f"Totals({self._totals})"
