import inspect
import pathlib
import re
import shutil
import threading
from datetime import datetime, timedelta, timezone

import pytest

import tidemark
from tidemark import Store

ROOT = pathlib.Path(__file__).resolve().parents[2]


def write(store, epoch, rows, **options):
    with store.writer("t") as writer:
        for vnode, key, value in rows:
            writer.delete(vnode, key) if value is None else writer.put(vnode, key, value)
        writer.seal(epoch)
    store.commit(epoch, **options)


def rows_of(location):
    with Store(location, read_only=True) as store:
        return [row[:3] for row in store.snapshot().table("t").scan()]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manual_prints_what_it_says(run, page):
    program = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    expected = re.findall(r"print\(.*\)  # (.*)", program)
    assert expected
    assert run(program).splitlines() == expected


def test_all_that_is_public_has_a_docstring():
    for name in set(tidemark.__all__) - {"Key", "Vnodes"}:
        value = getattr(tidemark, name)
        members = [
            member
            for part, member in vars(value).items()
            if part[0] != "_" and isinstance(member, property | type(write))
        ]
        assert all(inspect.getdoc(each) for each in [value, *members]), name
    assert f'version = "{tidemark.__version__}"' in (ROOT / "pyproject.toml").read_text()


def test_statuses_are_exceptions(store):
    with pytest.raises(tidemark.NotFoundError, match="absent"):
        Store("absent", create=False)
    with pytest.raises(tidemark.NotFoundError, match="nothing"):
        store.writer("nothing")
    with pytest.raises(tidemark.FailedPreconditionError):
        Store("state")
    with pytest.raises(tidemark.AlreadyExistsError):
        store.create_table("t", vnode_count=8)
    with pytest.raises(tidemark.OutOfRangeError):
        store.snapshot(9)
    with pytest.raises(ValueError, match="it takes auto, none, lz4, zstd"):
        store.create_table("u", compression="gzip")
    with pytest.raises(TypeError, match="names of fields"):
        store.create_table("u", key=(int, str))
    with pytest.raises(tidemark.InvalidArgumentError, match="lost a slash"):
        Store(pathlib.Path("s3://bucket/prefix"))
    assert list(store.tables) == ["t"]


