import tidemark

with tidemark.Store("state") as store:  # A folder, or s3://bucket/prefix.
    store.create_table("counts", key=("int64", "string"))
    epoch = store.last_commit.epoch + 1
    with store.writer("counts") as counts:
        counts.put(0, (2, "ada"), b"5")
        counts.seal(epoch, watermark=(2,))  # Expires every key below (2,).
    store.commit(epoch, metadata=b"offset:3")
    print(store.snapshot().table("counts").get(0, (2, "ada")))  # b'5'
