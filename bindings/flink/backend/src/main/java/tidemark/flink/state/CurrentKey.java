package tidemark.flink.state;

import java.io.IOException;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.runtime.state.CompositeKeySerializationUtils;
import org.apache.flink.runtime.state.InternalKeyContextImpl;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.util.FlinkRuntimeException;
import tidemark.flink.rows.Row;

/**
 * The key that a task is working on. It is serialized at once, as the job may change the object.
 */
public final class CurrentKey<K> extends InternalKeyContextImpl<K> {
  private final TypeSerializer<K> serializer;
  private final DataOutputSerializer bytes = new DataOutputSerializer(64);

  public CurrentKey(TypeSerializer<K> serializer, KeyGroupRange keyGroups, int keyGroupCount) {
    super(keyGroups, keyGroupCount);
    this.serializer = serializer;
  }

  public TypeSerializer<K> serializer() {
    return serializer;
  }

  @Override
  public void setCurrentKey(K key) {
    super.setCurrentKey(key);
    bytes.clear();
    try {
      if (key != null) {
        serializer.serialize(key, bytes);
      }
    } catch (IOException e) {
      throw new FlinkRuntimeException("The current key cannot be serialized.", e);
    }
  }

  /**
   * Begins {@code row} with the key and a namespace, in the bytes that a canonical savepoint has
   * for them. With {@code withSizes} each is followed by its size.
   */
  <N> Row prefix(Row row, N namespace, TypeSerializer<N> namespaces, boolean withSizes)
      throws IOException {
    if (getCurrentKey() == null) {
      throw new IllegalStateException("No key is set. Keyed state needs a keyed context.");
    }
    DataOutputSerializer out = row.begin(getCurrentKeyGroupIndex()).out();
    out.write(bytes.getSharedBuffer(), 0, bytes.length());
    if (withSizes) {
      CompositeKeySerializationUtils.writeVariableIntBytes(bytes.length(), out);
    }
    CompositeKeySerializationUtils.writeNameSpace(namespace, namespaces, out, withSizes);
    return row.endPrefix();
  }
}
