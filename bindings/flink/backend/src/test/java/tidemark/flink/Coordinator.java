package tidemark.flink;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.RunnableFuture;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.core.fs.local.LocalFileSystem;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.CheckpointType;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.checkpoint.SnapshotType;
import org.apache.flink.runtime.state.AbstractKeyedStateBackend;
import org.apache.flink.runtime.state.CheckpointStorageLocationReference;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.SavepointSnapshotStrategy;
import org.apache.flink.runtime.state.SharedStateRegistry;
import org.apache.flink.runtime.state.SharedStateRegistryImpl;
import org.apache.flink.runtime.state.SnapshotExecutionType;
import org.apache.flink.runtime.state.SnapshotResult;
import org.apache.flink.runtime.state.SnapshotStrategyRunner;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;
import org.apache.flink.runtime.state.filesystem.FsCheckpointStreamFactory;
import org.apache.flink.util.concurrent.FutureUtils;

/** Does with checkpoints what a JobManager does, by Flink's own registry of shared files. */
final class Coordinator {
  static final SnapshotType NATIVE = SavepointType.savepoint(SavepointFormatType.NATIVE);
  static final SnapshotType CANONICAL = SavepointType.savepoint(SavepointFormatType.CANONICAL);

  final Path folder;
  final Deque<Checkpoint> retained = new ArrayDeque<>();
  CheckpointStreamFactory storage;
  int toRetain = 1;
  private final SharedStateRegistry registry = new SharedStateRegistryImpl();
  private long lastId;

  Coordinator(Path folder) throws IOException {
    this.folder = Files.createDirectories(folder);
    var uri = new org.apache.flink.core.fs.Path(folder.toUri());
    storage = new FsCheckpointStreamFactory(LocalFileSystem.getSharedInstance(), uri, uri, 0, 4096);
  }

  final class Checkpoint {
    final long id = ++lastId;
    final List<AbstractKeyedStateBackend<String>> backends;
    final List<RunnableFuture<SnapshotResult<KeyedStateHandle>>> futures = new ArrayList<>();
    final List<KeyedStateHandle> remote = new ArrayList<>();
    final List<KeyedStateHandle> local = new ArrayList<>();

    private Checkpoint(List<AbstractKeyedStateBackend<String>> backends, SnapshotType type)
        throws Exception {
      this.backends = List.copyOf(backends);
      var options = new CheckpointOptions(type, CheckpointStorageLocationReference.getDefault());
      for (var backend : backends) {
        futures.add(
            type.equals(CANONICAL)
                ? new SnapshotStrategyRunner<>(
                        "savepoint",
                        new SavepointSnapshotStrategy<>(backend.savepoint().getSnapshotResources()),
                        new CloseableRegistry(),
                        SnapshotExecutionType.ASYNCHRONOUS)
                    .snapshot(id, 0, storage, options)
                : backend.snapshot(id, 0, storage, options));
      }
    }

    Checkpoint upload() throws Exception {
      for (var future : futures) {
        SnapshotResult<KeyedStateHandle> result = FutureUtils.runIfNotDoneAndGet(future);
        if (result.getJobManagerOwnedSnapshot() != null) {
          remote.add(result.getJobManagerOwnedSnapshot());
          local.add(result.getTaskLocalSnapshot());
        }
      }
      futures.clear();
      return this;
    }

    long uploadedBytes() {
      return remote.stream().mapToLong(KeyedStateHandle::getCheckpointedSize).sum();
    }

    long bytes() {
      return remote.stream().mapToLong(KeyedStateHandle::getStateSize).sum();
    }

    /** The backends are not told. */
    Checkpoint complete() throws Exception {
      upload();
      remote.forEach(handle -> handle.registerSharedStates(registry, id));
      retained.add(this);
      while (retained.size() > toRetain) {
        retained.remove().discard();
      }
      registry.unregisterUnusedState(retained.element().id);
      retained.forEach(Checkpoint::assertWhole);
      return this;
    }

    Checkpoint confirm() throws Exception {
      for (var backend : backends) {
        backend.notifyCheckpointComplete(id);
      }
      return this;
    }

    void discard() throws Exception {
      futures.forEach(future -> future.cancel(id % 2 == 0));
      for (int i = 0; i < remote.size(); i++) {
        remote.get(i).discardState();
        if (local.get(i) != null) {
          local.get(i).discardState();
        }
      }
    }

    void assertWhole() {
      for (KeyedStateHandle handle : remote) {
        for (var file : ((IncrementalRemoteKeyedStateHandle) handle).getSharedState()) {
          assertThat(Path.of(((FileStateHandle) file.getHandle()).getFilePath().toUri())).exists();
        }
      }
    }

    KeyedStateHandle handle() {
      return remote.get(0);
    }
  }

  Checkpoint begin(List<AbstractKeyedStateBackend<String>> backends, SnapshotType type)
      throws Exception {
    return new Checkpoint(backends, type);
  }

  Checkpoint begin(AbstractKeyedStateBackend<String> backend) throws Exception {
    return begin(List.of(backend), CheckpointType.CHECKPOINT);
  }

  Checkpoint take(AbstractKeyedStateBackend<String> backend) throws Exception {
    return begin(backend).complete().confirm();
  }

  /** As when the job ends. */
  void discardAll() throws Exception {
    while (!retained.isEmpty()) {
      retained.remove().discard();
    }
    registry.unregisterUnusedState(Long.MAX_VALUE);
  }
}
