package tidemark.flink.state;

import java.io.IOException;
import org.apache.flink.core.memory.DataInputDeserializer;
import tidemark.flink.rows.Row;

/** A state with one row for each key and namespace. */
abstract class OneValueState<K, N, V> extends KeyedState<K, N, V> {
  OneValueState(StoredState state, CurrentKey<K> key) {
    super(state, key);
  }

  /** Null if there is none. */
  final V read(Row prefix) throws IOException {
    DataInputDeserializer value = table.get(prefix);
    return value == null ? null : getValueSerializer().deserialize(value);
  }

  final void write(Row prefix, V value) throws IOException {
    if (value == null) {
      table.delete(prefix);
    } else {
      getValueSerializer().serialize(value, prefix.out());
      table.put(prefix);
    }
  }

  @Override
  final byte[] serializedValue(Row prefix) throws IOException {
    DataInputDeserializer value = table.get(prefix);
    if (value == null) {
      return null;
    }
    byte[] bytes = new byte[value.available()];
    value.readFully(bytes);
    return bytes;
  }
}
