package tidemark.flink.rows;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.util.FlinkRuntimeException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tidemark.Cancellation;
import tidemark.Commit;
import tidemark.Part;
import tidemark.Snapshot;
import tidemark.Store;
import tidemark.Store.Durability;
import tidemark.StoreRuntime;
import tidemark.TidemarkException;
import tidemark.Vnodes;

/**
 * The store of one backend, with a key group for each vnode. Flink recovers from its checkpoints
 * and never from here, so nothing is synced. For the task's thread, unless a method says otherwise.
 *
 * <p>Epochs are its own count. It also commits between checkpoints, since only committed rows are
 * merged and expire.
 */
public final class WorkingStore implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(WorkingStore.class);
  private static final int BYTES_BETWEEN_LOOKS = 64 << 10;
  private static final int ROW_OVERHEAD = 32;
  private static final long LONGEST_EPOCH_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final Path folder;
  private final KeyGroupRange keyGroups;
  private final int keyGroupCount;
  private final long epochBytes;
  private final Store store;
  private final Map<String, Table> tables = new LinkedHashMap<>();

  private long epoch;
  private long sealedAt = System.nanoTime();
  private long written; // Since then.
  private long nextLook = BYTES_BETWEEN_LOOKS;
  private Commit lastOwn; // The last that no checkpoint asked for.

  /** The store that {@link #assemble} has left in {@code folder}, or else a new one. */
  public WorkingStore(
      Path folder, StoreRuntime runtime, KeyGroupRange keyGroups, int keyGroupCount) {
    this.folder = folder;
    this.keyGroups = keyGroups;
    this.keyGroupCount = keyGroupCount;
    epochBytes = Math.min(runtime.memoryBytes() / 16, 32 << 20);

    store = Store.open(folder, runtime, Durability.NONE);
    try {
      store.retainCommits(1);
      epoch = store.lastEpoch();
    } catch (RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  /** It reads all their files, and so ends early if {@code task} is closed. */
  public static void assemble(
      Path folder,
      List<Part> parts,
      StoreRuntime runtime,
      KeyGroupRange keyGroups,
      CloseableRegistry task)
      throws IOException {
    try (Cancellation cancellation = new Cancellation()) {
      Closeable cancel = cancellation::cancel;
      task.registerCloseable(cancel);
      try {
        Store.assemble(folder, parts, vnodesOf(keyGroups), runtime, Durability.NONE, cancellation);
      } finally {
        task.unregisterCloseable(cancel);
      }
    }
  }

  public static Vnodes vnodesOf(KeyGroupRange range) {
    return new Vnodes(range.getStartKeyGroup(), range.getEndKeyGroup() + 1);
  }

  public Path folder() {
    return folder;
  }

  public KeyGroupRange keyGroups() {
    return keyGroups;
  }

  public boolean isOpen(String table) {
    return tables.containsKey(table);
  }

  /** Makes the table if the store lacks it. */
  public Table open(String name, Shape shape, boolean hasTtl) {
    if (!isOpen(name)) {
      explaining(
          () -> {
            store.createTable(name, shape.options(keyGroupCount, hasTtl));
            return tables.put(
                name,
                new Table(
                    this,
                    name,
                    shape,
                    hasTtl,
                    store.newWriter(name, vnodesOf(keyGroups), epoch + 1)));
          });
    }
    return tables.get(name);
  }

  public void drop(Table table) {
    explaining(
        () -> {
          table.close();
          store.dropTable(table.name());
          return tables.remove(table.name());
        });
  }

  void noteWritten(int bytes) {
    written += bytes + ROW_OVERHEAD;
    if (written >= nextLook) {
      commitIfDue();
    }
  }

  private void commitIfDue() {
    nextLook = written + BYTES_BETWEEN_LOOKS;
    explaining(
        () -> {
          boolean isDue =
              written >= epochBytes || System.nanoTime() - sealedAt >= LONGEST_EPOCH_NANOS;
          if ((lastOwn == null || lastOwn.isDone()) && isDue) {
            commitOwn();
          }
          return null;
        });
  }

  private void commitOwn() {
    if (lastOwn != null) {
      lastOwn.close();
      lastOwn = null;
    }
    lastOwn = store.commit(seal());
  }

  private long seal() {
    epoch++;
    tables.values().forEach(table -> table.seal(epoch));
    sealedAt = System.nanoTime();
    written = 0;
    nextLook = BYTES_BETWEEN_LOOKS;
    passOnLog();
    return epoch;
  }

  /** Of all that is written. The caller closes it. */
  public Commit commitAsFiles() {
    return explaining(() -> store.commitAsFiles(seal()));
  }

  /** Of all that is written, which it waits to commit. The caller closes it. */
  public Snapshot newSnapshot() throws InterruptedException {
    try {
      commitOwn();
      lastOwn.await();
      return store.newSnapshot();
    } catch (TidemarkException e) {
      throw explain(e);
    }
  }

  /** For any thread. */
  public Map<String, Double> metrics() {
    passOnLog();
    return store.metrics();
  }

  private void passOnLog() {
    store.takeLog().forEach(line -> LOG.info("{}: {}", folder.getFileName(), line));
  }

  private <T> T explaining(Supplier<T> call) {
    try {
      return call.get();
    } catch (TidemarkException e) {
      throw explain(e);
    }
  }

  /** Adds the way out. For any thread. */
  public FlinkRuntimeException explain(TidemarkException failure) {
    return explain(failure, folder);
  }

  public static FlinkRuntimeException explain(TidemarkException failure, Path folder) {
    String advice;
    switch (failure.code()) {
      case RESOURCE_EXHAUSTED:
        advice =
            " Make room on that disk, or name a larger one in state.backend.tidemark.localdir. If"
                + " it is memory that ran out, raise taskmanager.memory.process.size.";
        break;
      case DATA_LOSS:
        advice =
            " The task starts again from its last checkpoint, which is not affected. If this"
                + " repeats, check the TaskManager's disk.";
        break;
      default:
        advice = "";
    }
    return new FlinkRuntimeException(
        "Tidemark failed in " + folder + ": " + failure.getMessage() + "." + advice, failure);
  }

  /** Closes its commits and snapshots too, whoever has them. The folder stays. */
  @Override
  public void close() {
    try (store) {
      passOnLog();
    } catch (TidemarkException e) {
      LOG.debug("Closing the store in {} failed. Nothing needs it any more.", folder, e);
    }
  }
}
