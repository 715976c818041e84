package tidemark.flink;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.flink.api.common.typeutils.TypeSerializerSchemaCompatibility;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.memory.OpaqueMemoryResource;
import org.apache.flink.runtime.state.BackendBuildingException;
import org.apache.flink.runtime.state.IncrementalKeyedStateHandle;
import org.apache.flink.runtime.state.KeyGroupsStateHandle;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.SavepointKeyedStateHandle;
import org.apache.flink.runtime.state.StateBackend.KeyedStateBackendParameters;
import org.apache.flink.runtime.state.StateSerializerProvider;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.StateMigrationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tidemark.NativeLibrary;
import tidemark.StoreRuntime;
import tidemark.TidemarkException;
import tidemark.flink.checkpoint.CanonicalRestore;
import tidemark.flink.checkpoint.Checkpoints;
import tidemark.flink.checkpoint.Download;
import tidemark.flink.checkpoint.ForeignSnapshotException;
import tidemark.flink.rows.WorkingStore;
import tidemark.flink.state.CurrentKey;
import tidemark.flink.state.StateCatalog;

/** Makes one keyed backend, and restores it. If that fails, nothing of it is left. */
final class BackendBuilder<K> {
  private static final Logger LOG = LoggerFactory.getLogger(TidemarkStateBackend.class);
  private static final int OPERATOR_CHARACTERS = 120;

  private final Settings settings;
  private final KeyedStateBackendParameters<K> task;
  private final Environment environment;
  private final ClassLoader userCode;
  private final StateSerializerProvider<K> keys;
  private final List<IncrementalKeyedStateHandle> ownHandles = new ArrayList<>();
  private final List<KeyedStateHandle> canonicalHandles = new ArrayList<>();
  private final Deque<AutoCloseable> resources = new ArrayDeque<>(); // The last made comes first.

  BackendBuilder(Settings settings, KeyedStateBackendParameters<K> task) {
    this.settings = settings;
    this.task = task;
    environment = task.getEnv();
    userCode = environment.getUserCodeClassLoader().asClassLoader();
    keys = StateSerializerProvider.fromNewRegisteredSerializer(task.getKeySerializer());
  }

  TidemarkKeyedStateBackend<K> build() throws BackendBuildingException {
    try {
      TidemarkKeyedStateBackend<K> backend = restore();
      resources.clear();
      return backend;
    } catch (Exception e) {
      throw new BackendBuildingException(
          "The Tidemark state backend could not start: " + e.getMessage(), e);
    } finally {
      IOUtils.closeAllQuietly(resources);
    }
  }

