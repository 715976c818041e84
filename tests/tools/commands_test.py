"""The commands of `tidemark` that read and write rows, and what all commands share."""

import json
import os
import pathlib
import pty
import select
import signal
import unittest

from programs import TIDEMARK, TIMEOUT, ProgramTest

COMMANDS = [
    "version-dump",
    "sst-dump",
    "get",
    "scan",
    "explain",
    "verify",
    "load",
    "compact",
    "rollback",
    "export",
    "merge",
    "shell",
    "follow",
]
TWO_COMMITS = (
    "create t vnodes=4; put t 0 b old; put t 3 a x; commit 1 clock=1000 meta=m1; flush;"
    "put t 0 b new; put t 1 c y; commit 2 clock=2000 meta=m2"
)


class FollowTest(ProgramTest):
    def batch(self, follower, end="epoch: "):
        lines = [follower.stdout.readline()]
        while lines[-1] and not lines[-1].startswith(end):
            lines.append(follower.stdout.readline())
        return "".join(lines)

    def test_prints_rows_then_changes_and_expiry_until_it_loses_its_place(self):
        self.shell("retain 10; create t vnodes=1; put t 0 a 1; put t 0 b 2; commit 1")
        follower = self.start(TIDEMARK, "follow", "s", "t")
        self.assertEqual(self.batch(follower), "+ 0 a 1\n+ 0 b 2\nepoch: 1\n")
        self.shell("put t 0 b 3; watermark t all b; commit 2")
        self.assertEqual(self.batch(follower), "- 0 a 1\n- 0 b 2\n+ 0 b 3\nepoch: 2\n")
        self.shell("rollback 1; put t 0 c 1; commit 2")
        self.assertEqual(follower.wait(TIMEOUT), 1)
        self.assertRegex(follower.stderr.read(), "OUT_OF_RANGE: lost its place.*rolled back")

    def test_begins_at_an_epoch_and_ends_on_ctrl_c(self):
        self.shell("retain 10;" + TWO_COMMITS)
        follower = self.start(TIDEMARK, "follow", "s", "t", "--since", "1", "--json")
        lines = [json.loads(line) for line in self.batch(follower, '{"epoch"').splitlines()]
        self.assertEqual(
            [(line.get("change"), line.get("value")) for line in lines[:-1]],
            [("-", "old"), ("+", "new"), ("+", "y")],
        )
        self.assertEqual(lines[-1], {"epoch": 2})
        follower.send_signal(signal.SIGINT)
        self.assertEqual(follower.wait(TIMEOUT), -signal.SIGINT)
        self.refused("NOT_FOUND", "follow", "s", "other")


