"""One exception for each of the engine's status codes."""

from typing import ClassVar


class Error(Exception):
    """The base of all that Tidemark raises, but for a TypeError."""

    code: ClassVar[str]
    """The status code's name, as the manual and the command line give it."""


class UnknownError(Error):
    """A write may or may not have happened. Reopen the store, and read its last commit."""

    code = "UNKNOWN"


class InvalidArgumentError(Error, ValueError):
    """The call makes no sense, or is past a limit. It changed nothing."""

    code = "INVALID_ARGUMENT"


class DeadlineExceededError(Error, TimeoutError):
    """No new commit came in time."""

    code = "DEADLINE_EXCEEDED"


class NotFoundError(Error, LookupError):
    """There is no such store or table. An absent row is None instead."""

    code = "NOT_FOUND"


class AlreadyExistsError(Error):
    """A table of that name has other options, or the location is in use."""

    code = "ALREADY_EXISTS"


class PermissionDeniedError(Error):
    """The file system or the bucket refused."""

    code = "PERMISSION_DENIED"


class ResourceExhaustedError(Error):
    """Disk space, memory or descriptors ran out."""

    code = "RESOURCE_EXHAUSTED"


class FailedPreconditionError(Error):
    """The call does not fit the state of things: closed, locked, read-only or forked, say."""

    code = "FAILED_PRECONDITION"


class AbortedError(Error):
    """Another writer has taken the store over."""

    code = "ABORTED"


class OutOfRangeError(Error):
    """That epoch, time or commit is not retained."""

    code = "OUT_OF_RANGE"


class UnimplementedError(Error):
    """This build or server cannot do that."""

    code = "UNIMPLEMENTED"


class InternalError(Error):
    """A fault of Tidemark's own."""

    code = "INTERNAL"


class UnavailableError(Error):
    """Storage failed, and nothing was changed. The call may be tried again."""

    code = "UNAVAILABLE"


class DataLossError(Error):
    """Stored bytes are damaged or missing. `tidemark verify` says more."""

    code = "DATA_LOSS"


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def error_in(status: str) -> Error | None:
    """The exception for a status that is written like "NOT_FOUND: there is no table t"."""
    code, _, message = status.partition(": ")
    return _BY_CODE[code](message) if code in _BY_CODE else None


def error_of(status: bytes) -> Error:
    text = status.decode(errors="backslashreplace")
    return error_in(text) or UnknownError(text)
