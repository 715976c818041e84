import array
import math
import pickle
import random

import pytest

import tidemark
from tidemark import InvalidArgumentError, RawKey


def keys(rows):
    return [row.key for row in rows]


def test_a_writer_reads_its_own_writes(store):
    with store.writer("t") as writer:
        writer.put(1, b"a", b"1")
        writer.put(1, bytearray(b"b"), memoryview(b"x2")[1:])
        writer.put(1, b"", b"")
        writer.delete(1, b"a")
        assert writer.multi_get((1, key) for key in [b"a", b"b", b""]) == [None, b"2", b""]
        assert writer.multi_get_rows([(1, b"b"), (2, b"b")]) == [(1, b"b", b"2", None), None]
        writer.discard()
        assert list(writer.scan()) == []


def test_keys_of_every_field_come_back_in_order(fill):
    ordered = [
        (-(2**63), 0, -math.inf, "", b"", b""),
        (-1, 2**64 - 1, 0.5, "a\0b", b"\0", b"\xff"),
        (0, 1, -2.0, "Zoë", b"x" * 300, b"rest"),
        (0, 1, -2.0, "\udcff", b"", b""),
        (2**63 - 1, 0, math.inf, "z", b"", b""),
    ]
    key = ("int64", "uint64", "double", "string", "sized", "rest")
    table = fill("f", [(0, key, b"v") for key in reversed(ordered)], key=key)
    assert keys(table.scan()) == ordered
    with pytest.raises(InvalidArgumentError, match="exactly"):
        table.scan(start=(0, 0, 2**53 + 1))
    assert table.options == tidemark.TableOptions(key=key)


def test_any_stored_key_goes_back_in_as_the_same_bytes(store):
    draw = random.Random(1)
    pieces = [
        b"\0",
        b"\1",
        b"\xff",
        b"\0\1",
        b"\x80" + b"\0" * 7,
        b"\x7f" + b"\xff" * 7,
        b"\xff" * 8,
    ]
    formats = [("double",), ("string", "int64"), ("sized", "rest"), ("double", "string")]
    for number, key in enumerate(formats):
        store.create_table(str(number), key=key)
        raw = {b"".join(draw.choices(pieces, k=draw.randrange(5))) for _ in range(500)}
        with store.writer(str(number), raw_keys=True) as writer:
            writer.put_many([(0, key, key) for key in raw])
            writer.seal(1)
        with store.writer(str(number)) as writer:
            rows = list(writer.scan())
            assert {type(row.key) for row in rows} == {tuple, RawKey}
            assert [writer.get(0, row.key) for row in rows] == sorted(raw)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (
            (0, (1,), b""),
            InvalidArgumentError,
            r"keys are \(int64,string\), but this one has 1 field",
        ),
        ((0, (1, "a", 2), b""), InvalidArgumentError, "has 3 fields"),
        ((0, (2**63, "a"), b""), InvalidArgumentError, "int64 field is out of range"),
        ((0, (1.5, "a"), b""), TypeError, "int64 field must be an int, not float"),
        ((0, (1, b"a"), b""), TypeError, "string field must be a str, not bytes"),
        ((0, b"raw", b""), TypeError, r"a tuple of \(int64,string\), not bytes"),
        ((0, (1, "a"), "text"), TypeError, "a value must be bytes, not str"),
        ((0, (1, "a"), 5), TypeError, "a value must be bytes, not int"),
        ((0, (1, "a"), array.array("i", [1])), TypeError, "must be bytes, not array"),
        ((0, (1, "a"), None), TypeError, "not NoneType"),
        ((0, (1, "a" * 70_000), b""), InvalidArgumentError, "key"),
        ((-1, (1, "a"), b""), InvalidArgumentError, "vnode is out of range"),
        ((65536, (1, "a"), b""), InvalidArgumentError, "vnode is out of range"),
        ((256, (1, "a"), b""), InvalidArgumentError, "vnode 256"),
        ((0, (1, "a"), b"", 7), InvalidArgumentError, "time"),
    ],
)
def test_a_bad_put_says_why_and_ends_its_batch(store, arguments, error, message):
    store.create_table("f", key=("int64", "string"))
    with store.writer("f") as writer:
        with pytest.raises(error, match=message):
            writer.put(*arguments)
        with pytest.raises(error, match=message):
            writer.put_many([(0, (0, "before"), b""), arguments, (0, (0, "after"), b"")])
        assert keys(writer.scan()) == [(0, "before")]


