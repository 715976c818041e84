package tidemark.flink.checkpoint;

import java.io.Closeable;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import org.apache.flink.runtime.checkpoint.SnapshotType.SharingFilesStrategy;
import org.apache.flink.runtime.state.CheckpointStateOutputStream;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.CheckpointStreamWithResultProvider;
import org.apache.flink.runtime.state.CheckpointedStateScope;
import org.apache.flink.runtime.state.DirectoryStateHandle;
import org.apache.flink.runtime.state.IncrementalKeyedStateHandle.HandleAndLocalPath;
import org.apache.flink.runtime.state.IncrementalLocalKeyedStateHandle;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.LocalSnapshotDirectoryProvider;
import org.apache.flink.runtime.state.SnapshotResult;
import org.apache.flink.runtime.state.StateObject;
import org.apache.flink.runtime.state.StateUtil;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.util.FileUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tidemark.Commit;
import tidemark.TidemarkException;

/** The asynchronous part of one checkpoint. It is called once, and closed from any thread. */
@SuppressWarnings("try") // A guard is there to be closed.
final class Upload implements Callable<SnapshotResult<KeyedStateHandle>> {
  private static final Logger LOG = LoggerFactory.getLogger(Upload.class);

  private final Checkpoints owner;
  private final long id;
  private final boolean shares; // With later checkpoints.
  private final boolean reuses; // What earlier ones have.
  private final boolean keepsLocalCopy;
  private final CheckpointStreamFactory storage;
  private final Metadata<?> metadata;
  private final Transfers transfers;
  private final Commit commit;
  private final Queue<StateObject> made = new ConcurrentLinkedQueue<>();

  /** Begins the commit. */
  Upload(
      Checkpoints owner,
      long id,
      SharingFilesStrategy sharing,
      boolean keepsLocalCopy,
      CheckpointStreamFactory storage,
      Metadata<?> metadata) {
    this.owner = owner;
    this.id = id;
    shares = sharing != SharingFilesStrategy.NO_SHARING;
    reuses = sharing == SharingFilesStrategy.FORWARD_BACKWARD;
    this.keepsLocalCopy = keepsLocalCopy;
    this.storage = storage;
    this.metadata = metadata;
    transfers = new Transfers(owner.transferThreads);
    commit = owner.store.commitAsFiles();
  }

  @Override
  public SnapshotResult<KeyedStateHandle> call() throws Exception {
    try {
      commit.await();
      SnapshotResult<KeyedStateHandle> result = upload(commit.files());
      made.clear();
      return result;
    } catch (TidemarkException e) {
      throw owner.store.explain(e);
    } finally {
      made.forEach(StateUtil::discardStateObjectQuietly);
    }
  }

  void close() {
    transfers.close();
    commit.close();
  }

  private SnapshotResult<KeyedStateHandle> upload(List<String> names) throws Exception {
    Map<String, StreamStateHandle> reused = new TreeMap<>();
    List<String> missing = new ArrayList<>();
    for (String name : names) {
      if (shares) {
        owner
            .sharedFiles
            .reuseOrClaim(name, id, known -> reuses && storage.couldReuseStateHandle(known))
            .ifPresent(handle -> reused.put(name, handle));
      }
      if (!reused.containsKey(name)) {
        missing.add(name);
      }
    }
    SnapshotResult<StreamStateHandle> written = writeMetadata();
    Map<String, StreamStateHandle> files = new ConcurrentSkipListMap<>();
    transfers.forEach(missing, name -> files.put(name, uploadFile(name)));
    long sent =
        written.getStateSize() + files.values().stream().mapToLong(StateObject::getStateSize).sum();
    files.putAll(reused);

    // Files that no other checkpoint shares are private, and so never the base of a later one.
    Map<String, StreamStateHandle> shared = shares ? files : Map.of();
    KeyedStateHandle remote =
        new IncrementalRemoteKeyedStateHandle(
            owner.backendId,
            owner.store.keyGroups(),
            id,
            listOf(shared),
            listOf(shares ? Map.of() : files),
            written.getJobManagerOwnedSnapshot(),
            sent);
    KeyedStateHandle local = keepLocalCopy(names, shared, written.getTaskLocalSnapshot());
    if (shares) {
      storage.reusePreviousStateHandle(reused.values());
      owner.sharedFiles.noteUploaded(id, files);
    }
    return local == null ? SnapshotResult.of(remote) : SnapshotResult.withLocalState(remote, local);
  }

