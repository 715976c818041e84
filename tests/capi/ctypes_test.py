"""The shared library as another language sees it: its exports, batches and callbacks."""

import ctypes
import http.server
import os
import pathlib
import queue
import re
import shutil
import subprocess
import tempfile
import threading
import unittest
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_bool,
    c_char_p,
    c_int64,
    c_size_t,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)

HERE = pathlib.Path(__file__).resolve().parent
LIBRARY = os.environ["TIDEMARK_C_LIBRARY"]
NOT_FOUND, PERMISSION_DENIED, FAILED_PRECONDITION = 5, 7, 9

lib = ctypes.CDLL(LIBRARY)
lib.tidemark_version.restype = lib.tidemark_error_message.restype = c_char_p
lib.tidemark_error_new.restype = c_void_p


class Slice(Structure):
    _fields_ = [("data", POINTER(ctypes.c_char)), ("size", c_size_t)]

    def __init__(self, data):
        super().__init__(ctypes.create_string_buffer(data), len(data))

    def __bytes__(self):
        return ctypes.string_at(self.data, self.size)


class Growable(Structure):
    _fields_ = [("struct_size", c_size_t)]

    def __init__(self, **fields):
        super().__init__(struct_size=ctypes.sizeof(self), **fields)


Log = CFUNCTYPE(None, c_void_p, c_char_p, c_size_t)
Done = CFUNCTYPE(None, c_void_p, c_void_p)
Refresh = CFUNCTYPE(c_void_p, c_void_p, c_void_p)


class S3Credentials(Growable):
    _fields_ = [
        ("access_key_id", Slice),
        ("secret_access_key", Slice),
        ("session_token", Slice),
        ("expires_unix_nanos", c_int64),
    ]


class S3Options(Growable):
    _fields_ = [
        ("endpoint", Slice),
        ("region", Slice),
        ("credentials", POINTER(S3Credentials)),
        ("refresh_credentials", Refresh),
        ("refresh_context", c_void_p),
    ]


class Options(Growable):
    _fields_ = [
        ("must_exist", c_bool),
        ("read_only", c_bool),
        ("runtime", c_void_p),
        ("log", Log),
        ("log_context", c_void_p),
        ("s3", POINTER(S3Options)),
    ]


class Write(Structure):
    _fields_ = [
        ("key", Slice),
        ("value", Slice),
        ("time", c_int64),
        ("kind", c_uint32),
        ("vnode", c_uint16),
    ]


class Row(Structure):
    _fields_ = [
        ("key", Slice),
        ("value", Slice),
        ("time", c_int64),
        ("vnode", c_uint16),
        ("found", c_bool),
    ]


class Error(Exception):
    """Its arguments are the code and the message."""


def call(name, *arguments):
    function = getattr(lib, "tidemark_" + name)
    function.restype = c_void_p
    if error := c_void_p(function(*arguments)):
        failure = Error(lib.tidemark_error_code(error), lib.tidemark_error_message(error).decode())
        lib.tidemark_error_free(error)
        raise failure


class LibraryTest(unittest.TestCase):
    def new(self, kind, name, *arguments):
        handle = c_void_p()
        call(name, *arguments, byref(handle))
        self.addCleanup(getattr(lib, f"tidemark_{kind}_free"), handle)
        return handle

    def open(self, location, **options):
        return self.new("store", "store_open", Slice(location), byref(Options(**options)))


class ExportsTest(unittest.TestCase):
    declared = set(
        re.findall(r"\b(tidemark_\w+)\(", (HERE.parents[1] / "include/tidemark/c.h").read_text())
    )

    def test_the_library_exports_the_header_and_nothing_else(self):
        symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", LIBRARY], text=True)
        self.assertEqual(
            {line.split()[-1] for line in symbols.splitlines()},
            {"TIDEMARK_0.2", *(f"{name}@@TIDEMARK_0.2" for name in self.declared)},
        )

    def test_every_function_is_called_by_a_test(self):
        tests = "".join(path.read_text() for path in [*HERE.glob("*.c"), *HERE.glob("*.py")])
        self.assertEqual(self.declared - set(re.findall(r"\b(tidemark_\w+)\(", tests)), set())

    def test_the_version_is_the_projects(self):
        self.assertEqual(lib.tidemark_version().decode(), os.environ["TIDEMARK_VERSION"])


