package tidemark.flink.state;

import java.io.IOException;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.runtime.state.CompositeKeySerializationUtils;
import org.apache.flink.runtime.state.ttl.TtlValue;
import tidemark.flink.rows.Row;
import tidemark.flink.rows.RowCursor;
import tidemark.flink.rows.StoredRow;
import tidemark.flink.rows.Table;

/**
 * Writes the rows of a state to another table, with other serializers. Namespaces and map keys are
 * written anew too: two serializers that suit each other may still number an enum's constants
 * apart.
 */
final class Migration<K> {
  private final TypeSerializer<K> keys;
  private final Schema old;
  private final Schema next;
  private final Table from;
  private final Table to;
  private final long now;
  private final Row row = new Row();
  private final DataInputDeserializer in = new DataInputDeserializer();

  /** Values that gain a TTL count as written {@code now}. */
  Migration(TypeSerializer<K> keys, StoredState source, Schema next, Table to, long now) {
    this.keys = keys;
    this.next = next;
    this.to = to;
    this.now = now;
    old = source.schema();
    from = source.table();
  }

  void run(int keyGroup, Runnable checkCancelled) throws IOException {
    RowCursor rows = from.scan(keyGroup);
    for (StoredRow stored = rows.next(); stored != null; stored = rows.next()) {
      checkCancelled.run();
      row.begin(keyGroup);
      rewrite(stored);
    }
  }

  private void rewrite(StoredRow stored) throws IOException {
    switch (to.shape()) {
      case VALUE:
        writePrefix(stored);
        next.element().serialize(convert(old.element().deserialize(stored.value(in))), row.out());
        to.put(row);
        break;
      case LIST:
        writePrefix(stored);
        ListRows.Appender<Object> list = new ListRows.Appender<>(to, row, next.element());
        ListRows.forEach(stored.value(in), old.element(), element -> list.add(convert(element)));
        list.finish();
        break;
      case MAP:
        writePrefix(stored);
        next.mapKey().serialize(old.mapKey().deserialize(stored.rest(in)), row.out());
        Object value = stored.value(in).readBoolean() ? null : old.element().deserialize(in);
        KeyedMapState.writeValue(convert(value), next.element(), row.endKey());
        to.put(row);
        break;
      case TIMERS:
        next.element().serialize(old.element().deserialize(stored.rest(in)), row.out());
        to.put(row.endKey());
        break;
    }
  }

  private void writePrefix(StoredRow stored) throws IOException {
    K key = CompositeKeySerializationUtils.readKey(keys, stored.prefix(in), old.hasSizes(keys));
    Object namespace = old.namespace().deserialize(in);
    CompositeKeySerializationUtils.writeKey(key, keys, row.out(), next.hasSizes(keys));
    CompositeKeySerializationUtils.writeNameSpace(
        namespace, next.namespace(), row.out(), next.hasSizes(keys));
    row.endPrefix();
  }

  private Object convert(Object element) {
    if (from.hasTtl() == to.hasTtl()) {
      return element;
    }
    return to.hasTtl() ? new TtlValue<>(element, now) : ((TtlValue<?>) element).getUserValue();
  }
}