class UsageTest(ProgramTest):
    def test_every_command_has_help_with_examples(self):
        self.assertRegex(self.tidemark("--version"), r"^tidemark \d+\.\d+\.\d+\n$")
        for command in COMMANDS:
            self.assertIn(f"  {command} ", self.tidemark("--help"))
            text = self.tidemark(command, "--help")
            self.assertIn(f"Examples:\n  tidemark {command} ", text)
            self.assertIn("--memory", text)

    def test_wrong_usage_is_status_2(self):
        for words in [
            "",
            "nonsense",
            "get s t",
            "get s t -1 k",
            "get s t 65536 k",
            "rollback s x",
            "scan s t --at 1 --as-of 5",
            "scan s t --limit -1",
            "scan s t --vnodes 3-1",
            "scan s t --memory 1KiB",
            "scan s t --as-of 03/04/2001",
            "verify s more",
            "load s t f --vnodes 0",
            "load s t f --encoding klingon",
            "load s t f --time at --watermark descending",
            "version-dump s --html - --json",
            "merge d",
            "merge d --from s=3-1",
        ]:
            self.refused("INVALID_ARGUMENT", *words.split(), status=2)

    def test_only_shell_and_load_create_a_store(self):
        for words in [
            "version-dump s",
            "get s t 0 k",
            "scan s t",
            "explain s t 0 k",
            "verify s",
            "compact s",
            "rollback s 0",
            "export s d",
            "merge d --from s",
            "shell s --read-only",
            "sst-dump s/x.sst",
            "load s t missing.csv",
        ]:
            self.refused("NOT_FOUND", *words.split())
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_readers_work_beside_a_writer_and_change_no_byte(self):
        self.shell(TWO_COMMITS)
        writer = self.start(TIDEMARK, "shell", "s")
        print("settle", file=writer.stdin, flush=True)
        self.assertEqual(writer.stdout.readline(), "ok\n")
        before = self.files()
        for words in [
            "version-dump s --deltas",
            "get s t 0 b",
            "scan s t --memory 16MiB",
            "explain s t 0 b",
            "verify s",
            "export s d",
            "shell s --read-only",
        ]:
            self.tidemark(*words.split())
        self.refused("FAILED_PRECONDITION", "compact", "s")
        self.assertEqual(self.files(), before)

    def test_a_scan_that_loses_a_file_says_so_and_repeats_no_row(self):
        rows = (
            "".join(f"put t 0 {epoch}{i:03} {'v' * 999};" for i in range(900))
            + f"commit {epoch}; flush;"
            for epoch in [1, 2, 3]
        )
        self.shell("create t;" + "".join(rows))
        scan = self.start(TIDEMARK, "scan", "s", "t", "--warmup", "none")
        # The full pipe holds it in its first file.
        lines = [scan.stdout.readline()]
        self.shell("drop t; settle")
        lines += scan.stdout.readlines()
        self.assertEqual(scan.wait(TIMEOUT), 1)
        self.assertRegex(
            scan.stderr.read(), f"^error: OUT_OF_RANGE: .*after {len(set(lines)):,} rows"
        )
        self.assertEqual(len(lines), len(set(lines)))

    def test_help_is_a_command_too(self):
        self.assertEqual(self.tidemark("help"), self.tidemark("--help"))
        self.assertEqual(self.tidemark("help", "scan"), self.tidemark("scan", "--help"))

    def test_one_signal_stops_a_command_whose_pipe_is_full(self):
        self.shell(
            "create t;" + "".join(f"put t 0 {i} {'v' * 999};" for i in range(500)) + "commit 1"
        )
        scan = self.start(TIDEMARK, "scan", "s", "t")
        select.select([scan.stdout], [], [], TIMEOUT)
        while pathlib.Path(f"/proc/{scan.pid}/stat").read_text().split()[2] != "S":
            os.sched_yield()
        scan.terminate()
        self.assertEqual(scan.wait(TIMEOUT), -signal.SIGTERM)

    def test_closed_pipe_ends_in_silence_and_full_output_is_an_error(self):
        self.shell(
            "create t;" + "".join(f"put t 0 {i} {'v' * 999};" for i in range(500)) + "commit 1"
        )
        scan = self.start(TIDEMARK, "scan", "s", "t")
        scan.stdout.readline()
        scan.stdout.close()
        self.assertEqual((scan.wait(TIMEOUT), scan.stderr.read()), (-signal.SIGPIPE, ""))
        with open("/dev/full", "w") as full:
            scan = self.start(TIDEMARK, "scan", "s", "t", stdout=full)
        self.assertEqual(scan.wait(TIMEOUT), 1)
        self.assertIn("error: RESOURCE_EXHAUSTED", scan.stderr.read())


class TerminalTest(ProgramTest):
    def on_terminal(self, *arguments, streams=("stdin", "stdout", "stderr")):
        self.screen, device = pty.openpty()
        self.addCleanup(os.close, self.screen)
        environment = {**os.environ, "TERM": "xterm", "TIDEMARK_HISTORY": str(self.dir / "history")}
        process = self.start(
            TIDEMARK,
            *arguments,
            env=environment,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **dict.fromkeys(streams, device),
        )
        os.close(device)
        return process

    def expect(self, text):
        seen = b""
        while not seen.endswith(text):
            self.assertTrue(select.select([self.screen], [], [], TIMEOUT)[0], seen)
            seen += os.read(self.screen, 1)

    def type(self, keys, reply):
        self.expect(b"tidemark> ")
        os.write(self.screen, keys)
        self.expect(reply)

    def test_shell_edits_completes_and_remembers_lines(self):
        shell = self.on_terminal("shell", "s")
        self.type(b"ommit 7\x01c\n", b"ok")
        self.type(b"epochs\n", b"committed=7")
        self.type(b"exit\n", b"exit")
        self.assertEqual(shell.wait(TIMEOUT), 0)
        shell = self.on_terminal("shell", "s")
        self.type(b"\x10\n", b"committed=7")
        self.type(b"tab\t\n", b"rows: 0")
        self.type(b"exit\n", b"exit")
        self.assertEqual(shell.wait(TIMEOUT), 0)

    def test_load_shows_progress_and_ctrl_c_leaves_nothing(self):
        load = self.on_terminal("load", "s", "t", "-", streams=["stderr"])
        print('{"key": "k", "value": "v"}', file=load.stdin, flush=True)
        self.expect(b"loading: ")
        load.send_signal(signal.SIGINT)
        self.assertEqual(load.wait(TIMEOUT), -signal.SIGINT)
        dump = self.dump()
        self.assertEqual((dump["committed_epoch"], dump["tables"]), (0, []))


class ReadTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.shell(TWO_COMMITS)

    def test_shell_goes_on_after_a_failure_and_exits_with_1(self):
        replies = self.tidemark("shell", "s", stdin="get u 0 b\r\nget t 0 b", status=1)
        self.assertRegex(replies, r"^error: NOT_FOUND: .*\nnew\n$")

    def test_get(self):
        for flags, value in [
            ("", "new"),
            ("--at 1", "old"),
            ("--as-of 1999", "old"),
            ("--as-of 1970-01-01T00:00:02Z", "new"),
        ]:
            self.assertEqual(self.tidemark(*f"get s t 0 b {flags}".split()), value + "\n")
        self.assertEqual(
            json.loads(self.tidemark(*"get s t 3 a --json".split())),
            {"vnode": 3, "key": "a", "value": "x"},
        )
        self.refused("NOT_FOUND", *"get s t 1 c --at 1".split())
        self.refused("OUT_OF_RANGE", *"get s t 0 b --at 3".split())

    def test_a_key_may_look_like_syntax(self):
        for epoch, key in enumerate(["scan", "[a,b]", "-x", "--json", "++", "-5", "a=b"], 3):
            self.shell(f'put t 2 "{key}" found; commit {epoch}')
            self.assertEqual(self.tidemark("get", "s", "t", 2, "--", key), "found\n")
            self.assertEqual(self.tidemark("scan", "s", "t", f"--prefix={key}", "--count"), "1\n")
        self.assertEqual(self.tidemark("get", "s", "t", 2, "scan"), "found\n")

    def test_a_commit_is_found_by_the_time_shown_for_it(self):
        self.shell("put t 0 b now; commit 3")
        shown = self.dump()["commits"][-1]["time"]
        self.assertEqual(self.tidemark("get", "s", "t", 0, "b", "--as-of", shown), "now\n")

    def test_scan(self):
        for flags, keys in [
            ("", "bca"),
            ("--reverse", "acb"),
            ("--by-key", "abc"),
            ("--from b --to c", "b"),
            ("--prefix c", "c"),
            ("--limit 2", "bc"),
            ("--vnodes 1-3 --warmup none", "ca"),
            ("--at 1", "ba"),
            ('--to ""', ""),
        ]:
            lines = self.tidemark(*f"scan s t {flags}".split()).splitlines()
            self.assertEqual("".join(line.split()[1] for line in lines), keys, flags)
        self.assertEqual(self.tidemark("scan", "s", "t", "--count"), "3\n")
        self.assertEqual(self.tidemark("scan", "s", "t", "--to", ""), "")

    def test_compact_and_rollback(self):
        self.refused("NOT_FOUND", "compact", "s", "u")
        self.tidemark("compact", "s")
        self.assertEqual(len(self.dump()["tables"][0]["runs"]), 1)
        self.refused("OUT_OF_RANGE", "rollback", "s", 0)
        self.tidemark("rollback", "s", 1)
        self.assertEqual(self.tidemark("scan", "s", "t"), "0 b old\n3 a x\n")

    def test_export_and_merge(self):
        self.tidemark(*"export s low=half --vnodes 0-1".split())
        self.tidemark(*"export s old --at 1".split())
        self.assertEqual(self.tidemark("scan", "low=half", "t"), "0 b new\n1 c y\n")
        self.assertEqual(self.tidemark("scan", "old", "t"), "0 b old\n3 a x\n")
        self.tidemark(*"merge m --from low=half --from s=2-3 --meta joined".split())
        self.assertEqual(self.tidemark("scan", "m", "t"), self.tidemark("scan", "s", "t"))
        self.assertEqual(self.dump(store="m")["commits"][-1]["metadata"], "joined")
        self.tidemark("verify", "m")
        self.refused("", *"merge overlapping --from low=half --from s".split())


