package tidemark.flink.checkpoint;

import java.io.IOException;

/** The job is to be restored from a snapshot in another backend's own format. */
public final class ForeignSnapshotException extends IOException {
  private static final long serialVersionUID = 1L;

  public ForeignSnapshotException(String backend) {
    super(
        "This is a checkpoint or a native savepoint of the "
            + backend
            + " state backend, which Tidemark cannot read."
            + " Start the job from it with that backend, take a canonical savepoint"
            + " (flink stop --type canonical), and restore that with Tidemark.");
  }
}