  private static List<HandleAndLocalPath> listOf(Map<String, StreamStateHandle> files) {
    List<HandleAndLocalPath> list = new ArrayList<>();
    files.forEach((name, handle) -> list.add(HandleAndLocalPath.of(handle, name)));
    return list;
  }

  private SnapshotResult<StreamStateHandle> writeMetadata() throws IOException {
    metadata.manifest = commit.manifest();
    CheckpointStreamWithResultProvider out =
        keepsLocalCopy
            ? CheckpointStreamWithResultProvider.createDuplicatingStream(
                id, CheckpointedStateScope.EXCLUSIVE, storage, localFolders())
            : CheckpointStreamWithResultProvider.createSimpleStream(
                CheckpointedStateScope.EXCLUSIVE, storage);
    try (Closeable guard = transfers.guard(out)) {
      metadata.write(out.getCheckpointOutputStream());
      transfers.release(out);
      SnapshotResult<StreamStateHandle> result = out.closeAndFinalizeCheckpointStreamResult();
      made.add(result);
      return result;
    }
  }

  private StreamStateHandle uploadFile(String name) throws IOException {
    // A damaged file must not become part of the only checkpoint that Flink keeps.
    commit.check(name);
    CheckpointStateOutputStream out =
        storage.createCheckpointStateOutputStream(
            shares ? CheckpointedStateScope.SHARED : CheckpointedStateScope.EXCLUSIVE);
    try (Closeable guard = transfers.guard(out);
        InputStream in = new FileInputStream(owner.store.folder().resolve(name).toFile())) {
      transfers.copy(in, out);
      transfers.release(out);
      StreamStateHandle handle = out.closeAndGetHandle();
      made.add(handle);
      return handle;
    }
  }

  private LocalSnapshotDirectoryProvider localFolders() {
    return owner.localRecovery.getLocalStateDirectoryProvider().orElseThrow();
  }

  /** Null if there is none. Its files are not synced, since a restore checks them. */
  private KeyedStateHandle keepLocalCopy(
      List<String> names, Map<String, StreamStateHandle> shared, StreamStateHandle localMetadata) {
    if (localMetadata == null) {
      return null;
    }
    Path folder =
        new File(
                localFolders().subtaskSpecificCheckpointDirectory(id),
                "tidemark-" + owner.backendId)
            .toPath();
    try {
      Files.createDirectories(folder);
      for (String name : names) {
        linkOrCopy(owner.store.folder().resolve(name), folder.resolve(name));
      }
    } catch (IOException e) {
      LOG.warn("Checkpoint {} has no copy for local recovery in {}.", id, folder, e);
      FileUtils.deleteDirectoryQuietly(folder.toFile());
      StateUtil.discardStateObjectQuietly(localMetadata);
      return null;
    }
    DirectoryStateHandle directory = DirectoryStateHandle.forPathWithSize(folder);
    made.add(directory);
    List<HandleAndLocalPath> placeholders = listOf(shared);
    placeholders.replaceAll(
        file ->
            HandleAndLocalPath.of(
                SharedFiles.placeholderOf(file.getHandle()), file.getLocalPath()));
    return new IncrementalLocalKeyedStateHandle(
        owner.backendId, id, directory, owner.store.keyGroups(), localMetadata, placeholders);
  }

  private static void linkOrCopy(Path from, Path to) throws IOException {
    Files.createDirectories(to.getParent());
    try {
      Files.createLink(to, from);
    } catch (FileSystemException e) {
      Files.copy(from, to);
    }
  }
}
