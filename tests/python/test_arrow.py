import duckdb
import polars
import pyarrow
import pytest

import tidemark


def test_each_field_is_a_column(fill):
    key = ("int64", "uint64", "double", "string", "sized", "rest")
    table = fill(
        "f", [(3, (-1, 2**64 - 1, 0.5, "Zoë", b"\0", b""), b"v", -7)], key=key, watermark="time"
    )
    frame = table.to_arrow()
    frame.validate(full=True)
    assert frame.to_pylist() == [
        dict(
            vnode=3,
            key_0=-1,
            key_1=2**64 - 1,
            key_2=0.5,
            key_3="Zoë",
            key_4=b"\0",
            key_5=b"",
            value=b"v",
            time=-7,
        )
    ]


def test_pyarrow_duckdb_and_polars_read_tables_and_scans(fill):
    counts = fill(
        "f", [(n % 4, (n, f"u{n % 3}"), b"v") for n in range(150_000)], key=("int64", "string")
    )
    assert pyarrow.table(counts).num_rows == 150_000
    query = """select count(*), max(a.key_0) from counts a join counts b using (key_0)
               where b.key_1 = 'u0'"""
    assert duckdb.sql(query).fetchall() == [(50_000, 149_997)]
    assert polars.DataFrame(counts)["key_0"].sum() == sum(range(150_000))
    assert polars.DataFrame(counts.scan(1, stop=(9,)))["key_0"].to_list() == [1, 5]


def test_a_scan_that_has_moved_is_no_stream(fill):
    scan = fill("f", [(0, b"a", b""), (0, b"b", b"")]).scan()
    next(scan)
    with pytest.raises(tidemark.FailedPreconditionError, match="moved"):
        scan.to_arrow()


def test_a_stream_holds_one_small_batch_at_a_time(store, fill):
    fill("f", [(0, b"%d" % n, bytes(1 << 20)) for n in range(64)])
    store.compact("f")
    store.close()
    with tidemark.Store("state") as reopened:
        reader = pyarrow.RecordBatchReader.from_stream(
            reopened.snapshot().table("f").scan(warmup="none")
        )
        first = reader.read_next_batch()
        assert reopened.stats()["cache"]["block_misses"] < 16
        sizes = [batch.num_rows for batch in (first, *reader)]
    assert (sum(sizes), max(sizes)) == (64, 4)


def test_a_column_outlives_its_store(store, fill):
    column = fill("f", [(0, b"k", b"v")]).to_arrow()["value"]
    empty = store.snapshot().table("t").to_arrow()
    store.close()
    assert column.to_pylist() == [b"v"]
    assert (empty.num_rows, empty.column_names) == (0, ["vnode", "key", "value"])


def test_the_elements_of_a_list_have_a_suffix(store):
    store.create_table("lists", key=("string",), prefix_fields=1)
    with store.writer("lists") as writer:
        writer.put(0, ("ada",), b"head")
        _, suffix = writer.append(0, ("ada",), b"1")
        assert writer.to_arrow().select(["key_0", "suffix"]).to_pydict() == {
            "key_0": ["ada", "ada"],
            "suffix": [b"", suffix],
        }


@pytest.mark.parametrize("key", [tidemark.RawKey(b"no end"), ("\udcff",)])
def test_a_key_that_no_column_can_hold_names_the_way_out(store, fill, key):
    with pytest.raises(tidemark.InvalidArgumentError, match="raw_keys=True"):
        fill("f", [(0, key, b"v")], key=("string",)).to_arrow()
    assert store.snapshot().table("f", raw_keys=True).to_arrow().num_rows == 1


def test_pyarrow_is_optional(run):
    assert (
        run("""
        import sys
        sys.modules["pyarrow"] = None
        import duckdb, tidemark
        store = tidemark.Store("state")
        store.create_table("t")
        writer = store.writer("t")
        writer.put(0, b"k", b"v")
        try:
            writer.to_arrow()
        except ImportError:
            print(len(list(writer.scan())))
    """)
        == "1\n"
    )
