"""Carries committed partitions to the driver's ledger, inside a PySpark accumulator."""

from typing import Any

from pyspark import AccumulatorParam

from accumulus._native import Ledger


class Inbox:
    """The accumulator's value on the driver. On an executor it is a list of messages."""

    def __init__(self) -> None:
        self._ledger = Ledger()
        self._refusal: ValueError | None = None

    def extend(self, messages: list[bytes]) -> None:
        for message in messages:
            try:
                self._ledger.record(message)
            except ValueError as refusal:
                # Raised here, it would end the thread that serves all of PySpark's accumulators.
                self._refusal = refusal

    @property
    def ledger(self) -> Ledger:
        if self._refusal is not None:
            raise RuntimeError(
                f"an executor's update was refused ({self._refusal}); "
                "is the same accumulus installed everywhere?"
            )
        return self._ledger


class Messages(AccumulatorParam[Any]):
    def zero(self, value: Inbox | list[bytes]) -> list[bytes]:
        return []

    def addInPlace(self, value1: Inbox | list[bytes], value2: list[bytes]) -> Inbox | list[bytes]:
        value1.extend(value2)
        return value1
