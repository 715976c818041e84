"""Gets, puts and scans from Python, beside rocksdict. docs/benchmarks.md has the method.

Prints JSON: for each operation, rocksdict's time over Tidemark's in each pair of runs.
"""

import argparse
import gc
import json
import random
import statistics
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import rocksdict

import tidemark

MEMORY_BYTES = 256 << 20
ROWS_PER_CHECKPOINT = 100_000
BATCH = 100

Item = TypeVar("Item")


@dataclass
class Input:
    rows: list[tuple[int, bytes, bytes]]
    wanted: list[tuple[int, bytes]]  # One in five is absent.


def make_input(count: int) -> Input:
    draw = random.Random(1)
    rows = [(draw.randrange(256), draw.randbytes(16), draw.randbytes(50) * 2) for _ in range(count)]
    wanted = [
        (vnode, key if draw.random() < 0.8 else draw.randbytes(16))
        for vnode, key, _ in draw.choices(rows, k=count)
    ]
    return Input(rows, wanted)


def pieces(items: list[Item], size: int) -> Iterator[list[Item]]:
    return (items[at : at + size] for at in range(0, len(items), size))


# Each engine has the same methods. One that reads returns how many bytes of values it got.
class Tidemark:
    def __init__(self, folder: str, given: Input) -> None:
        self.rows = given.rows
        # Copied, so that they lie in memory in the order of their use, as rocksdict's do.
        self.wanted = [(vnode, bytes(memoryview(key))) for vnode, key in given.wanted]
        self.store = tidemark.Store(folder, runtime=tidemark.Runtime(memory_bytes=MEMORY_BYTES))
        self.store.create_table("t", compression="lz4")
        self.writer = self.store.writer("t")

    def checkpoint(self) -> None:
        epoch = self.store.last_commit.epoch + 1
        self.writer.seal(epoch)
        self.store.commit(epoch)

    def put(self) -> None:
        put = self.writer.put
        for epoch in pieces(self.rows, ROWS_PER_CHECKPOINT):
            for vnode, key, value in epoch:
                put(vnode, key, value)
            self.checkpoint()
        self.store.wait_for_idle()

    def put_batches(self) -> None:
        for epoch in pieces(self.rows, ROWS_PER_CHECKPOINT):
            for batch in pieces(epoch, BATCH):
                self.writer.put_many(batch)
            self.checkpoint()
        self.store.wait_for_idle()

    def compact(self) -> None:
        self.store.compact("t")

    def get(self) -> int:
        get = self.writer.get
        return sum(len(get(vnode, key) or b"") for vnode, key in self.wanted)

    def get_batches(self) -> int:
        get = self.writer.multi_get
        return sum(len(value or b"") for keys in pieces(self.wanted, BATCH) for value in get(keys))

    def scan(self) -> int:
        return sum(len(row.value) for row in self.writer.scan())

    def digest(self) -> int:
        return zlib.crc32(b"".join(row.key + row.value for row in self.writer.scan()))

    def close(self) -> None:
        self.store.close()