def test_a_generator_sees_the_rows_that_it_gave(store):
    with store.writer("t") as writer:
        writer.put_many((0, b"k", (writer.get(0, b"k") or b"") + b"x") for _ in range(3))
        assert writer.get(0, b"k") == b"xxx"


def test_scans_agree_with_a_model(fill):
    draw = random.Random(2)
    model = {
        (
            draw.randrange(4),
            (draw.randrange(-5, 5), draw.choice("abc") * draw.randrange(40)),
        ): draw.randrange(10)
        for _ in range(3000)
    }
    rows = [(vnode, key, repr(key).encode(), time) for (vnode, key), time in model.items()]
    table = fill("f", rows, key=("int64", "string"), watermark="time")
    for _ in range(200):
        vnodes = draw.sample(range(4), draw.randrange(5))
        start, stop = (draw.randrange(-6, 2),), (draw.randrange(2, 6), "b")
        prefix = draw.choice([(), (1,)])
        since, limit = draw.randrange(10), draw.choice([None, 0, 17])
        reverse, by_key = draw.random() < 0.5, draw.random() < 0.5
        expected = sorted(
            (
                row
                for row in rows
                if row[0] in vnodes
                and start <= row[1] < stop
                and row[1][: len(prefix)] == prefix
                and row[3] >= since
            ),
            key=lambda row, by_key=by_key: (row[1], row[0]) if by_key else row,
            reverse=reverse,
        )
        scan = table.scan(
            vnodes,
            start=start,
            stop=stop,
            prefix=prefix,
            since=since,
            limit=limit,
            reverse=reverse,
            by_key=by_key,
        )
        assert list(scan) == expected[:limit]


def test_a_scan_keeps_its_place_across_loops_and_seeks(fill):
    table = fill("f", [(0, (n,), b"") for n in range(1000)], key=("int64",))
    scan = table.scan("0-3")
    assert [(row.key[0], next(scan).key[0]) for row in scan] == [
        (n, n + 1) for n in range(0, 1000, 2)
    ]
    scan.seek(0, (1,))
    seen = []
    for row in scan:
        seen.append(row.key[0])
        if row.key == (2,):
            scan.seek(0, (998,))
    assert seen == [1, 2, 998, 999]
    with table.scan(0) as scan:
        assert pickle.loads(pickle.dumps(next(scan))).key == (0,)
    with pytest.raises(tidemark.FailedPreconditionError, match="closed"):
        next(scan)


def test_a_row_that_is_kept_never_changes(fill):
    table = fill("f", [(0, (n,), b"%d" % n) for n in range(100)], key=("int64",))
    kept = {row for row in table.scan() if hash(row) and row.key[0] % 3 == 0}
    assert kept == {(0, (n,), b"%d" % n, None) for n in range(0, 100, 3)}


def test_lists_and_maps(store):
    store.create_table("lists", key=("string",), prefix_fields=1)
    store.create_table("maps", key=("string", "int64"), prefix_fields=1)
    with store.writer("lists") as lists, store.writer("maps") as maps:
        appended = [lists.append(0, ("ada",), b"%d" % n) for n in range(300)]
        lists.append(0, ("adam",), b"other")
        assert keys(lists.scan(0, prefix=("ada",))) == appended
        assert lists.get(0, appended[7]) == b"7"
        maps.put_many([(0, (user, n), b"") for user in ("ada", "bob") for n in range(2)])
        maps.delete_prefix(0, ("ada",))
        assert keys(maps.scan()) == [("bob", 0), ("bob", 1)]
        with pytest.raises(InvalidArgumentError, match="prefix"):
            maps.delete_prefix(0, ("bob", 1))
        with pytest.raises(InvalidArgumentError, match="would not fit"):
            maps.append(0, ("bob",), b"")


def test_watermarks_expire_rows(store):
    store.create_table("keys", key=("int64", "string"))
    store.create_table("times", watermark="time")
    with store.writer("keys") as writer:
        assert writer.watermark(0) is None
        writer.put_many([(vnode, (n, "a"), b"") for vnode in (0, 1) for n in range(4)])
        writer.seal(1, watermark=(2,), watermarks=[([1], (3,))])
        assert [(row.vnode, row.key[0]) for row in writer.scan()] == [(0, 2), (0, 3), (1, 3)]
        assert (writer.watermark(0), writer.watermark(1)) == ((2,), (3,))
    with store.writer("times") as writer:
        writer.put(0, b"old", b"", -1)
        writer.put(0, b"new", b"v", time=0)
        writer.seal(1, watermark=0)
        assert list(writer.scan()) == [writer.get_row(0, b"new")] == [(0, b"new", b"v", 0)]
        assert writer.watermark(0) == 0
