package tidemark.flink.state;

import java.io.IOException;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.runtime.state.CompositeKeySerializationUtils;
import tidemark.flink.rows.Row;
import tidemark.flink.rows.Table;

/** Writes the entries that a canonical savepoint has for one state to its table. */
public final class CanonicalRows {
  private static final int LARGEST_WHOLE_LIST = 64 << 10;

  private final Table table;
  private final Schema schema;
  private final TypeSerializer<?> keys;
  private final int keyGroupBytes;
  private final Row row = new Row();
  private final DataInputDeserializer in = new DataInputDeserializer();

  public CanonicalRows(Table table, Schema schema, TypeSerializer<?> keys, int keyGroupCount) {
    this.table = table;
    this.schema = schema;
    this.keys = keys;
    keyGroupBytes =
        CompositeKeySerializationUtils.computeRequiredBytesInKeyGroupPrefix(keyGroupCount);
  }

  public void add(int keyGroup, byte[] key, byte[] value) throws IOException {
    int prefixEnd = key.length;
    switch (table.shape()) {
      case VALUE:
        begin(keyGroup, key, prefixEnd).endPrefix().out().write(value);
        table.put(row);
        break;
      case LIST:
        begin(keyGroup, key, prefixEnd).endPrefix();
        addList(value);
        break;
      case MAP:
        // That is what RocksDB makes of an expired entry.
        if (table.hasTtl() && value[0] != 0) {
          break;
        }
        prefixEnd = prefixEndOf(key);
        begin(keyGroup, key, prefixEnd)
            .endPrefix()
            .out()
            .write(key, prefixEnd, key.length - prefixEnd);
        row.endKey().out().write(value);
        table.put(row);
        break;
      case TIMERS:
        table.put(begin(keyGroup, key, key.length).endKey());
        break;
    }
  }

  private Row begin(int keyGroup, byte[] key, int end) throws IOException {
    row.begin(keyGroup).out().write(key, keyGroupBytes, end - keyGroupBytes);
    return row;
  }

  private int prefixEndOf(byte[] key) throws IOException {
    in.setBuffer(key, keyGroupBytes, key.length - keyGroupBytes);
    CompositeKeySerializationUtils.readKey(keys, in, schema.hasSizes(keys));
    CompositeKeySerializationUtils.readNamespace(schema.namespace(), in, schema.hasSizes(keys));
    return in.getPosition();
  }

  // Only the serializer can tell a comma between two elements from one inside an element.
  private void addList(byte[] value) throws IOException {
    if (value.length == 0) {
      return;
    }
    if (!table.hasTtl() && value.length <= LARGEST_WHOLE_LIST) {
      row.out().write(value);
      table.append(row);
      return;
    }
    ListRows.Appender<Object> list = new ListRows.Appender<>(table, row, schema.element());
    in.setBuffer(value);
    ListRows.forEach(in, schema.element(), list::add);
    list.finish();
  }
}
