"""What a store is opened with: its runtime, and the threads that run its callbacks."""

import sys
import threading
from collections.abc import Callable
from typing import TypeAlias

from tidemark import _native
from tidemark._values import Location, S3Credentials, S3Options

Log: TypeAlias = Callable[[str], object]

_LOG_PATIENCE_SECONDS = 5  # The log may be waiting for a lock that the closing thread holds.


class Runtime:
    """Memory, caches and threads, which any number of stores can share.

    `memory_bytes` covers buffers, caches and indexes together. With a `cache_directory`, stores on
    S3 keep up to `cache_bytes` of their files there. `background_threads` of 0 follows the cores.
    """

    def __init__(
        self,
        *,
        memory_bytes: int = 256 << 20,
        background_threads: int = 0,
        cache_directory: Location | None = None,
        cache_bytes: int = 8 << 30,
    ) -> None:
        self._native = _native.new_runtime(
            memory_bytes, background_threads, cache_directory or "", cache_bytes
        )


class Opening:
    """The native module reads these attributes. `close` ends the threads."""

    def __init__(
        self,
        runtime: Runtime | None,
        log: Log | None,
        s3: S3Options | None,
        *,
        durable: bool,
        create: bool = True,
        read_only: bool = False,
    ) -> None:
        _check_type("runtime", runtime, Runtime)
        _check_type("s3", s3, S3Options)
        if log is not None and not callable(log):
            raise TypeError(f"log must be a function, like print, not {type(log).__name__}")
        self.create = create
        self.read_only = read_only
        self.durable = durable
        self.runtime = runtime._native if runtime else None
        self.s3 = s3 or S3Options()
        self.log_lines = self.credential_requests = None
        self._logger = None
        if log is not None:
            self.log_lines = _native.Mailbox()
            self._logger = _start("tidemark-log", _pass_on_lines, self.log_lines, log)
        if (refresh := self.s3.refresh_credentials) is not None:
            self.credential_requests = _native.Mailbox()
            _start("tidemark-credentials", _answer_requests, self.credential_requests, refresh)

    def close(self) -> None:
        """Waits a while for the log to have had all its lines."""
        for mailbox in (self.log_lines, self.credential_requests):
            if mailbox:
                mailbox.close()
        if (
            self._logger
            and self._logger is not threading.current_thread()
            and not sys.is_finalizing()
        ):
            self._logger.join(_LOG_PATIENCE_SECONDS)


def _check_type(name: str, value: object, kind: type) -> None:
    if value is not None and not isinstance(value, kind):
        raise TypeError(f"{name} must be a tidemark.{kind.__name__}, not {type(value).__name__}")


def _start(name: str, target: Callable[..., None], *args: object) -> threading.Thread:
    thread = threading.Thread(name=name, target=target, args=args, daemon=True)
    thread.start()
    return thread


def _pass_on_lines(mailbox: _native.Mailbox, log: Log) -> None:
    while letter := mailbox.next():
        try:
            log(letter.text())
        except Exception:
            sys.excepthook(*sys.exc_info())


def _answer_requests(mailbox: _native.Mailbox, refresh: Callable[[], S3Credentials]) -> None:
    while letter := mailbox.next():
        try:
            letter.answer(refresh())
        except Exception as error:
            letter.refuse(f"refresh_credentials raised {error!r}")
