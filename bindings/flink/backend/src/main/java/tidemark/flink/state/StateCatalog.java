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
import org.apache.flink.runtime.state.StateSerializerProvider;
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
  private final StateSerializerProvider<?> keys;
  private final ClassLoader userCode;
  private final TtlTimeProvider clock;
  private final CloseableRegistry cancellation;
  private final Map<String, StoredState> states = new LinkedHashMap<>();
  private final Map<String, List<StoredState>> restored = new LinkedHashMap<>();

  public StateCatalog(
      WorkingStore store,
      StateSerializerProvider<?> keys,
      ClassLoader userCode,
      TtlTimeProvider clock,
      CloseableRegistry cancellation) {
    this.keys = keys;
    this.userCode = userCode;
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

  /**
   * The same from a canonical savepoint, whose rows the caller puts into the table. It has no
   * number, and counts as the first checkpoint.
   */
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
      Map<Table, StoredState> byTable = new LinkedHashMap<>();
      versions.forEach(state -> byTable.putIfAbsent(state.table(), state));
      StoredState whole = byTable.size() == 1 ? versions.get(0) : join(byTable.values());
      states.put(whole.schema().name(), whole);
    }
    restored.clear();
  }

  /** Moves the rows of several formats, the newest first, to the first that can take them all. */
  private StoredState join(Collection<StoredState> formats)
      throws IOException, StateMigrationException {
    for (StoredState lead : formats) {
      Schema schema = lead.schema().forWriting(userCode);
      if (formats.stream().allMatch(other -> canRead(schema, other))) {
        Table table = newTable(schema);
        for (StoredState format : formats) {
          move(format, schema, table);
        }
        return new StoredState(schema, table, lead.lastRegistered(), lead.transform());
      }
    }
    throw new StateMigrationException(
        "The tasks of this snapshot have the state '"
            + formats.iterator().next().schema().name()
            + "' with serializers that are incompatible. Restore it with the parallelism that it had.");
  }

  private static boolean canRead(Schema reader, StoredState written) {
    try {
      Upgrade.from(written.schema(), reader);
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
      table = newTable(schema);
      if (old != null) {
        moveOrDrop(old, schema, table);
      }
    }
    StoredState state = new StoredState(schema, table, StoredState.REGISTERED, transform);
    states.put(schema.name(), state);
    return state;
  }

  private Table newTable(Schema schema) throws IOException {
    // The table that the rows come from may have been made for the same serializer.
    StringBuilder name = new StringBuilder(tableNameOf(schema));
    while (store.isOpen(name.toString())) {
      name.append('+');
    }
    return store.open(name.toString(), schema.shape(), schema.hasTtl());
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
    Migration<?> migration =
        new Migration<>(keys.currentSchemaSerializer(), from, schema, to, clock.currentTimestamp());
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
    TypeSerializerSnapshot.writeVersionedSnapshot(identity, schema.wholeSnapshot());
    identity.write(schema.name().getBytes(UTF_8));
    String digest = UUID.nameUUIDFromBytes(identity.getCopyOfBuffer()).toString().replace("-", "");

    CharBuffer name = CharBuffer.wrap(schema.name());
    UTF_8.newEncoder().encode(name, ByteBuffer.allocate(NAME_BYTES), true);
    return name.flip() + "#" + digest.substring(0, DIGEST_DIGITS);
  }
}