class StoreTest(LibraryTest):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.location = os.fsencode(folder.name) + b"/store"

    def test_batches_survive_an_asynchronous_commit_and_reopening(self):
        rows = {(i % 256, b"\0\xff%d" % i): bytes(range(i % 200)) for i in range(5000)}
        store = self.open(self.location)
        call("store_create_table", store, Slice(b"t"), None)
        writer = self.new("writer", "store_new_writer", store, Slice(b"t"), None)
        writes = [
            Write(Slice(key), Slice(value), vnode=vnode) for (vnode, key), value in rows.items()
        ]
        call("writer_apply", writer, (Write * len(writes))(*writes), c_size_t(len(writes)), None)
        call("writer_seal", writer, c_uint64(2**63), None)

        codes = queue.Queue()
        done = Done(lambda context, error: codes.put(lib.tidemark_error_code(c_void_p(error))))
        for expected in (0, FAILED_PRECONDITION):
            call("store_commit_async", store, c_uint64(2**63), None, done, None)
            self.assertEqual(codes.get(), expected)
        call("store_close", store)

        snapshot = self.new("snapshot", "store_new_snapshot", self.open(self.location), None)
        reader = self.new("reader", "snapshot_read", snapshot, Slice(b"t"))
        iterator = self.new("iterator", "reader_scan", reader, None, None)
        buffer = self.new("buffer", "buffer_new")
        batch, count, found = (Row * 1000)(), c_size_t(), []
        for expected in (1000, 1000, 1000, 1000, 1000, 0):
            call(
                "iterator_next_batch",
                iterator,
                buffer,
                c_size_t(0),
                batch,
                c_size_t(1000),
                byref(count),
            )
            self.assertEqual(count.value, expected)
            found += [((row.vnode, bytes(row.key)), bytes(row.value)) for row in batch[:expected]]
        self.assertEqual(found, sorted(rows.items()))

    def test_an_error_has_its_code_and_names_the_cause(self):
        with self.assertRaisesRegex(Error, "/store") as caught:
            self.open(self.location, must_exist=True)
        self.assertEqual(caught.exception.args[0], NOT_FOUND)

    def test_the_log_hears_of_a_torn_journal_with_its_context(self):
        store = self.open(self.location)
        call("store_create_table", store, Slice(b"the last record"), None)
        crashed = pathlib.Path(shutil.copytree(self.location, self.location + b"-crashed").decode())
        volume = max((crashed / "journal").glob("[0-9]*"))
        volume.write_bytes(volume.read_bytes().replace(b"the last record", b"the torn record"))
        (crashed / "synced").unlink()  # As if the power had failed before the sync.

        lines = []
        log = Log(lambda context, line, size: lines.append((context, line.decode(), size)))
        call("store_close", self.open(bytes(crashed), log=log, log_context=17))
        [(context, line, size)] = lines
        self.assertEqual((context, size), (17, len(line)))
        self.assertIn(volume.name, line)


@unittest.skipUnless(os.environ["TIDEMARK_WITH_S3"] == "1", "built without S3")
class S3OptionsTest(LibraryTest):
    """Against a server on this machine that notes who asks, and refuses."""

    def setUp(self):
        self.requests = requests = []

        class Refuser(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                requests.append(self.headers)
                self.send_error(403)

            do_HEAD = do_PUT = do_GET

            def log_message(self, *_):
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Refuser)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.endpoint = b"http://127.0.0.1:%d" % server.server_port
        self.credentials = S3Credentials(
            access_key_id=Slice(b"ID"),
            secret_access_key=Slice(b"secret"),
            session_token=Slice(b"token"),
        )

    def refusal(self, **fields):
        s3 = S3Options(endpoint=Slice(self.endpoint), region=Slice(b"moon-1"), **fields)
        with self.assertRaises(Error) as caught:
            self.open(b"s3://bucket/store", s3=ctypes.pointer(s3))
        self.assertEqual(caught.exception.args[0], PERMISSION_DENIED, caught.exception)
        return caught.exception.args[1]

    def assert_signed(self):
        self.assertRegex(self.requests[0]["Authorization"], r"Credential=ID/\d+/moon-1/s3/")
        self.assertEqual(self.requests[0]["x-amz-security-token"], "token")

    def test_fixed_credentials_sign_requests(self):
        self.refusal(credentials=ctypes.pointer(self.credentials))
        self.assert_signed()

    def test_refreshed_credentials_sign_requests(self):
        lib.tidemark_s3_reply_set.restype = c_void_p
        self.refusal(
            refresh_credentials=Refresh(
                lambda _, reply: lib.tidemark_s3_reply_set(c_void_p(reply), byref(self.credentials))
            )
        )
        self.assert_signed()

    def test_a_failed_refresh_reaches_the_caller(self):
        refresh = Refresh(
            lambda *_: lib.tidemark_error_new(PERMISSION_DENIED, b"the vault is shut")
        )
        self.assertIn("the vault is shut", self.refusal(refresh_credentials=refresh))
        self.assertEqual(self.requests, [])


if __name__ == "__main__":
    unittest.main()