class LoadTest(ProgramTest):
    def rows(self, table="t"):
        lines = self.tidemark("scan", "s", table, "--by-key", "--json").splitlines()
        return [json.loads(line) for line in lines]

    def test_times_of_unclear_units_are_refused(self):
        load = ["load", "s", "t", "-", "--key", "k", "--time", "t"]
        for times, line in [
            ("983664000 2001-03-04", 3),
            ("2001-03-04 983664000", 3),
            ("983664000 983664000.0", 3),
            ("20010304 20010305", 2),
        ]:
            text = "k,t\na,{}\nb,{}\n".format(*times.split())
            self.refused(
                f"INVALID_ARGUMENT: .*line {line}, column 2.*--time-format", *load, stdin=text
            )
        self.tidemark(*load, "--time-format", "unix", stdin="k,t\na,983664000\nb,2001-03-04\n")
        self.assertEqual([row["time"] for row in self.rows()], [983664000000] * 2)

    def test_takes_back_what_scan_wrote(self):
        every_byte = "".join(f"\\x{byte:02x}" for byte in range(256))
        self.shell(
            f'create t watermark=time; put t 9 "{every_byte}" "\\\\x41 é" time=-5;'
            'put t 0 "" "" time=9223372036854775807; create plain; put plain 7 k v;'
            "create empty; commit 4 meta=offset:4"
        )
        for table in ["t", "plain", "empty"]:
            written = self.tidemark("scan", "s", table, "--json")
            self.tidemark("load", "s", table + "2", "-", stdin=written)
            self.assertEqual(
                self.tidemark("scan", "s", table + "2"), self.tidemark("scan", "s", table)
            )
        self.assertEqual(self.shell("epochs"), "safe=6 committed=7 meta=offset:4\n")
        self.assertEqual(
            self.tidemark("scan", "s", "t2", "--since", 0), '0 "" "" time=9223372036854775807\n'
        )

    def test_a_record_becomes_a_row_under_its_key(self):
        self.tidemark(
            *"load s t - --key id --meta m".split(),
            stdin='ID;Full Name\n2;x\n1;"A ""B"""\n2;last\n',
        )
        self.assertEqual(
            [(row["key"], row["value"].replace("\\\\", "\\")) for row in self.rows()],
            [("1", r'{"id":"1","full_name":"A \"B\""}'), ("2", '{"id":"2","full_name":"last"}')],
        )
        self.tidemark(
            *"load s u - --key id --value v --time at --vnodes 1".split(),
            stdin='{"id": 1, "v": [1], "at": "1970-01-02"}\n'
            '{"id": 2, "v": 0, "at": "1970-01-01T00:00:00.007Z"}',
        )
        self.assertEqual(self.tidemark("scan", "s", "u"), '0 1 "[1]" time=86400000\n0 2 0 time=7\n')

    def test_says_how_many_rows_its_records_left(self):
        self.assertEqual(
            self.tidemark("load", "s", "t", "-", "--key", "k", stdin="k,v\na,1\na,2\nb,3\n"),
            "loaded 3 records into t at epoch 1; it now has 2 rows\n",
        )

    def test_a_row_has_a_limit_of_cells(self):
        def wide(cells):
            return (
                "k,"
                + ",".join(f"c{i}" for i in range(cells - 1))
                + "\n"
                + "1," * (cells - 1)
                + "1\n"
            )

        load = ["load", "s", "t", "-", "--key", "k"]
        self.tidemark(*load, stdin=wide(16384))
        for text in [wide(16385), wide(80000), "k,v\n" + "," * 10**6, "," * 10**6]:
            self.refused("INVALID_ARGUMENT.*at most 16,384 cells", *load, stdin=text)

    def test_is_one_commit_or_none(self):
        self.shell("create t; put t 0 k v; commit 1")
        before = self.rows()
        spilling = "id,v\n" + "".join(f"{i},{'v' * 2000}\n" for i in range(5000))
        for table in ["t", "new"]:
            self.refused(
                "INVALID_ARGUMENT: standard input: line 5002, column 3",
                *f"load s {table} - --key id --memory 16MiB".split(),
                stdin=spilling + "1,2,3\n",
            )
        self.assertEqual(self.rows(), before)
        self.assertEqual([table["name"] for table in self.dump()["tables"]], ["t"])
        self.tidemark(*"load s t - --key id --memory 16MiB".split(), stdin=spilling)
        self.assertEqual(
            self.shell("count t all; epochs"), 'rows: 5001\nsafe=1 committed=2 meta=""\n'
        )
        self.tidemark("verify", "s")

    def test_loses_nothing_in_silence(self):
        self.shell("create t vnodes=2; watermark t all m; commit 1")
        for text, hint in [
            ("id,name\n1,a\n", "--key"),
            ('{"id": 1}', "--key"),
            ("key,value,more\n1,2,3\n", "--key"),
            ('{"vnode": 2, "key": "k", "value": ""}', "--vnodes"),
            ('{"key": "k", "value": "", "time": 5}', "only a time table"),
            ("key,value\n" + "k" * 65537 + ",v\n", "line 2"),
        ]:
            self.refused(f"INVALID_ARGUMENT: .*{hint}", "load", "s", "t", "-", stdin=text)
        late = self.call(TIDEMARK, "load", "s", "t", "-", stdin="key,value\na,1\nz,2\n")
        self.assertIn("watermark hides 1 of them", late.stderr)
        totals = self.call(TIDEMARK, *"load s u - --key id".split(), stdin="id,n\na,1\n,1\n")
        self.assertIn("the key is empty in 1 record, first in line 3", totals.stderr)


