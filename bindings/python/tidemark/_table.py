"""Reading and writing one table."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from tidemark import _native, _vnodes
from tidemark._native import Row
from tidemark._scan import Scan
from tidemark._values import Bytes, Key, TableOptions, Vnodes

if TYPE_CHECKING:
    import pyarrow

_PUTS_AT_ONCE = 512


class Table:
    """Reads one table. Thread-safe.

    pyarrow, DuckDB and Polars read it as an Arrow stream, with the columns `vnode`, `key` or else
    `key_0`, `key_1` and so on, `value`, and in a time table `time`.
    """

    def __init__(self, name: str, native: _native.Table) -> None:
        self.name = name
        self._native = native

    def __repr__(self) -> str:
        return f"<tidemark.{type(self).__name__} {self.name!r}>"

    @property
    def options(self) -> TableOptions:
        """What the table was made with."""
        return self._native.options()

    def get(self, vnode: int, key: Key) -> bytes | None:
        """The value, or None."""
        return self._native.get(vnode, key, False)

    def get_row(self, vnode: int, key: Key) -> Row | None:
        """The row with its time, or None."""
        return self._native.get(vnode, key, True)

    def multi_get(self, keys: Iterable[tuple[int, Key]]) -> list[bytes | None]:
        """A `get` of each (vnode, key), with their waits overlapped."""
        return self._native.multi_get(list(keys), False)

    def multi_get_rows(self, keys: Iterable[tuple[int, Key]]) -> list[Row | None]:
        """A `get_row` of each (vnode, key), with their waits overlapped."""
        return self._native.multi_get(list(keys), True)

    def scan(
        self,
        vnodes: Vnodes = None,
        *,
        start: Key | None = None,
        stop: Key | None = None,
        prefix: Key | None = None,
        since: int | None = None,
        reverse: bool = False,
        by_key: bool = False,
        limit: int | None = None,
        warmup: Literal["none", "raw", "decoded"] = "decoded",
    ) -> Scan:
        """The rows in order of vnode and key, or with `by_key` of key and vnode.

        In either direction it gives the keys from `start` up to but without `stop`. These and
        `prefix` may have just the leading fields. `since` is the least time in a time table.
        `warmup` changes when bytes are read, and never the answer.
        """
        return Scan(
            partial(
                self._native.scan,
                _vnodes.plain(vnodes),
                start,
                stop,
                prefix,
                since,
                bool(reverse),
                bool(by_key),
                limit,
                warmup,
            )
        )

    def watermark(self, vnode: int) -> Key | int | None:
        """The vnode's watermark: a key, or in a time table a time."""
        return self._native.watermark(vnode)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scan()._native.to_arrow()

    def to_arrow(self) -> "pyarrow.Table":
        """All rows as a table of pyarrow, which must be installed. A `scan` gives just some."""
        return self.scan().to_arrow()


class Writer(Table):
    """Writes some vnodes of one table, and reads its own writes. Threads take turns at it.

    Seal or discard its writes before it is closed. Otherwise their epoch is incomplete, and commits
    fail until the store is rolled back or opened again.
    """

    def put(self, vnode: int, key: Key, value: Bytes, time: int | None = None) -> None:
        """Sets a row. It has a `time` in a time table, and only there."""
        self._native.put(vnode, key, value, time)

    def put_many(self, rows: Iterable[Sequence[Any]]) -> None:
        """A `put` of each (vnode, key, value) or `Row`, up to the first that fails.

        A list goes faster than a generator, whose every row is put before it makes the next.
        """
        if isinstance(rows, list):
            for at in range(0, len(rows), _PUTS_AT_ONCE):
                self._native.put_many(rows[at : at + _PUTS_AT_ONCE])
        else:
            for row in rows:
                self.put(*row)

    def delete(self, vnode: int, key: Key) -> None:
        """Removes a row, if there is one."""
        self._native.delete(vnode, key)

    def append(self, vnode: int, prefix: Key, value: Bytes, time: int | None = None) -> Key:
        """Adds to the end of the list under one whole prefix, unread. Returns the new row's key."""
        return self._native.append(vnode, prefix, value, time)

    def delete_prefix(self, vnode: int, prefix: Key) -> None:
        """Clears the map or list under one whole prefix, with one write."""
        self._native.delete_prefix(vnode, prefix)

    def seal(
        self,
        epoch: int,
        *,
        watermark: Key | int | None = None,
        watermarks: Iterable[tuple[Vnodes, Key | int]] = (),
    ) -> None:
        """Labels the unsealed writes with `epoch`, for `Store.commit`.

        `watermark` expires rows in all the writer's vnodes. Then each (vnodes, watermark) of
        `watermarks` does so in some. One is a key's leading fields, or in a time table a time.
        """
        if isinstance(watermarks, Mapping):
            raise TypeError(
                "watermarks must be pairs of (vnodes, watermark), like a dict's items()"
            )
        bounds = [(_vnodes.plain(vnodes), bound) for vnodes, bound in watermarks]
        self._native.seal(epoch, bounds if watermark is None else [(None, watermark), *bounds])

    def discard(self) -> None:
        """Gives up the unsealed writes on purpose."""
        self._native.discard()

    def close(self) -> None:
        """Frees its vnodes for another writer. What it sealed stays."""
        self._native.close()

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
