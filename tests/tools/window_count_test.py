"""tidemark-window-count, against the same job done in memory."""

import collections
import datetime
import json
import random
import signal
import unittest

from programs import BIN, TIMEOUT, ProgramTest

JOB = [BIN / "tidemark-window-count", "--store", "s", "--time", "at", "--key", "who"]
KEYS = ["a", "ab", "é", "", "CORP\\ada", "two\nlines"]
WINDOW, LATENESS = 60, 20
FLAGS = ["--window", "1m", "--lateness", "20s"]


def iso(seconds):
    time = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)
    return time.isoformat() + "Z"


def generate(count):
    """Out of order, some too late, and from before 1970 to after it."""
    choose = random.Random(1)
    return [
        (i - count // 2 - int(choose.expovariate(1 / 15)), choose.choice(KEYS))
        for i in range(count)
    ]


def as_lines(events):
    return [json.dumps({"at": iso(time), "who": key}) + "\n" for time, key in events]


def expected(events):
    counts, late, largest = collections.Counter(), 0, float("-inf")
    for time, key in events:
        largest = max(largest, time)
        start = time - time % WINDOW
        if start + WINDOW <= largest - LATENESS:
            late += 1
        else:
            counts[start, key] += 1
    rows = [
        {"window": iso(start), "key": key, "count": count}
        for (start, key), count in sorted(counts.items())
    ]
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), late


class WindowCountTest(ProgramTest):
    def job(self, lines, *flags, **options):
        return self.call(*JOB, "--input", "-", *(flags or FLAGS), stdin="".join(lines), **options)

    def test_counts_as_the_model_does_however_often_it_commits(self):
        events = generate(2000)
        output, late = expected(events)
        self.assertGreater(late, 0)
        for every in [7, 1000, 5000]:
            done = self.job(as_lines(events), *FLAGS, "--commit-every", every)
            self.assertEqual(done.stdout, output)
            self.assertIn(f"2,000 events, {late} late", done.stderr)
            self.assertIn("0 deletes", done.stderr)
            self.assertEqual(self.tidemark("scan", "s", "windows"), "")
            self.assertEqual(self.job(as_lines(events)).stdout, output)
            (self.dir / "s").rename(self.dir / f"s{every}")

    def test_a_window_closes_when_the_watermark_reaches_its_end(self):
        events = [(0, "a"), (79, "a"), (59, "a"), (80, "a"), (59, "a"), (60, "a")]
        done = self.job(as_lines(events))
        self.assertEqual([json.loads(line)["count"] for line in done.stdout.splitlines()], [2, 3])

    def test_killed_runs_end_with_the_same_output(self):
        events = generate(30000)
        lines = as_lines(events)
        choose = random.Random(2)
        epochs = set()
        # A write to the pipe returns with the job at most two buffers behind, and busy.
        for stop in [0, *sorted(choose.sample(range(len(lines)), 10)), len(lines)]:
            job = self.start(*JOB, "--input", "-", *FLAGS, "--commit-every", 50)
            job.stdin.write("".join(lines[:stop]))
            job.stdin.flush()
            job.kill()
            self.assertEqual(job.wait(TIMEOUT), -signal.SIGKILL)
            if stop > 5000:
                epochs.add(self.dump()["committed_epoch"])
        self.assertGreater(len(epochs), 3)
        done = self.job(lines)
        output, late = expected(events)
        self.assertEqual(done.stdout, output)
        self.assertRegex(done.stderr, f"30,000 events, {late:,} late; .*resumed after")
        self.tidemark("verify", "s")

    def test_refuses_to_resume_with_another_input_or_other_flags(self):
        lines = as_lines(generate(100))
        self.assertEqual(self.job(lines, *FLAGS, "--pause-after", 50).stdout, "")
        others = [
            (lines, ["--window", "2m", "--lateness", "20s"]),
            (lines, ["--window", "1m"]),
            (lines[1:], FLAGS),
            (lines[:49], FLAGS),
        ]
        for other_lines, flags in others:
            self.assertIn("FAILED_PRECONDITION", self.job(other_lines, *flags, status=1).stderr)
        self.assertEqual(self.job(lines).stdout, expected(generate(100))[0])
        self.assertIn("another input", self.job(lines + lines[-1:], status=1).stderr)

    def test_refuses_a_store_of_something_else(self):
        self.shell("create t; commit 1 meta=other")
        self.assertIn("not this job's", self.job([], status=1).stderr)
        self.assertEqual(len(self.dump()["tables"]), 1)

    def test_goes_on_once_a_doubtful_date_is_settled(self):
        lines = ["At;Who\n", "31/01/2001;a\n", "01/02/2001;a\n"]
        flags = ["--window", "1d", "--commit-every", 1]
        self.assertRegex(
            self.job(lines, *flags, status=1).stderr,
            r"^error: INVALID_ARGUMENT: .*line 3, column 1 .*--time-format dmy",
        )
        output = self.job(lines, *flags, "--time-format", "dmy").stdout
        self.assertEqual(
            [json.loads(line)["window"][:10] for line in output.splitlines()],
            ["2001-01-31", "2001-02-01"],
        )

    def test_wrong_usage_is_status_2(self):
        for flags in ["--window 0s", "--window 5", "--window 1h --commit-every 0", "--lateness 1s"]:
            self.job([], *flags.split(), status=2)

    def test_counts_generated_events(self):
        events = self.call(BIN / "tidemark-generate-events", 3000).stdout
        done = self.call(
            JOB[0], *"--store s --input - --time time --key page --window 1d".split(), stdin=events
        )
        self.assertEqual(sum(json.loads(line)["count"] for line in done.stdout.splitlines()), 3000)


if __name__ == "__main__":
    unittest.main()
