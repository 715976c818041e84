"""No order of closing, collection, threads, signals or forks harms the interpreter."""

import contextlib
import gc
import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tidemark

FILLED = """
        import os, signal, sys, threading, time, tidemark
        store = tidemark.Store("state", log=lambda line: None)
        store.create_table("t")
        writer = store.writer("t")
        writer.put_many([(n % 256, b"%d" % n, b"v") for n in range(20_000)])
        writer.seal(1)
        store.commit(1)
        table = store.snapshot().table("t")
"""


def test_handles_go_in_any_order(fill, store):
    fill("f", [(0, b"%d" % n, b"v") for n in range(100)])
    store.close()
    for order in itertools.permutations(range(5)):
        opened = tidemark.Store("state")  # Fails if the last round has left it open.
        writer = opened.writer("f")
        handles = [
            opened,
            writer,
            writer.scan(),
            opened.snapshot().changes("f", 0),
            writer.__arrow_c_stream__(),
        ]
        del opened, writer
        for index in order:
            if order[0] % 2 and index < 4:
                handles[index].close()
            handles[index] = None
            if handles[2] and order[0] % 2:
                with contextlib.suppress(tidemark.FailedPreconditionError):
                    next(handles[2])
            elif handles[2]:
                assert next(handles[2]).value == b"v"


def test_a_closed_store_refuses_and_a_forgotten_one_ends_its_threads():
    store = tidemark.Store("state", log=print)
    store.create_table("t")
    writer = store.writer("t")
    (logger,) = [thread for thread in threading.enumerate() if thread.name == "tidemark-log"]
    store.cycle = store
    del store, writer
    gc.collect()
    logger.join()
    with tidemark.Store("state") as store:
        writer = store.writer("t")
    store.close()
    for call in (store.flush, store.snapshot, writer.scan, lambda: writer.put(0, b"", b"")):
        with pytest.raises(tidemark.FailedPreconditionError):
            call()


def test_threads_share_a_writer(store):
    with store.writer("t") as writer, ThreadPoolExecutor(4) as pool:

        def work(vnode):
            for n in range(2000):
                writer.put(vnode, b"%04d" % n, b"v")
                if n % 100 == 0:
                    assert len(list(writer.scan(vnode))) == n + 1

        list(pool.map(work, range(4)))
        assert len(list(writer.scan())) == 8000


@pytest.mark.parametrize("seed", range(10))
def test_threads_use_what_another_closes(store, seed):
    writer = store.writer("t")
    writer.put_many([(0, b"%d" % n, b"v") for n in range(5000)])
    scan = writer.scan()
    calls = [
        lambda: writer.put(0, b"k", b"v"),
        lambda: list(writer.scan(limit=50)),
        lambda: next(scan, None),
        lambda: scan.seek(0, b""),
        store.stats,
        store.snapshot,
        writer.to_arrow,
    ]

    def work(draw):
        for step in range(300):
            with contextlib.suppress(tidemark.FailedPreconditionError):
                draw.choice(calls if step != 150 else [scan.close, writer.close, store.close])()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [random.Random(4 * seed + n) for n in range(4)]))
    store.close()
    assert list(tidemark.Store("state").snapshot().table("t").scan()) == []


@pytest.mark.parametrize("attempt", range(8))
def test_the_interpreter_ends_under_daemon_threads(run, attempt):
    program = """
        follower = tidemark.Store("state", read_only=True)
        def fail():
            try:
                table.get(999, b"")
            except tidemark.Error:
                pass
        def repeat(call):
            while True:
                call()
        for call in (lambda: writer.put(0, b"k", b"v"), lambda: list(table.scan()),
                     store.snapshot, lambda: store.compact("t"), lambda: table.options, fail,
                     lambda: follower.wait_for_commit(store.last_commit, 60)):
            threading.Thread(target=repeat, args=(call,), daemon=True).start()
        time.sleep(0.1)
        print("done")
    """
    assert run(FILLED, program) == "done\n"


def test_the_interpreter_ends_after_its_commits(run):
    program = """
        import atexit
        writer.seal(2)
        store.commit_async(2)
        atexit.register(store.flush)
    """
    run(FILLED, program)
    assert tidemark.Store("state").last_commit.epoch == 2


def test_a_forked_child_is_refused_and_leaves_the_store_alone(run):
    program = """
        scan = writer.scan()
        future = store.commit_async(1)
        stop = threading.Event()
        def write():
            while not stop.is_set():
                writer.put_many([(0, b"k", b"v")] * 500)
        thread = threading.Thread(target=write)
        thread.start()
        for _ in range(20):
            if os.fork() == 0:
                for call in (lambda: writer.get(0, b"k"), lambda: table.get(0, b"k"), store.flush,
                             lambda: list(scan), lambda: store.commit_async(5).result(),
                             future.result, store.stats):
                    try:
                        call()
                        os._exit(1)
                    except tidemark.FailedPreconditionError:
                        pass
                scan.close(), writer.close(), store.close()
                own = tidemark.Store("state", read_only=True)
                assert own.snapshot().table("t").get(0, b"0") == b"v"
                sys.exit(0)
            assert os.wait()[1] == 0
        stop.set()
        thread.join()
        writer.seal(2)
        store.commit(2)
        print(len(list(store.snapshot().table("t").scan())))
    """
    assert run(FILLED, program) == "20001\n"


@pytest.mark.parametrize(
    "call",
    [
        'tidemark.Store("state", read_only=True).wait_for_commit(store.last_commit)',
        'tidemark.Store("s3://bucket/store", s3=silent)',
        'tidemark.rescale("part", ["s3://bucket/store"], 0, 2, s3=silent)',
    ],
)
def test_a_wait_lets_other_threads_run_and_stops_on_ctrl_c(run, call):
    program = f"""
        import socket
        server = socket.create_server(("127.0.0.1", 0))  # It never answers.
        silent = tidemark.S3Options(endpoint="http://127.0.0.1:%d" % server.getsockname()[1],
                                    credentials=tidemark.S3Credentials("a", "b"), timeout=3600)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(table.get(0, b"0"))
    """
    assert run(FILLED, program) == "b'v'\n"


def test_a_scan_goes_on_after_signals_with_no_row_lost(run):
    program = """
        def interrupt(*_):
            if is_inside:
                raise KeyboardInterrupt
        is_inside, interrupts, rows, scan = False, 0, [], iter(table.scan())
        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
        while len(rows) < 20_000:
            try:
                is_inside = True
                rows.extend(scan)
                is_inside = False
                break
            except KeyboardInterrupt:
                is_inside = False
                interrupts += 1
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(rows == list(table.scan()), interrupts > 1)
    """
    assert run(FILLED, program) == "True True\n"
