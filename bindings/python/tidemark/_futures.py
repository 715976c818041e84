"""Futures of commits that are under way."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from tidemark._errors import FailedPreconditionError

_Result = TypeVar("_Result")


class _CommitFuture(Future[_Result]):
    def __init__(self) -> None:
        super().__init__()
        self._process = os.getpid()
        self.set_running_or_notify_cancel()

    def result(self, timeout: float | None = None) -> _Result:
        self._check_process()
        return super().result(timeout)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._check_process()
        return super().exception(timeout)

    def _check_process(self) -> None:
        if os.getpid() != self._process:
            raise FailedPreconditionError("this commit belongs to the process before the fork")


class Waiters:
    """Ends one store's futures in the order of their commits."""

    def __init__(self) -> None:
        self._last: threading.Thread | None = None

    def future_of(self, wait: Callable[[], _Result]) -> Future[_Result]:
        future: Future[_Result] = _CommitFuture()
        earlier, pending = self._last, [wait]

        def run() -> None:
            if earlier:
                earlier.join()
            try:
                result = pending.pop()()  # So that the store is let go before anyone hears of it.
            except Exception as error:
                future.set_exception(error)
            else:
                future.set_result(result)

        # No daemon, so that the interpreter ends only after the commit.
        thread = threading.Thread(name="tidemark-commit", target=run, daemon=False)
        thread.start()
        self._last = thread
        return future
