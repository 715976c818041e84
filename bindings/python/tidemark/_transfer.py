"""New stores from others, and commits as files."""

import os
from collections.abc import Iterable
from contextlib import closing

from tidemark import _native, _vnodes
from tidemark._opening import Log, Opening, Runtime
from tidemark._values import Bytes, CommitFile, Location, Part, S3Options, Vnodes


class CommitFiles:
    """All of one commit. Its files stay until this is collected, or the store is closed."""

    def __init__(self, native: _native.CommitFiles) -> None:
        self._native = native
        self.epoch: int = native.epoch()
        self.manifest: bytes = native.manifest()
        self.files: list[CommitFile] = native.files()

    def check(self, name: str) -> None:
        """Reads all of one file, and raises DataLossError if it is damaged."""
        self._native.check(name)


def merge(
    location: Location,
    sources: Iterable[Location | tuple[Location, Vnodes]],
    *,
    metadata: Bytes | None = None,
    durable: bool = True,
    runtime: Runtime | None = None,
    log: Log | None = None,
    s3: S3Options | None = None,
) -> None:
    """Makes a new store from disjoint vnodes of stores whose last commits have the same epoch.

    A source is a location, or (location, vnodes). `metadata` is needed if theirs differ.
    """
    _check_several(sources)
    pairs = [source if isinstance(source, tuple) else (source, None) for source in sources]
    plain = [(source, _vnodes.plain(vnodes)) for source, vnodes in pairs]
    with closing(Opening(runtime, log, s3, durable=durable)) as opening:
        _native.merge(location, plain, metadata, opening)


def rescale(
    location: Location,
    sources: Iterable[Location],
    index: int,
    count: int,
    *,
    metadata: Bytes | None = None,
    durable: bool = True,
    runtime: Runtime | None = None,
    log: Log | None = None,
    s3: S3Options | None = None,
) -> None:
    """Makes the store of worker `index` of `count`: its share of each table, from the sources."""
    _check_several(sources)
    with closing(Opening(runtime, log, s3, durable=durable)) as opening:
        _native.rescale(location, list(sources), index, count, metadata, opening)


def assemble(
    location: Location,
    parts: Iterable[Part],
    *,
    empty_vnodes: Vnodes = (),
    mix_epochs: bool = False,
    check_files: bool = False,
    metadata: Bytes | None = None,
    durable: bool = True,
    runtime: Runtime | None = None,
    log: Log | None = None,
    s3: S3Options | None = None,
) -> None:
    """Makes a new store from disjoint vnodes of commits that `Store.commit_as_files` gave.

    It holds `empty_vnodes` too. With `mix_epochs` the parts may be of different epochs, and with
    `check_files` every file is read, also one that is linked.
    """
    with closing(Opening(runtime, log, s3, durable=durable)) as opening:
        _native.assemble(
            location,
            [_plain(part) for part in parts],
            _vnodes.plain(empty_vnodes),
            bool(mix_epochs),
            bool(check_files),
            metadata,
            opening,
        )


def files_of(part: Part) -> list[CommitFile]:
    """The files that `assemble` takes from the part. Does no I/O."""
    return _native.files_of(_plain(part))


def _plain(part: Part) -> tuple[object, ...]:
    return part.manifest, part.location, _vnodes.plain(part.vnodes)


def _check_several(sources: object) -> None:
    if isinstance(sources, str | os.PathLike):
        raise TypeError("sources must be a list of locations, not one location")