class Rocksdict:
    """Raw bytes, no WAL, and its keys start with the vnode, which is joined to them beforehand."""

    def __init__(self, folder: str, given: Input) -> None:
        self.rows = [(bytes([vnode]) + key, value) for vnode, key, value in given.rows]
        self.wanted = [bytes([vnode]) + key for vnode, key in given.wanted]
        table = rocksdict.BlockBasedOptions()
        table.set_block_cache(rocksdict.Cache.new_hyper_clock_cache(MEMORY_BYTES, 4096))
        table.set_bloom_filter(10, False)
        table.set_block_restart_interval(4)
        table.set_data_block_index_type(rocksdict.DataBlockIndexType.binary_and_hash())
        options = rocksdict.Options(raw_mode=True)
        options.set_block_based_table_factory(table)
        options.set_compression_type(rocksdict.DBCompressionType.lz4())
        options.set_compaction_style(rocksdict.DBCompactionStyle.universal())
        options.increase_parallelism(4)
        # An unsorted memtable is by far its fastest for puts. No read here meets one.
        options.set_allow_concurrent_memtable_write(False)
        options.set_memtable_factory(rocksdict.MemtableFactory.vector())
        self.unlogged = rocksdict.WriteOptions()
        self.unlogged.disable_wal = True  # type: ignore  # Its stubs take this for a method.
        self.db: Any = rocksdict.Rdict(folder, options)
        self.db.set_write_options(self.unlogged)

    def put(self) -> None:
        db = self.db
        for epoch in pieces(self.rows, ROWS_PER_CHECKPOINT):
            for key, value in epoch:
                db[key] = value
            db.flush()

    def put_batches(self) -> None:
        for epoch in pieces(self.rows, ROWS_PER_CHECKPOINT):
            for rows in pieces(epoch, BATCH):
                batch = rocksdict.WriteBatch(raw_mode=True)
                for key, value in rows:
                    batch[key] = value
                self.db.write(batch, self.unlogged)
            self.db.flush()

    def compact(self) -> None:
        self.db.compact_range(None, None)

    def get(self) -> int:
        get = self.db.get
        return sum(len(get(key) or b"") for key in self.wanted)

    def get_batches(self) -> int:
        get = self.db.get
        return sum(len(value or b"") for keys in pieces(self.wanted, BATCH) for value in get(keys))

    def scan(self) -> int:
        return sum(len(value) for _, value in self.db.items())

    def digest(self) -> int:
        return zlib.crc32(b"".join(key[1:] + value for key, value in self.db.items()))

    def close(self) -> None:
        self.db.close()


def run(
    kind: type[Tidemark] | type[Rocksdict], count: int, parent: str | None
) -> tuple[dict[str, float], list[int | None]]:
    """The seconds of each operation, and all that was read."""
    given = make_input(count)
    seconds: dict[str, float] = {}
    answers: list[int | None] = []

    def measure(name: str, operation: Callable[[], int | None], repeats: int = 1) -> None:
        gc.freeze()  # So that the collector does not walk the input.
        times = []
        for _ in range(repeats):
            began = time.perf_counter()
            answers.append(operation())
            times.append(time.perf_counter() - began)
        seconds[name] = statistics.median(times)

    with tempfile.TemporaryDirectory(dir=parent) as folder:
        engine = kind(f"{folder}/batches", given)
        measure(f"puts, {BATCH} at a time", engine.put_batches)
        answers.append(engine.digest())
        engine.close()
        engine = kind(f"{folder}/single", given)
        measure("puts", engine.put)
        engine.compact()
        answers += [engine.digest(), engine.get()]  # These fill the cache.
        measure("gets", engine.get, repeats=3)
        measure(f"gets, {BATCH} at a time", engine.get_batches, repeats=3)
        measure("a scan", engine.scan, repeats=9)
        engine.close()
    return seconds, answers


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev python bench", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="500,000 rows in place of a million")
    parser.add_argument("--dir", help="where the stores go")
    flags = parser.parse_args()
    count = 500_000 if flags.quick else 1_000_000
    ratios: dict[str, list[float]] = {}
    for _ in range(3):
        results = []
        for kind in (Tidemark, Rocksdict):
            with ProcessPoolExecutor(1) as process:
                results.append(process.submit(run, kind, count, flags.dir).result())
        (ours, our_answers), (theirs, their_answers) = results
        if our_answers != their_answers:
            sys.exit("the engines disagree")
        for name in ours:
            ratios.setdefault(name, []).append(theirs[name] / ours[name])
        each = (
            f"{name} {ours[name] / count * 1e9:.0f} / {theirs[name] / count * 1e9:.0f}"
            for name in ours
        )
        print("ns a row, Tidemark / rocksdict:", "; ".join(each), file=sys.stderr)
    print(json.dumps(ratios))


if __name__ == "__main__":
    main()
