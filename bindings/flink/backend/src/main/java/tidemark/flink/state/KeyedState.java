package tidemark.flink.state;

import java.io.IOException;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.queryablestate.client.state.serialization.KvStateSerializer;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.internal.InternalKvState;
import org.apache.flink.util.FlinkRuntimeException;
import tidemark.flink.rows.Row;
import tidemark.flink.rows.Shape;
import tidemark.flink.rows.Table;

/** What all kinds of state share: the prefix of the current key and namespace. */
abstract class KeyedState<K, N, V> implements InternalKvState<K, N, V> {
  final Table table;
  final Row row = new Row();
  private final CurrentKey<K> key;
  private final TypeSerializer<N> namespaces;
  private final TypeSerializer<V> values;
  private final boolean hasSizes;
  private N namespace;

  KeyedState(StoredState state, CurrentKey<K> key) {
    this.key = key;
    table = state.table();
    namespaces = state.schema().namespace();
    values = state.schema().whole();
    hasSizes = state.schema().hasSizes(key.serializer());
  }

  /** Begins this state's own row. */
  final Row prefix() throws IOException {
    return prefix(row, namespace);
  }

  final Row prefix(Row into) throws IOException {
    return prefix(into, namespace);
  }

  final Row prefix(Row into, N in) throws IOException {
    return key.prefix(into, in, namespaces, hasSizes);
  }

  final int keyGroup() {
    return key.getCurrentKeyGroupIndex();
  }

  @Override
  public final void clear() {
    try {
      if (table.shape() == Shape.VALUE) {
        table.delete(prefix());
      } else {
        table.deletePrefix(prefix());
      }
    } catch (IOException e) {
      throw new FlinkRuntimeException("The namespace cannot be serialized.", e);
    }
  }

  @Override
  public final void setCurrentNamespace(N namespace) {
    this.namespace = namespace;
  }

  @Override
  public final TypeSerializer<K> getKeySerializer() {
    return key.serializer();
  }

  @Override
  public final TypeSerializer<N> getNamespaceSerializer() {
    return namespaces;
  }

  @Override
  public final TypeSerializer<V> getValueSerializer() {
    return values;
  }

  /** For queryable state, which asks from other threads. */
  @Override
  public final byte[] getSerializedValue(
      byte[] keyAndNamespace,
      TypeSerializer<K> safeKeys,
      TypeSerializer<N> safeNamespaces,
      TypeSerializer<V> safeValues)
      throws IOException {
    Tuple2<K, N> asked =
        KvStateSerializer.deserializeKeyAndNamespace(keyAndNamespace, safeKeys, safeNamespaces);
    CurrentKey<K> other =
        new CurrentKey<>(safeKeys, key.getKeyGroupRange(), key.getNumberOfKeyGroups());
    other.setCurrentKey(asked.f0);
    other.setCurrentKeyGroupIndex(
        KeyGroupRangeAssignment.assignToKeyGroup(asked.f0, key.getNumberOfKeyGroups()));
    return serializedValue(other.prefix(new Row(), asked.f1, safeNamespaces, hasSizes));
  }

  /** Null if there is nothing under the prefix. */
  abstract byte[] serializedValue(Row prefix) throws IOException;

  /** Flink then leaves the cleaning of expired state to the backend. */
  @Override
  public final StateIncrementalVisitor<K, N, V> getStateIncrementalVisitor(int records) {
    throw new UnsupportedOperationException("Tidemark frees expired state by its watermark.");
  }
}