class RescaleAndSalvageTest(ProgramTest):
    def test_rescale_takes_a_share_of_tables_of_any_size(self):
        self.shell(
            "create a vnodes=4;create b vnodes=16;create c vnodes=1;"
            "put a 3 k 1;put b 3 k 2;put b 12 k 3;put c 0 k 4;commit 1"
        )
        self.refused("INVALID_ARGUMENT: .*a has 4.*rescale", "merge", "m", "--from", "s=0-1")
        self.refused(".*is no share", "rescale", "n", "--from", "s", "--share", "2/2", status=2)
        for index in 0, 1:
            self.tidemark("rescale", f"n{index}", "--from", "s", "--share", f"{index}/2")
        self.assertEqual(self.tidemark("scan", "n1", "b"), "12 k 3\n")
        self.assertEqual(self.dump(store="n1")["held_vnodes"], "share 1/2")
        self.shell("put b 8 k 5;commit 2", store="n1")
        self.shell("commit 2", store="n0")
        self.tidemark("rescale", "w", "--from", "n0", "n1", "--share", "0/1", "--meta", "x")
        self.assertEqual(self.tidemark("scan", "w", "b"), "3 k 2\n8 k 5\n12 k 3\n")
        self.assertEqual(self.tidemark("scan", "w", "c"), "0 k 4\n")

    def test_salvage_lists_what_is_lost_and_then_exits_with_1(self):
        self.shell("create t vnodes=2;put t 0 a first;put t 1 b second;commit 1;flush")
        self.assertIn("nothing was lost", self.tidemark("salvage", "s", "whole"))
        for path in (self.dir / "s/sst").iterdir():
            path.write_bytes(path.read_bytes().replace(b"second", b"sec0nd"))
        before = self.files()
        output = self.tidemark("salvage", "s", "rest", status=1)
        self.assertRegex(output, r"lost: table t, vnodes 1, keys b to b: .*\.sst")
        self.assertEqual(self.tidemark("scan", "rest", "t"), "0 a first\n")
        self.assertEqual(self.files(), before)

    def test_no_job_starts_on_an_unfinished_restore(self):
        self.shell("create t;put t 0 k v;commit 1;flush")
        next((self.dir / "s/sst").iterdir()).write_bytes(b"cut")
        self.refused("DATA_LOSS", "export", "s", "restored")
        self.refused("FAILED_PRECONDITION: .*export.*unfinished", "shell", "restored")


if __name__ == "__main__":
    unittest.main()
