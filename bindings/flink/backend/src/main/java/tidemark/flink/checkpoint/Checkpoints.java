package tidemark.flink.checkpoint;

import java.io.Closeable;
import java.io.IOException;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RunnableFuture;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SnapshotType;
import org.apache.flink.runtime.checkpoint.SnapshotType.SharingFilesStrategy;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.DoneFuture;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.LocalRecoveryConfig;
import org.apache.flink.runtime.state.SnapshotResult;
import org.apache.flink.runtime.state.StateUtil;
import tidemark.flink.rows.WorkingStore;
import tidemark.flink.state.StateCatalog;

/**
 * Takes a backend's checkpoints and native savepoints. The task's thread only describes the states
 * and seals an epoch; its commit as files runs in the store's threads, and the upload in Flink's.
 */
public final class Checkpoints {
  final UUID backendId = UUID.randomUUID();
  final WorkingStore store;
  final SharedFiles sharedFiles;
  final LocalRecoveryConfig localRecovery;
  final int transferThreads;
  private final boolean isIncremental;

  public Checkpoints(
      WorkingStore store,
      SharedFiles sharedFiles,
      LocalRecoveryConfig localRecovery,
      boolean isIncremental,
      int transferThreads) {
    this.store = store;
    this.sharedFiles = sharedFiles;
    this.localRecovery = localRecovery;
    this.isIncremental = isIncremental;
    this.transferThreads = transferThreads;
  }

  public SharedFiles sharedFiles() {
    return sharedFiles;
  }

  public <K> RunnableFuture<SnapshotResult<KeyedStateHandle>> begin(
      long id,
      CheckpointOptions options,
      CheckpointStreamFactory storage,
      TypeSerializer<K> keys,
      StateCatalog catalog,
      CloseableRegistry cancellation)
      throws IOException {
    if (catalog.all().isEmpty()) {
      return DoneFuture.of(SnapshotResult.empty());
    }
    SnapshotType type = options.getCheckpointType();
    SharingFilesStrategy sharing =
        isIncremental ? type.getSharingFilesStrategy() : SharingFilesStrategy.NO_SHARING;
    boolean keepsLocalCopy = localRecovery.isLocalBackupEnabled() && !type.isSavepoint();
    Metadata<K> metadata = new Metadata<>(keys, catalog.all(), id);
    Task task =
        new Task(new Upload(this, id, sharing, keepsLocalCopy, storage, metadata), cancellation);
    cancellation.registerCloseable(task);
    return task;
  }

  /** However it ends, and also if it never starts, it lets go of the commit and leaves no file. */
  private static final class Task extends FutureTask<SnapshotResult<KeyedStateHandle>>
      implements Closeable {
    private final Upload upload;
    private final CloseableRegistry cancellation;

    Task(Upload upload, CloseableRegistry cancellation) {
      super(upload);
      this.upload = upload;
      this.cancellation = cancellation;
    }

    @Override
    protected void set(SnapshotResult<KeyedStateHandle> result) {
      super.set(result);
      if (isCancelled()) {
        StateUtil.discardStateObjectQuietly(result);
      }
    }

    @Override
    protected void done() {
      cancellation.unregisterCloseable(this);
      upload.close();
    }

    @Override
    public void close() {
      cancel(true);
    }
  }
}
