"""Tidemark: an embedded state store for stream processors.

A job writes rows, seals an epoch at each barrier, and commits it together with its input position:

    with tidemark.Store("state") as store:
        store.create_table("counts", key=("int64", "string"))
        with store.writer("counts") as counts:
            counts.put(0, (2, "ada"), b"5")
            counts.seal(1, watermark=(2,))
        store.commit(1, metadata=b"offset:3")
        print(list(store.snapshot().table("counts").scan()))
"""

from tidemark import _native
from tidemark._errors import (
    AbortedError,
    AlreadyExistsError,
    DataLossError,
    DeadlineExceededError,
    Error,
    FailedPreconditionError,
    InternalError,
    InvalidArgumentError,
    NotFoundError,
    OutOfRangeError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnavailableError,
    UnimplementedError,
    UnknownError,
)
from tidemark._native import Change, Row
from tidemark._opening import Runtime
from tidemark._scan import Changes, Scan
from tidemark._snapshot import Snapshot
from tidemark._store import Store, prometheus
from tidemark._table import Table, Writer
from tidemark._transfer import CommitFiles, assemble, files_of, merge, rescale
from tidemark._values import (
    Commit,
    CommitFile,
    Key,
    Part,
    RawKey,
    Retention,
    S3Credentials,
    S3Options,
    TableOptions,
    Vnodes,
)
from tidemark._vnodes import share, vnode_of

__version__: str = _native.version

__all__ = [
    "AbortedError",
    "AlreadyExistsError",
    "Change",
    "Changes",
    "Commit",
    "CommitFile",
    "CommitFiles",
    "DataLossError",
    "DeadlineExceededError",
    "Error",
    "FailedPreconditionError",
    "InternalError",
    "InvalidArgumentError",
    "Key",
    "NotFoundError",
    "OutOfRangeError",
    "Part",
    "PermissionDeniedError",
    "RawKey",
    "ResourceExhaustedError",
    "Retention",
    "Row",
    "Runtime",
    "S3Credentials",
    "S3Options",
    "Scan",
    "Snapshot",
    "Store",
    "Table",
    "TableOptions",
    "UnavailableError",
    "UnimplementedError",
    "UnknownError",
    "Vnodes",
    "Writer",
    "assemble",
    "files_of",
    "merge",
    "prometheus",
    "rescale",
    "share",
    "vnode_of",
]

# Tracebacks and pickles name an error as its users do.
for _error in (Error, *Error.__subclasses__()):
    _error.__module__ = __name__
