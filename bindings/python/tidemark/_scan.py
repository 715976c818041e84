"""Iterators over rows and changes."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from tidemark import _native
from tidemark._errors import Error, FailedPreconditionError, error_in
from tidemark._native import Change, Row
from tidemark._values import Key

if TYPE_CHECKING:
    import pyarrow

_Item = TypeVar("_Item")
_Self = TypeVar("_Self")

# A short scan reads little ahead. A long one makes fewer objects at once than wake the collector.
_FIRST_BATCH = 16
_LARGEST_BATCH = 256


class _Batches(Protocol[_Item]):
    def next(self, max_rows: int, /) -> list[_Item]: ...
    def close(self) -> None: ...


class _Cursor(Generic[_Item]):
    def __init__(self, batches: _Batches[_Item]) -> None:
        self._batches = batches
        self._items: deque[_Item] = deque()
        self._batch_size = _FIRST_BATCH
        self._is_moving = False  # Stays set if a batch was lost to an interrupt.

    def __iter__(self) -> Iterator[_Item]:
        items = self._items
        while items or self._fetch():
            yield items.popleft()

    def __next__(self) -> _Item:
        if self._items or self._fetch():
            return self._items.popleft()
        raise StopIteration

    def close(self) -> None:
        """Lets go of its files and memory now, rather than when it is collected."""
        self._items.clear()
        self._batches.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _fetch(self) -> bool:
        if self._is_moving:
            raise FailedPreconditionError(
                "the scan was interrupted, or another thread is in it; begin a new one"
            )
        self._is_moving = True
        try:
            self._items.extend(self._batches.next(self._batch_size))
        except Error:
            self._is_moving = False
            raise
        self._is_moving = False
        self._batch_size = min(2 * self._batch_size, _LARGEST_BATCH)
        return bool(self._items)


class Changes(_Cursor[Change]):
    """An iterator over net changes, by vnode and key. For one thread at a time."""


class Scan(_Cursor[Row]):
    """An iterator over rows, as they were when it began. For one thread at a time.

    pyarrow, DuckDB and Polars read it as an Arrow stream. Each such read scans anew, from the
    first row.
    """

    def __init__(self, begin: Callable[[], _native.Scan]) -> None:
        self._begin = begin
        self._native = begin()
        super().__init__(self._native)

    def seek(self, vnode: int, key: Key) -> None:
        """Goes to the first row at or past this place in its order. The limit starts again."""
        was_moving, self._is_moving = self._is_moving, True
        try:
            self._native.seek(vnode, key)
        except (Error, TypeError):
            self._is_moving = was_moving
            raise
        self._items.clear()
        self._batch_size = _FIRST_BATCH
        self._is_moving = was_moving

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._begin().to_arrow()

    def to_arrow(self) -> "pyarrow.Table":
        """All its rows as a table of pyarrow, which must be installed."""
        import pyarrow

        reader = pyarrow.RecordBatchReader.from_stream(self)
        try:
            # A loop in Python, so that Ctrl-C is seen between batches.
            return pyarrow.Table.from_batches([batch for batch in reader], reader.schema)
        except OSError as error:
            raise error_in(str(error)) or error from None
