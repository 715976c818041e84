package tidemark.flink.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.runtime.state.RegisteredKeyValueStateBackendMetaInfo;
import org.apache.flink.runtime.state.RegisteredPriorityQueueStateBackendMetaInfo;
import org.apache.flink.runtime.state.StateSnapshotTransformer.StateSnapshotTransformFactory;
import org.apache.flink.runtime.state.ttl.TtlTimeProvider;
import org.apache.flink.util.StateMigrationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tidemark.flink.rows.Table;
import tidemark.flink.rows.WorkingStore;

/**
 * The states of one backend, and the table of each. For the task's thread.
 *
 * <p>A table is named after its state and the serializer that it was made for, and values that are
 * migrated go to a new one. A task registers a state only when it first uses it, so the tasks of
 * one checkpoint may have it in different formats. After a rescale those then lie in different
 * tables, and {@link #unite} brings them into one.
 */
public final class StateCatalog {
  private static final Logger LOG = LoggerFactory.getLogger(StateCatalog.class);
  private static final int NAME_BYTES = 200;
  private static final int DIGEST_DIGITS = 12;

  private final WorkingStore store;
  private final TtlTimeProvider clock;
  private final CloseableRegistry cancellation;
  private final Map<String, StoredState> states = new LinkedHashMap<>();
  private final Map<String, List<StoredState>> restored = new LinkedHashMap<>();

  public StateCatalog(WorkingStore store, TtlTimeProvider clock, CloseableRegistry cancellation) {
    this.store = store;
    this.clock = clock;
    this.cancellation = cancellation;
  }

  public Collection<StoredState> all() {
    return Collections.unmodifiableCollection(states.values());
  }

  /** Null if there is none. */
  public StoredState find(String name) {
    return states.get(name);
  }

  /** A state as one task's checkpoint has it. {@link #unite} follows the last of these. */
  public Table restore(Schema schema, String tableName, long lastRegistered) {
    Table table = store.open(tableName, schema.shape(), schema.hasTtl());
    restored
        .computeIfAbsent(schema.name(), name -> new ArrayList<>())
        .add(
            new StoredState(
                schema, table, lastRegistered, StateSnapshotTransformFactory.noTransform()));
    return table;
  }

  /** The same from a canonical savepoint, whose rows the caller puts into the table. */
  public Table restore(Schema schema, boolean wasRegistered) throws IOException {
    return restore(schema, tableNameOf(schema), wasRegistered ? 1 : 0);
  }

  public void unite() throws IOException, StateMigrationException {
    for (List<StoredState> versions : restored.values()) {
      // Another backend's savepoint does not say which is the newest. Then timestamps are kept.
      versions.sort(
          Comparator.comparingLong(StoredState::lastRegistered)
              .thenComparing(state -> state.table().hasTtl())
              .reversed());
      StoredState newest = versions.get(0);
      for (StoredState other : versions) {
        if (other.table() == newest.table() || !store.isOpen(other.table().name())) {
          continue;
        }

        if (other.lastRegistered() == newest.lastRegistered() && !canRead(newest, other)) {
          move(newest, Upgrade.from(newest.schema(), other.schema()).schema, other.table());
          newest = other;
        } else {
          Upgrade.from(other.schema(), newest.schema());
          move(other, newest.schema(), newest.table());
        }
      }
      states.put(newest.schema().name(), newest);
    }
    restored.clear();
  }

  private static boolean canRead(StoredState reader, StoredState written) {
    try {
      Upgrade.from(written.schema(), reader.schema());
      return true;
    } catch (StateMigrationException e) {
      return false;
    }
  }

  public StoredState register(
      StateDescriptor<?, ?> descriptor,
      TypeSerializer<?> namespaces,
      StateSnapshotTransformFactory<?> transform)
      throws IOException, StateMigrationException {
    return register(
        new Schema(
            new RegisteredKeyValueStateBackendMetaInfo<>(
                descriptor.getType(),
                descriptor.getName(),
                namespaces,
                descriptor.getSerializer())),
        transform);
  }

  StoredState registerTimers(String name, TypeSerializer<?> timers)
      throws IOException, StateMigrationException {
    return register(
        new Schema(new RegisteredPriorityQueueStateBackendMetaInfo<>(name, timers)),
        StateSnapshotTransformFactory.noTransform());
  }

  private StoredState register(Schema wanted, StateSnapshotTransformFactory<?> transform)
      throws IOException, StateMigrationException {
    StoredState old = states.get(wanted.name());
    Upgrade upgrade = old == null ? null : Upgrade.from(old.schema(), wanted);
    Schema schema = old == null ? wanted : upgrade.schema;
    Table table;
    if (old != null && !upgrade.rewritesValues) {
      table = old.table();
    } else {
      String name = tableNameOf(schema);
      table = store.open(store.isOpen(name) ? name + "+" : name, schema.shape(), schema.hasTtl());
      if (old != null) {
        moveOrDrop(old, schema, table);
      }
    }
    StoredState state = new StoredState(schema, table, StoredState.REGISTERED, transform);
    states.put(schema.name(), state);
    return state;
  }

  // A job that catches the failure goes on with the old rows, and no checkpoint has half the new.
  private void moveOrDrop(StoredState old, Schema schema, Table table)
      throws StateMigrationException {
    try {
      move(old, schema, table);
    } catch (IOException | RuntimeException e) {
      var failure =
          new StateMigrationException("Migrating the state '" + schema.name() + "' failed.", e);
      try {
        store.drop(table);
      } catch (RuntimeException second) {
        failure.addSuppressed(second);
      }
      throw failure;
    }
  }

  private void move(StoredState from, Schema schema, Table to) throws IOException {
    LOG.info(
        "Migrating the state '{}' from table {} to {}.",
        schema.name(),
        from.table().name(),
        to.name());
    Migration migration = new Migration(from, schema, to, clock.currentTimestamp());
    for (int keyGroup : store.keyGroups()) {
      migration.run(keyGroup, this::checkCancelled);
    }
    store.drop(from.table());
  }

  public void checkCancelled() {
    if (Thread.currentThread().isInterrupted() || cancellation.isClosed()) {
      throw new CancellationException("The task was cancelled.");
    }
  }

  void drop(String name) {
    store.drop(states.remove(name).table());
  }

  /** As much of the state's name as fits, and a digest of all of it and of the serializer. */
  private static String tableNameOf(Schema schema) throws IOException {
    DataOutputSerializer identity = new DataOutputSerializer(256);
    identity.writeUTF(schema.shape().name());
    TypeSerializerSnapshot.writeVersionedSnapshot(identity, schema.whole().snapshotConfiguration());
    identity.write(schema.name().getBytes(UTF_8));
    String digest = UUID.nameUUIDFromBytes(identity.getCopyOfBuffer()).toString().replace("-", "");

    CharBuffer name = CharBuffer.wrap(schema.name());
    UTF_8.newEncoder().encode(name, ByteBuffer.allocate(NAME_BYTES), true);
    return name.flip() + "#" + digest.substring(0, DIGEST_DIGITS);
  }
}
