"""Vnodes: the partitions of a table."""

from collections.abc import Iterable

from tidemark import _native
from tidemark._values import Bytes, Vnodes


def vnode_of(partition_key: str | Bytes, vnode_count: int = 256) -> int:
    """The vnode of a partition key. It is the same in every language and release."""
    return _native.vnode_of(partition_key, vnode_count)


def share(index: int, count: int, vnode_count: int = 256) -> frozenset[int]:
    """The vnodes of worker `index` of `count`, as `rescale` deals them out."""
    return _native.share(index, count, vnode_count)


def plain(vnodes: Vnodes) -> int | str | list[int] | None:
    """As the native module takes them."""
    if vnodes is None or isinstance(vnodes, int | str):
        return vnodes
    if isinstance(vnodes, bytes | bytearray | memoryview):
        raise TypeError("vnodes must be ints, not bytes; is it a key?")
    return list(vnodes) if isinstance(vnodes, Iterable) else vnodes
