"""Lets a measure read a row that is, or holds, an iterator, and still gives the job all of it.

Each measure gets a copy of the row, with a reader in place of each iterator. What readers take is
remembered. The job gets the very same row if they took nothing, and otherwise a copy that replays
what they took before it goes on with the iterator.

A file that can seek needs none of that. Measures get the file itself, and it is wound back.
"""

import copy
import io
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from accumulus._native import SEARCH_DEPTH, SEARCH_WIDTH, holds_iterator


class _Source:
    def __init__(self, iterator: Iterator[Any]) -> None:
        self.iterator = iterator
        self.taken: list[Any] = []
        self._error: Exception | None = None
        self._for_job: Iterator[Any] | None = None

    def item(self, position: int) -> Any:
        if position == len(self.taken):
            if self._error is not None:
                raise self._error
            try:
                self.taken.append(next(self.iterator))
            except StopIteration:
                raise
            except Exception as error:
                # The job must meet it too, even if the measure catches it.
                self._error = error
                raise
        return self.taken[position]

    def for_job(self) -> Iterator[Any]:
        if self._for_job is None:
            self._for_job = self.iterator
            if self.taken or self._error is not None:
                self._for_job = _Replay(self.taken, self._error, self.iterator)
        return self._for_job


class _Replay(Iterator[Any]):
    """Not a generator, so that it can be pickled if the iterator can."""

    def __init__(self, taken: list[Any], error: Exception | None, rest: Iterator[Any]) -> None:
        self._taken, self._error, self._rest = deque(taken), error, rest

    def __next__(self) -> Any:
        if self._taken:
            return self._taken.popleft()
        error, self._error = self._error, None
        if error is not None:
            raise error
        return next(self._rest)


class _Reader(Iterator[Any]):
    def __init__(self, source: _Source) -> None:
        self._source = source
        self._position = 0

    def __next__(self) -> Any:
        item = self._source.item(self._position)
        self._position += 1
        if holds_iterator(item):
            raise TypeError(
                "the measure read an iterator of iterators, which the job would find empty; "
                "turn them into lists before track"
            )
        return item

    def __reduce__(self) -> Any:
        raise TypeError("a measure cannot keep a row's iterator; turn it into a list before track")

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._source.iterator, name)
        if callable(attribute):
            raise TypeError(
                f"the measure may iterate over a {type(self._source.iterator).__name__}, but not "
                f"call its {name}(), which could use it up before the job sees it"
            )
        return attribute


def _replaced(row: Any, replace: Callable[[Iterator[Any]], Any], depth: int = SEARCH_DEPTH) -> Any:
    """`row` with each iterator replaced. Only the containers on the way to one are copied."""
    if not isinstance(row, tuple | list | dict):
        return replace(row) if hasattr(type(row), "__next__") else row
    if depth == 0:
        return row
    items = islice(row.items() if isinstance(row, dict) else enumerate(row), SEARCH_WIDTH)
    changes = [
        (key, new) for key, old in items if (new := _replaced(old, replace, depth - 1)) is not old
    ]
    if not changes:
        return row
    changed = list(row) if isinstance(row, tuple) else copy.copy(row)
    for key, new in changes:
        changed[key] = new
    if not isinstance(row, tuple):
        return changed
    # Named tuples and PySpark's Row each have a constructor of their own.
    same_class = tuple.__new__(type(row), changed)
    getattr(same_class, "__dict__", {}).update(getattr(row, "__dict__", {}))
    return same_class


def _position(iterator: object) -> int | None:
    """Where a file is, if it can be wound back to there."""
    if isinstance(iterator, io.IOBase):
        # A file may be closed, or a pipe, or a text file that `next` has read ahead in.
        with suppress(OSError, ValueError):
            return iterator.tell() if iterator.seekable() else None
    return None


class Loan:
    """One row, lent to the measures."""

    def __init__(self, row: Any) -> None:
        self._row = row
        self._sources: dict[int, _Source] = {}
        self._files: list[tuple[Any, int]] = []

    def _lend(self, iterator: Iterator[Any]) -> Iterator[Any]:
        if (position := _position(iterator)) is not None:
            self._files.append((iterator, position))
            return iterator
        return _Reader(self._sources.setdefault(id(iterator), _Source(iterator)))

    def to(self, measure: Callable[[Any], Any]) -> Any:
        """What `measure` returns for the row."""
        value = measure(_replaced(self._row, self._lend))
        while self._files:
            file, position = self._files.pop()
            if file.closed:
                raise ValueError("the measure closed a file that the job has yet to read")
            file.seek(position)
        return value

    def for_job(self) -> Any:
        def whole(iterator: Iterator[Any]) -> Iterator[Any]:
            source = self._sources.get(id(iterator))
            return iterator if source is None else source.for_job()

        return _replaced(self._row, whole)
