import os
import socket
import subprocess
import sys
import textwrap

import pytest

import tidemark


@pytest.fixture(autouse=True)
def isolation(monkeypatch, tmp_path):
    """A test that forgot its endpoint would meet a port of ours that refuses it, and no keys."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.chdir(tmp_path)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        yield


@pytest.fixture
def store():
    with tidemark.Store("state") as opened:
        opened.create_table("t")
        yield opened


@pytest.fixture
def fill(store):
    """Makes a table, commits the rows, and gives the table as of that commit."""

    def fill(name, rows, **options):
        store.create_table(name, **options)
        epoch = store.last_commit.epoch + 1
        with store.writer(name) as writer:
            writer.put_many(rows)
            writer.seal(epoch)
        store.commit(epoch)
        return store.snapshot().table(name)

    return fill


@pytest.fixture
def run():
    """Runs a program in a new interpreter, which must end cleanly, and gives its output."""

    def run(*parts):
        program = "\n".join(map(textwrap.dedent, parts))
        done = subprocess.run(
            [sys.executable, "-X", "dev", "-W", "ignore", "-c", program],
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run
