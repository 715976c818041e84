"""Plain values. The native module makes and reads these by their names and order."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from typing import Any, Literal, TypeAlias

from tidemark._errors import InvalidArgumentError

Bytes: TypeAlias = bytes | bytearray | memoryview
Location: TypeAlias = str | os.PathLike[str]
Field: TypeAlias = Literal["int64", "uint64", "double", "string", "sized", "rest"]
WatermarkKind: TypeAlias = Literal["ascending", "descending", "time"]
Compression: TypeAlias = Literal["auto", "none", "lz4", "zstd"]

Key: TypeAlias = tuple[Any, ...] | Bytes
"""A tuple in a table with a key format, and otherwise bytes."""

Vnodes: TypeAlias = int | str | Iterable[int] | None
"""One vnode, several, a text like "0-63,128", or None for all."""

_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


class RawKey(bytes):
    """The stored bytes of a key, in a table whose format they need not fit."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"RawKey({bytes(self)!r})"


@dataclass(frozen=True)
class TableOptions:
    """What a table is made with. `Store.create_table` explains each."""

    key: tuple[Field, ...] = ()
    vnode_count: int = 256
    watermark: WatermarkKind = "ascending"
    prefix_length: int = 0
    prefix_fields: int = 0
    compression: Compression = "auto"


@dataclass(frozen=True)
class Commit:
    """One commit. Its `id` tells it from another of its epoch, after a rollback."""

    epoch: int
    time_ns: int
    metadata: bytes
    id: int

    @property
    def time(self) -> datetime:
        """When it was made, in UTC."""
        return _UNIX_EPOCH + timedelta(microseconds=self.time_ns // 1000)


@dataclass(frozen=True)
class Retention:
    """A commit is kept while either rule keeps it. With `commits` of None, all are."""

    commits: int | None = 2
    age: timedelta = timedelta(0)


@dataclass(frozen=True)
class CommitFile:
    """A file of a commit. Its name never stands for other bytes."""

    name: str
    path: str
    bytes: int
    vnodes: frozenset[int] | None


@dataclass(frozen=True)
class Part:
    """Some vnodes of a commit, whose files lie under `location` by their names."""

    manifest: bytes = field(repr=False)
    location: Location
    vnodes: Vnodes = None


@dataclass(frozen=True)
class S3Credentials:
    """The keys for a bucket."""

    access_key_id: str
    secret_access_key: str = field(repr=False)
    session_token: str = field(default="", repr=False)
    expires: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class S3Options:
    """For locations like s3://bucket/prefix.

    What is left empty comes from the AWS_* variables and files. `refresh_credentials` is called on
    a thread of its own, at first and before its answer expires. `discover_credentials` looks for a
    role as AWS's tools do. An attempt fails once it has stood still for `timeout` seconds, and a
    request is repeated for `retry_for` seconds.
    """

    endpoint: str = ""
    region: str = ""
    credentials: S3Credentials | None = None
    refresh_credentials: Callable[[], S3Credentials] | None = None
    discover_credentials: bool = False
    kms_key_id: str = ""
    timeout: float = 10
    retry_for: float = 20


def unix_nanos(time: datetime) -> int:
    if not isinstance(time, datetime):
        raise TypeError(f"a time must be a datetime, not {type(time).__name__}")
    if time.utcoffset() is None:
        raise InvalidArgumentError(f"{time} has no zone; give it one, as with .astimezone()")
    return (time - _UNIX_EPOCH) // timedelta(microseconds=1) * 1000