  private TidemarkKeyedStateBackend<K> restore() throws Exception {
    sortHandles();
    Path ownFolder = environment.getTaskManagerInfo().getTmpWorkingDirectory().toPath();
    NativeLibrary.load(ownFolder);
    OpaqueMemoryResource<StoreRuntime> runtime =
        SlotRuntime.lease(
            settings, environment.getMemoryManager(), task.getManagedMemoryFraction());
    resources.push(runtime);
    Path folder = newFolder(ownFolder);
    resources.push(() -> FileUtils.deleteDirectory(folder.toFile()));

    Path fetched = folder.resolveSibling(folder.getFileName() + ".download");
    Download<K> download =
        new Download<>(task.getKeyGroupRange(), fetched, userCode, settings.transferThreads());
    WorkingStore store;
    try {
      if (!ownHandles.isEmpty()) {
        download.run(ownHandles, task.getCancelStreamRegistry());
        checkKeySerializer(download);
        WorkingStore.assemble(
            folder,
            download.parts(),
            runtime.getResourceHandle(),
            task.getKeyGroupRange(),
            task.getCancelStreamRegistry());
      }
      store =
          new WorkingStore(
              folder,
              runtime.getResourceHandle(),
              task.getKeyGroupRange(),
              task.getNumberOfKeyGroups());
      resources.push(store);
    } catch (TidemarkException e) {
      throw e.code() == TidemarkException.Code.DATA_LOSS
          ? new IOException(
              "The checkpoint is damaged: "
                  + e.getMessage()
                  + ". Restore from an earlier one or a savepoint.",
              e)
          : WorkingStore.explain(e, folder);
    } finally {
      FileUtils.deleteDirectoryQuietly(fetched.toFile());
    }

    // The task's registry is only lent for the restore.
    CloseableRegistry cancellation = new CloseableRegistry();
    task.getCancelStreamRegistry().registerCloseable(cancellation);
    StateCatalog catalog =
        new StateCatalog(store, keys, userCode, task.getTtlTimeProvider(), cancellation);
    try {
      download.restoreStates(catalog);
      CanonicalRestore.run(
          canonicalHandles,
          task.getKeyGroupRange(),
          task.getNumberOfKeyGroups(),
          userCode,
          keys,
          catalog);
    } finally {
      task.getCancelStreamRegistry().unregisterCloseable(cancellation);
    }

    Checkpoints checkpoints =
        new Checkpoints(
            store,
            download.sharedFiles(),
            environment.getTaskStateManager().createLocalRecoveryConfig(),
            settings.isIncremental(),
            settings.transferThreads());
    CurrentKey<K> key =
        new CurrentKey<>(
            keys.currentSchemaSerializer(), task.getKeyGroupRange(), task.getNumberOfKeyGroups());
    StoreMetrics.register(store, task.getMetricGroup());
    LOG.info(
        "Keeping the state of {} in {}, with {} MiB for the slot.",
        task.getOperatorIdentifier(),
        folder,
        runtime.getResourceHandle().memoryBytes() >> 20);
    return new TidemarkKeyedStateBackend<>(
        task, settings, key, cancellation, store, catalog, checkpoints, List.copyOf(resources));
  }

  private void sortHandles() throws IOException {
    for (KeyedStateHandle handle : task.getStateHandles()) {
      KeyedStateHandle own =
          handle == null ? null : handle.getIntersection(task.getKeyGroupRange());
      if (own instanceof IncrementalKeyedStateHandle) {
        ownHandles.add((IncrementalKeyedStateHandle) own);
      } else if (own instanceof SavepointKeyedStateHandle) {
        canonicalHandles.add(own);
      } else if (own != null) {
        throw new ForeignSnapshotException(
            own instanceof KeyGroupsStateHandle ? "heap" : own.getClass().getSimpleName());
      }
    }
  }

  private Path newFolder(Path ownFolder) throws IOException {
    String[] named = settings.localFolders();
    Path parent =
        named.length == 0
            ? ownFolder
            : Path.of(named[ThreadLocalRandom.current().nextInt(named.length)].trim());
    String operator = task.getOperatorIdentifier().replaceAll("[^a-zA-Z0-9-]+", "_");
    String name =
        String.join(
            "_",
            "tidemark",
            task.getJobID().toString(),
            operator.substring(Math.max(0, operator.length() - OPERATOR_CHARACTERS)),
            UUID.randomUUID().toString());
    try {
      return Files.createDirectories(parent.resolve(name)).toAbsolutePath();
    } catch (IOException e) {
      throw new IOException(
          "No folder can be made in "
              + parent
              + " ("
              + e
              + "). Name one with room in "
              + TidemarkOptions.LOCAL_DIRECTORIES.key()
              + ".",
          e);
    }
  }

  private void checkKeySerializer(Download<K> download) throws StateMigrationException {

    TypeSerializerSchemaCompatibility<K> result =
        keys.setPreviousSerializerSnapshotForRestoredState(download.keySerializer());
    if (result.isIncompatible() || result.isCompatibleAfterMigration()) {
      throw new StateMigrationException(
          "The new key serializer ("
              + task.getKeySerializer()
              + ") must be compatible with the previous key serializer ("
              + keys.previousSchemaSerializer()
              + ").");
    }
  }
}
