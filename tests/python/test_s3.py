import os
import socket
import subprocess
import time
import urllib.request
from datetime import datetime, timedelta, timezone

import pytest

import tidemark
from tidemark import S3Credentials, S3Options, Store

KEYS = S3Credentials("tidemark", "not-a-real-secret")


@pytest.fixture
def endpoint(tmp_path):
    if "TIDEMARK_MINIO" not in os.environ:
        pytest.skip("TIDEMARK_MINIO names no server")
    (tmp_path / "minio/bucket").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    settings = dict(
        HOME=str(tmp_path),
        MINIO_ROOT_USER=KEYS.access_key_id,
        MINIO_ROOT_PASSWORD=KEYS.secret_access_key,
        MINIO_BROWSER="off",
        MINIO_UPDATE="off",
        MINIO_CALLHOME_ENABLE="off",
    )
    command = [os.environ["TIDEMARK_MINIO"], "server", "--quiet", "--address", address, "minio"]
    with subprocess.Popen(command, env=settings) as server:
        try:
            while True:
                assert server.poll() is None
                try:
                    urllib.request.urlopen(f"http://{address}/minio/health/cluster").close()
                    break
                except OSError:
                    time.sleep(0.05)
            yield f"http://{address}"
        finally:
            server.kill()


def test_a_store_in_a_bucket(endpoint):
    asked = []

    def refresh():
        asked.append(True)
        return S3Credentials(
            KEYS.access_key_id,
            KEYS.secret_access_key,
            expires=datetime.now(timezone.utc) + timedelta(hours=1),
        )

    rows = [(n % 256, b"%d" % n, b"v", None) for n in range(5000)]
    with Store(
        "s3://bucket/state", s3=S3Options(endpoint=endpoint, refresh_credentials=refresh)
    ) as store:
        store.create_table("t")
        with store.writer("t") as writer:
            writer.put_many(rows)
            writer.seal(1)
        store.commit(1)
        store.flush()
    assert asked

    s3 = S3Options(endpoint=endpoint, credentials=KEYS)
    with Store(
        "s3://bucket/state",
        read_only=True,
        s3=s3,
        runtime=tidemark.Runtime(cache_directory="cache"),
    ) as store:
        table = store.snapshot().table("t")
        assert list(table.scan()) == sorted(rows)
        assert (table.get(1, b"1"), table.to_arrow().num_rows) == (b"v", 5000)

    with pytest.raises(tidemark.PermissionDeniedError):
        Store(
            "s3://bucket/state",
            s3=S3Options(endpoint=endpoint, credentials=S3Credentials("a", "b")),
        )


@pytest.mark.parametrize(
    ("refresh", "message"), [(lambda: 1 / 0, "ZeroDivisionError"), (dict, "not dict")]
)
def test_a_failed_refresh_says_why(refresh, message):
    with pytest.raises(tidemark.Error, match=message):
        Store("s3://bucket/state", s3=S3Options(refresh_credentials=refresh, retry_for=0.01))


def test_secrets_are_not_shown():
    assert KEYS.secret_access_key not in repr(S3Options(credentials=KEYS))