def test_damage_is_an_error_and_no_shorter_table(store):
    write(store, 1, [(0, b"%06d" % n, b"%d" % n**3) for n in range(50_000)])
    store.compact("t")
    store.close()
    (file,) = pathlib.Path("state/sst").iterdir()
    with file.open("r+b") as out:
        out.seek(file.stat().st_size // 2)
        out.write(b"damage")
    table = Store("state").snapshot().table("t")
    scan = table.scan()
    for read in (lambda: list(scan), lambda: next(scan), table.to_arrow):
        with pytest.raises(tidemark.DataLossError):
            read()


def test_a_writer_left_by_an_exception_commits_no_half_epoch(store):
    with pytest.raises(ZeroDivisionError), store.writer("t") as writer:
        writer.put(0, b"a", b"1")
        raise ZeroDivisionError
    with pytest.raises(tidemark.FailedPreconditionError):
        store.commit(1)


def test_a_snapshot_keeps_the_key_format_that_it_was_taken_with(store):
    write(store, 1, [(0, b"ada\0\1", b"1")])
    before = store.snapshot()
    store.alter_table("t", key=iter(["string"]))
    store.alter_table("t", compression="zstd")
    assert store.tables == {"t": tidemark.TableOptions(key=("string",), compression="zstd")}
    assert store.snapshot().table("t").get(0, ("ada",)) == b"1"
    store.drop_table("t")
    with before:
        assert before.table("t").get(0, b"ada\0\1") == b"1"
    with pytest.raises(tidemark.FailedPreconditionError, match="closed"):
        before.table("t")


def test_history(store):
    store.set_retention(None, timedelta(hours=1))
    assert store.retention == tidemark.Retention(None, timedelta(hours=1))
    then = datetime(2020, 1, 1, 0, 0, 0, 1, tzinfo=timezone.utc)
    write(store, 1, [(0, b"a", b"1"), (0, b"b", b"1")], metadata=b"\0one", time=then)
    write(store, 2, [(0, b"a", None), (0, b"b", b"2"), (1, b"c", b"2")], sync=False)
    first, second = store.commits[-2:]
    assert (first.epoch, first.time, first.metadata) == (1, then, b"\0one")
    assert [store.epoch_at(commit.time) for commit in (first, second)] == [1, 2]
    assert store.snapshot(1).table("t").get(0, b"a") == b"1"
    assert [change[:4] for change in store.snapshot().changes("t", 1)] == [
        (0, b"a", b"1", None),
        (0, b"b", b"1", b"2"),
        (1, b"c", None, b"2"),
    ]
    with pytest.raises(tidemark.InvalidArgumentError, match="no zone"):
        store.epoch_at(datetime.now())
    store.rollback(1)
    store.advance_safe_epoch(1)
    assert (store.last_commit, store.safe_epoch) == (first, 1)


def test_commits_in_the_background(store):
    futures = [store.commit_async(epoch, b"%d" % epoch, sync=False) for epoch in range(1, 100)]
    assert futures[-1].result() is None
    assert [future.result(timeout=0) for future in futures] == [None] * 99
    assert store.last_commit.metadata == b"99"
    assert isinstance(store.commit_async(5).exception(), tidemark.Error)


def test_a_follower_keeps_a_copy(store):
    with Store("state", read_only=True) as follower:
        seen = follower.last_commit
        with pytest.raises(tidemark.DeadlineExceededError):
            follower.wait_for_commit(seen, timeout=0.01)
        writer = threading.Timer(0.05, write, (store, 1, [(3, b"a", b"1")]))
        writer.start()
        snapshot = follower.snapshot(follower.wait_for_commit(seen).epoch)
        writer.join()
        assert list(snapshot.changes_since("t", seen)) == [(3, b"a", None, b"1", None, None)]
        store.rollback(0)
        write(store, 1, [])
        follower.refresh()
        with pytest.raises(tidemark.OutOfRangeError):
            follower.snapshot().changes_since("t", snapshot.commit)


def test_export_merge_and_rescale(store):
    rows = [(vnode, b"k", b"%d" % vnode) for vnode in range(256)]
    write(store, 1, rows)
    store.snapshot().export("low", range(100))
    tidemark.merge("whole", ["low", ("state", "100-255")])
    tidemark.rescale(pathlib.Path("third"), ["whole"], 1, 3, metadata=b"m")
    assert (rows_of("low"), rows_of("whole")) == (rows[:100], rows)
    assert {row[0] for row in rows_of("third")} == tidemark.share(1, 3)
    with Store("third") as third:
        assert (third.vnodes("t"), third.last_commit.metadata) == (tidemark.share(1, 3), b"m")
    assert store.vnodes() is None


def test_a_store_is_assembled_from_a_commits_files(store):
    write(store, 1, [(0, b"a", b"1"), (9, b"b", b"2")])
    commit = store.commit_as_files(2).result()
    part = tidemark.Part(commit.manifest, "saved", vnodes=range(5))
    assert [file.name for file in tidemark.files_of(part)] == [file.name for file in commit.files]
    pathlib.Path("saved/sst").mkdir(parents=True)
    for file in commit.files:
        commit.check(file.name)
        shutil.copy(file.path, f"saved/{file.name}")
    tidemark.assemble("restored", [part], check_files=True)
    assert rows_of("restored") == [(0, b"a", b"1")]


def test_statistics_and_the_log():
    lines = []
    with Store("state", runtime=tidemark.Runtime(memory_bytes=16 << 20), log=lines.append) as store:
        store.create_table("t")
        for epoch in (1, 2):
            write(store, epoch, [(7, b"a", b"1")])
            store.flush()
        store.compact("t")
        store.wait_for_idle()
        stats = store.stats()
        assert (stats["write"]["puts"], stats["write"]["commit_seconds"]["count"]) == (2, 2)
        assert stats["memory"]["budget_bytes"] == 16 << 20
        assert list(stats["tables"]["t"]["vnodes"]) == [7]
        assert re.search(r'tidemark_write_puts\w*{job="a"} 2', store.prometheus({"job": "a"}))
    assert any(line.startswith("merged") for line in lines)


def test_a_partition_key_has_the_vnode_that_it_has_in_every_language():
    xxh3_of_nothing = 0x2D06800538D394C2
    assert tidemark.vnode_of(b"", 1000) == xxh3_of_nothing % 1000
    assert tidemark.vnode_of("Zoë") == tidemark.vnode_of("Zoë".encode())
