"""Iterators over rows and changes."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Generic, TypeVar

from tidemark import _native
from tidemark._errors import FailedPreconditionError, error_in
from tidemark._native import Change, Row
from tidemark._values import Key

if TYPE_CHECKING:
    import pyarrow

_Item = TypeVar("_Item")
_Self = TypeVar("_Self")


class _Cursor(Generic[_Item]):
    def __init__(self, items: "_native.Cursor[_Item]") -> None:
        self._items = items

    def __iter__(self) -> Iterator[_Item]:
        return self._items  # So a loop runs no Python code of ours.

    def __next__(self) -> _Item:
        return next(self._items)

    def close(self) -> None:
        """Lets go of its files and memory now, rather than when it is collected."""
        self._items.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Changes(_Cursor[Change]):
    """An iterator over net changes, by vnode and key. For one thread at a time."""


class Scan(_Cursor[Row]):
    """An iterator over rows, as they were when it began. For one thread at a time.

    Until it is moved, pyarrow, DuckDB and Polars can read it as an Arrow stream instead. Each such
    read is a new scan with the same options, so a writer's shows the rows of that moment.
    """

    def __init__(self, begin: Callable[[], _native.Scan]) -> None:
        self._begin = begin
        self._native = begin()
        super().__init__(self._native)

    def seek(self, vnode: int, key: Key) -> None:
        """Goes to the first row at or past this place in its order. The limit starts again."""
        self._native.seek(vnode, key)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        if not self._native.is_fresh():
            raise FailedPreconditionError("a scan that was moved or closed is no Arrow stream")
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
