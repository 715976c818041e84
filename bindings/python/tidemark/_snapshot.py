"""Reading the past."""

from tidemark import _vnodes
from tidemark._errors import FailedPreconditionError
from tidemark._native import Snapshot as NativeSnapshot
from tidemark._scan import Changes
from tidemark._table import Table
from tidemark._values import Commit, Location, Vnodes


class Snapshot:
    """All tables at one committed epoch. Thread-safe.

    It keeps its answers and its files until it is closed or collected. In a read-only store it is
    good for as long as the writer retains its commit.
    """

    def __init__(self, native: NativeSnapshot) -> None:
        self.epoch: int = native.epoch()
        self._held: NativeSnapshot | None = native

    def __repr__(self) -> str:
        return f"<tidemark.Snapshot at epoch {self.epoch}>"

    def close(self) -> None:
        """Lets go of its files, but for those of tables and scans that are still in use."""
        self._held = None

    def __enter__(self) -> "Snapshot":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _native(self) -> NativeSnapshot:
        if (held := self._held) is None:
            raise FailedPreconditionError("the snapshot is closed")
        return held

    @property
    def commit(self) -> Commit:
        """The commit of its epoch: what to give `changes_since` next."""
        return self._native.commit()

    def table(self, name: str, *, raw_keys: bool = False) -> Table:
        """One table. With `raw_keys`, its keys are bytes even if it has a key format."""
        return Table(name, self._native.table(name, bool(raw_keys)))

    def changes(
        self, table: str, epoch: int, vnodes: Vnodes = None, *, raw_keys: bool = False
    ) -> Changes:
        """The keys that differ between an earlier `epoch` and this one. Expiry is no change."""
        return Changes(self._native.changes(table, epoch, _vnodes.plain(vnodes), bool(raw_keys)))

    def changes_since(
        self, table: str, seen: Commit, vnodes: Vnodes = None, *, raw_keys: bool = False
    ) -> Changes:
        """All that turns a copy of the table at `seen` into this one, expired rows included.

        Raises OutOfRangeError if `seen` is no longer retained, or was rolled back: scan anew.
        """
        return Changes(
            self._native.changes_since(table, seen, _vnodes.plain(vnodes), bool(raw_keys))
        )

    def export(self, location: Location, vnodes: Vnodes = None) -> None:
        """Makes `location` a store of its own, or brings an earlier export there up to date."""
        self._native.export(location, _vnodes.plain(vnodes))
