package tidemark.flink.checkpoint;

import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.runtime.checkpoint.filemerging.FileMergingSnapshotManager;
import org.apache.flink.runtime.state.IncrementalKeyedStateHandle;
import org.apache.flink.runtime.state.IncrementalKeyedStateHandle.HandleAndLocalPath;
import org.apache.flink.runtime.state.IncrementalLocalKeyedStateHandle;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;
import org.apache.flink.util.StateMigrationException;
import tidemark.Part;
import tidemark.flink.rows.WorkingStore;
import tidemark.flink.state.Schema;
import tidemark.flink.state.StateCatalog;

/**
 * Fetches what a backend needs of some checkpoints' handles. A handle comes whole, however few of
 * its key groups are this backend's, and only the files of those are fetched, each once.
 */
@SuppressWarnings("try") // A guard is there to be closed.
public final class Download<K> {
  private final KeyGroupRange keyGroups;
  private final Path folder;
  private final ClassLoader userCode;
  private final Transfers transfers;
  private final List<Metadata<K>> metadata = new ArrayList<>();
  private final List<Part> parts = new ArrayList<>();
  private final Map<String, StreamStateHandle> remoteFiles = new HashMap<>();
  private final SharedFiles sharedFiles = new SharedFiles();

  /** The files go to {@code folder}, which the caller removes. */
  public Download(KeyGroupRange keyGroups, Path folder, ClassLoader userCode, int threads) {
    this.keyGroups = keyGroups;
    this.folder = folder;
    this.userCode = userCode;
    transfers = new Transfers(threads);
  }

  public void run(List<IncrementalKeyedStateHandle> handles, CloseableRegistry cancellation)
      throws Exception {
    cancellation.registerCloseable(transfers);
    try {
      for (IncrementalKeyedStateHandle handle : handles) {
        plan(handle);
      }
      transfers.forEach(remoteFiles.keySet(), this::fetch);
    } finally {
      cancellation.unregisterCloseable(transfers);
    }
  }

  private void plan(IncrementalKeyedStateHandle handle) throws IOException {
    boolean isLocal = handle instanceof IncrementalLocalKeyedStateHandle;
    Map<String, StreamStateHandle> shared = byName(handle.getSharedStateHandles());
    Map<String, StreamStateHandle> files = new HashMap<>(shared);
    if (!isLocal) {
      files.putAll(byName(((IncrementalRemoteKeyedStateHandle) handle).getPrivateState()));
    }
    // They share the class of this backend's handles, but have files beside their SSTs.
    if (files.keySet().stream().anyMatch(name -> !name.startsWith("sst/"))) {
      throw new ForeignSnapshotException("RocksDB or ForSt");
    }

    Metadata<K> read;
    InputStream in = handle.getMetaDataStateHandle().openInputStream();
    try (Closeable guard = transfers.guard(in)) {
      // Not by readAllBytes: a merged file's stream takes its reads of no bytes for the end.
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      transfers.copy(in, bytes);
      read = new Metadata<>(bytes.toByteArray(), userCode);
    }
    Part part =
        new Part(
            read.manifest,
            isLocal
                ? ((IncrementalLocalKeyedStateHandle) handle)
                    .getDirectoryStateHandle()
                    .getDirectory()
                : folder,
            WorkingStore.vnodesOf(handle.getKeyGroupRange().getIntersection(keyGroups)));
    metadata.add(read);
    parts.add(part);

    for (String name : part.files()) {
      if (!isLocal && !files.containsKey(name)) {
        throw new IOException(
            "The checkpoint lacks its file "
                + name
                + ". Restore from an earlier one or a savepoint.");
      }
      if (!isLocal) {
        remoteFiles.put(name, files.get(name));
      }
      // A merged file is counted by the one task that wrote it.
      if (shared.containsKey(name)
          && (handle.getKeyGroupRange().equals(keyGroups)
              || !FileMergingSnapshotManager.isFileMergingHandle(shared.get(name)))) {
        sharedFiles.addRestored(name, shared.get(name));
      }
    }
  }

  private static Map<String, StreamStateHandle> byName(List<HandleAndLocalPath> files) {
    Map<String, StreamStateHandle> byName = new HashMap<>();
    files.forEach(file -> byName.put(file.getLocalPath(), file.getHandle()));
    return byName;
  }

  private void fetch(String name) throws IOException {
    Path file = folder.resolve(name);
    try {
      Files.createDirectories(file.getParent());
      InputStream in = remoteFiles.get(name).openInputStream();
      try (Closeable guard = transfers.guard(in);
          OutputStream out = new FileOutputStream(file.toFile())) {
        transfers.copy(in, out);
      }
    } catch (IOException e) {
      throw new IOException(
          "Copying "
              + remoteFiles.get(name)
              + " to "
              + file
              + " failed: "
              + e.getMessage()
              + ". If that disk is full, make room or set state.backend.tidemark.localdir.",
          e);
    }
  }

  public List<Part> parts() {
    return parts;
  }

  public SharedFiles sharedFiles() {
    return sharedFiles;
  }

  /** There must have been a handle. */
  public TypeSerializerSnapshot<K> keySerializer() {
    return metadata.get(0).proxy.getKeySerializerSnapshot();
  }

  /** Tells the catalog of the states, once their store is open. */
  public void restoreStates(StateCatalog catalog) throws IOException, StateMigrationException {
    for (Metadata<K> part : metadata) {
      List<StateMetaInfoSnapshot> states = part.proxy.getStateMetaInfoSnapshots();
      for (int i = 0; i < states.size(); i++) {
        catalog.restore(
            Schema.of(states.get(i), userCode), part.tables.get(i), part.lastRegistered.get(i));
      }
    }
    catalog.unite();
  }
}
