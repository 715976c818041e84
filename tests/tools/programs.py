"""Runs the built programs, each test in a folder of its own."""

import json
import os
import pathlib
import subprocess
import tempfile
import unittest

BIN = pathlib.Path(os.environ["TIDEMARK_BIN"]).resolve()
TIDEMARK = BIN / "tidemark"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# Only ends a test that hangs.
TIMEOUT = 120


class ProgramTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.dir = pathlib.Path(folder.name)

    def call(self, *command, status=0, stdin=""):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.dir,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT,
        )
        self.assertEqual(done.returncode, status, f"{command}\n{done.stdout[-2000:]}{done.stderr}")
        return done

    def start(self, *command, **options):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        process = subprocess.Popen(
            [str(word) for word in command], cwd=self.dir, encoding="utf-8", **{**pipes, **options}
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def tidemark(self, *arguments, **options):
        return self.call(TIDEMARK, *arguments, **options).stdout

    def refused(self, pattern, *arguments, status=1, **options):
        done = self.call(TIDEMARK, *arguments, status=status, **options)
        self.assertRegex(done.stderr, rf"\Aerror: {pattern}.*\n\Z")

    def shell(self, script, store="s"):
        return self.tidemark("shell", store, stdin=script.replace(";", "\n"))

    def dump(self, *flags, store="s", **options):
        return json.loads(self.tidemark("version-dump", store, "--json", *flags, **options))

    def files(self, store="s"):
        paths = (self.dir / store).rglob("*")
        return {path: path.read_bytes() for path in paths if path.is_file()}
