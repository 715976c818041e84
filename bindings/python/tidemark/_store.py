"""A store: named tables that are committed together."""

import dataclasses
import math
import os
import time as clock
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from datetime import datetime, timedelta
from typing import Any

from tidemark import _native, _vnodes
from tidemark._errors import DeadlineExceededError, InvalidArgumentError, NotFoundError
from tidemark._futures import Waiters
from tidemark._opening import Log, Opening, Runtime
from tidemark._snapshot import Snapshot
from tidemark._table import Writer
from tidemark._transfer import CommitFiles
from tidemark._values import (
    Bytes,
    Commit,
    Compression,
    Field,
    Location,
    Retention,
    S3Options,
    TableOptions,
    Vnodes,
    WatermarkKind,
    unix_nanos,
)

_LONGEST_WAIT_SECONDS = 2  # A wait that Ctrl-C leaves behind goes on for at most so long.


class Store:
    """A store in a directory or under s3://bucket/prefix. Thread-safe.

    One process writes a store. With `read_only`, any number can read it beside that one. A store
    that is missing is made, unless `create` is false. `log` gets lines about background work, on a
    thread of its own. A local store that is not `durable` syncs nothing, and is refused once the
    machine has restarted.

    It closes at the end of a `with`, or else once it and all that came from it are collected. A
    callback that refers to it keeps it from that.
    """

    def __init__(
        self,
        location: Location,
        *,
        read_only: bool = False,
        create: bool = True,
        durable: bool = True,
        runtime: Runtime | None = None,
        log: Log | None = None,
        s3: S3Options | None = None,
    ) -> None:
        self.location = os.fspath(location)
        self._process = os.getpid()
        self._waiters = Waiters()
        self._opening = Opening(
            runtime, log, s3, durable=durable, create=create, read_only=read_only
        )
        try:
            self._native = _native.open(self.location, self._opening)
        except BaseException:
            self._opening.close()
            raise

    def __repr__(self) -> str:
        return f"<tidemark.Store {self.location!r}>"

    def close(self) -> None:
        """Waits for commits under way, and gives up the rest. In a forked child it does nothing."""
        if os.getpid() != self._process:
            return
        try:
            self._native.close()
        finally:
            self._opening.close()

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Tables.

    def create_table(
        self,
        name: str,
        *,
        key: Sequence[Field] = (),
        vnode_count: int = 256,
        watermark: WatermarkKind = "ascending",
        prefix_length: int = 0,
        prefix_fields: int = 0,
        compression: Compression = "auto",
    ) -> None:
        """Makes a table, unless it is there with the same options.

        With the fields of a `key`, its keys are tuples. `watermark` says which rows one expires:
        those with lower keys, higher keys or earlier times. The first `prefix_fields` fields of a
        key, or its first `prefix_length` bytes, name one map or list.
        """
        options = TableOptions(
            _fields(key), vnode_count, watermark, prefix_length, prefix_fields, compression
        )
        self._native.create_table(name, options)

    def alter_table(
        self,
        name: str,
        *,
        key: Sequence[Field] | None = None,
        prefix_length: int | None = None,
        prefix_fields: int | None = None,
        compression: Compression | None = None,
    ) -> None:
        """Changes the options that are given, and keeps all rows. No writer may be open on it."""
        options = self.tables.get(name)
        if options is None:
            raise NotFoundError(f"there is no table {name!r}")
        given: dict[str, Any] = {
            "key": None if key is None else _fields(key),
            "prefix_length": prefix_length,
            "prefix_fields": prefix_fields,
            "compression": compression,
        }
        changed = {option: value for option, value in given.items() if value is not None}
        self._native.alter_table(name, dataclasses.replace(options, **changed))

    def drop_table(self, name: str) -> None:
        """Removes a table with its history. No writer may be open on it."""
        self._native.drop_table(name)

    @property
    def tables(self) -> dict[str, TableOptions]:
        """Each table's options, by its name."""
        return self._native.tables()

    def vnodes(self, table: str | None = None) -> frozenset[int] | None:
        """Those that the store holds in one table, or in every table. None stands for all."""
        return self._native.held_vnodes() if table is None else self._native.vnodes_of(table)

    # Writing.

    def writer(
        self, table: str, vnodes: Vnodes = None, *, first_epoch: int = 0, raw_keys: bool = False
    ) -> Writer:
        """A writer that owns these vnodes. Commits below `first_epoch` do not involve it."""
        return Writer(
            table, self._native.writer(table, _vnodes.plain(vnodes), first_epoch, bool(raw_keys))
        )

    def commit(
        self, epoch: int, metadata: Bytes = b"", *, sync: bool = True, time: datetime | None = None
    ) -> None:
        """Makes all that is sealed up to `epoch` durable and visible, in all tables or in none.

        `metadata` goes with it: source offsets, say. Without `sync` it survives the process, but
        perhaps not the machine. After Ctrl-C it may still happen, as `last_commit` will tell.
        """
        self._native.commit(epoch, _commit_options(metadata, sync, time))

    def commit_async(
        self, epoch: int, metadata: Bytes = b"", *, sync: bool = True, time: datetime | None = None
    ) -> Future[None]:
        """Begins a `commit`, which cannot be cancelled. With 64 under way, it waits for one.

        The futures end in order, so a callback of one must not wait for a later one.
        """
        return self._waiters.future_of(
            self._native.commit_async(epoch, _commit_options(metadata, sync, time)).wait
        )

    def commit_as_files(
        self, epoch: int, metadata: Bytes = b"", *, sync: bool = True, time: datetime | None = None
    ) -> Future[CommitFiles]:
        """As `commit_async`, but gives the commit as files, for a host that keeps checkpoints."""
        pending = self._native.commit_as_files(epoch, _commit_options(metadata, sync, time))
        return self._waiters.future_of(lambda: CommitFiles(pending.wait()))

    # History.

    @property
    def last_commit(self) -> Commit:
        """In a new store, that of epoch 0."""
        return self._native.last_commit()

    @property
    def commits(self) -> list[Commit]:
        """The retained commits, oldest first."""
        return self._native.commits()

    def snapshot(self, epoch: int | None = None) -> Snapshot:
        """All tables at a retained epoch, by default that of the last commit."""
        return Snapshot(self._native.snapshot(epoch))

    def epoch_at(self, time: datetime) -> int:
        """The epoch of the last commit at or before `time`, which must have a zone."""
        return self._native.epoch_at(unix_nanos(time) + 999)  # All of its microsecond.

    @property
    def retention(self) -> Retention:
        """How long commits are kept."""
        commits, seconds = self._native.retention()
        return Retention(commits, timedelta(seconds=seconds))

    def set_retention(self, commits: int | None = 2, age: timedelta = timedelta(0)) -> None:
        """Keeps so many commits, or with None all, and those needed to read back over `age`."""
        if not isinstance(age, timedelta):
            raise TypeError(f"age must be a timedelta, not {type(age).__name__}")
        self._native.set_retention(commits, math.ceil(age.total_seconds()))

    @property
    def safe_epoch(self) -> int:
        """The oldest epoch that can be read."""
        return self._native.safe_epoch()

    def advance_safe_epoch(self, epoch: int) -> None:
        """Lets go of the history below `epoch`."""
        self._native.advance_safe_epoch(epoch)

    def rollback(self, epoch: int) -> None:
        """Goes back to a retained commit, durably. No writer may be open."""
        self._native.rollback(epoch)

    # Following.

    def refresh(self) -> None:
        """Catches a read-only store up with the writer."""
        self._native.refresh()

    def wait_for_commit(self, after: Commit, timeout: float | timedelta | None = None) -> Commit:
        """Waits until the last commit is other than `after`, and returns it.

        Raises DeadlineExceededError after `timeout` seconds.
        """
        if isinstance(timeout, timedelta):
            timeout = timeout.total_seconds()
        if timeout is not None and not timeout >= 0:
            raise InvalidArgumentError(f"timeout is {timeout}; it takes seconds from 0, or None")
        deadline = clock.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            seconds = min(max(deadline - clock.monotonic(), 0), _LONGEST_WAIT_SECONDS)
            try:
                return self._native.wait_for_commit(after, math.ceil(seconds * 1000))
            except DeadlineExceededError:
                if clock.monotonic() >= deadline:
                    message = f"no commit followed that of epoch {after.epoch} in {timeout} s"
                    raise DeadlineExceededError(message) from None

    # Upkeep.

    def flush(self) -> None:
        """Moves committed rows from the journal to SSTs."""
        self._native.flush()

    def compact(self, table: str) -> None:
        """Leaves one run of files, which holds only what a retained epoch needs."""
        self._native.compact(table)

    def wait_for_idle(self) -> None:
        """Waits until no background work is running or due."""
        self._native.wait_for_idle()

    def stats(self) -> dict[str, Any]:
        """Counters and gauges by layer, like `["write"]["puts"]` or `["tables"][name]["bytes"]`."""
        return self._native.stats().to_dict()

    def prometheus(self, labels: Mapping[str, str] | None = None, *, vnodes: bool = False) -> str:
        """The statistics in Prometheus's text format. `vnodes` adds series for each vnode."""
        return prometheus([(self, labels or {})], vnodes=vnodes)


def prometheus(stores: Iterable[tuple[Store, Mapping[str, str]]], *, vnodes: bool = False) -> str:
    """One text for several (store, labels), whose labels must differ."""
    return _native.prometheus(
        [(store._native.stats(), dict(labels)) for store, labels in stores], bool(vnodes)
    )


def _fields(key: Sequence[Field]) -> tuple[Field, ...]:
    fields = tuple(key)
    if isinstance(key, str | set) or not all(isinstance(field, str) for field in fields):
        raise TypeError(f'key must be names of fields, like ("int64", "string"), not {key!r}')
    return fields


def _commit_options(metadata: Bytes, sync: bool, time: datetime | None) -> tuple[object, ...]:
    return metadata, sync, None if time is None else unix_nanos(time)
