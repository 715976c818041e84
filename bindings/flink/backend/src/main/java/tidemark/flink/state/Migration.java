package tidemark.flink.state;

import java.io.IOException;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.runtime.state.ttl.TtlValue;
import org.apache.flink.util.function.ThrowingRunnable;
import tidemark.flink.rows.Row;
import tidemark.flink.rows.RowCursor;
import tidemark.flink.rows.StoredRow;
import tidemark.flink.rows.Table;

/** Writes the rows of a state to another table, with other serializers. */
final class Migration {
  private final StoredState from;
  private final Table to;
  private final TypeSerializer<Object> oldElements;
  private final TypeSerializer<Object> newElements;
  private final long now;
  private final Row row = new Row();
  private final DataInputDeserializer in = new DataInputDeserializer();

  /** Values that gain a TTL count as written {@code now}. */
  Migration(StoredState from, Schema schema, Table to, long now) {
    this.from = from;
    this.to = to;
    this.now = now;
    oldElements = from.schema().element();
    newElements = schema.element();
  }

  void run(int keyGroup, ThrowingRunnable<IOException> checkCancelled) throws IOException {
    RowCursor rows = from.table().scan(keyGroup);
    for (StoredRow old = rows.next(); old != null; old = rows.next()) {
      checkCancelled.run();
      rewrite(keyGroup, old);
    }
  }

  private void rewrite(int keyGroup, StoredRow old) throws IOException {
    switch (to.shape()) {
      case VALUE:
        row.beginUnder(keyGroup, old);
        newElements.serialize(convert(oldElements.deserialize(old.value(in))), row.out());
        to.put(row);
        break;
      case LIST:
        ListRows.Appender<Object> list =
            new ListRows.Appender<>(to, row.beginUnder(keyGroup, old), newElements);
        ListRows.forEach(old.value(in), oldElements, element -> list.add(convert(element)));
        list.finish();
        break;
      case MAP:
        boolean isNull = old.value(in).readBoolean();

        Object value = isNull ? null : convert(oldElements.deserialize(in));
        KeyedMapState.writeValue(value, newElements, row.beginAt(keyGroup, old));
        to.put(row);
        break;
      case TIMERS:
        newElements.serialize(oldElements.deserialize(old.rest(in)), row.begin(keyGroup).out());
        to.put(row.endKey());
        break;
    }
  }

  private Object convert(Object element) {
    if (from.table().hasTtl() == to.hasTtl()) {
      return element;
    }
    return to.hasTtl() ? new TtlValue<>(element, now) : ((TtlValue<?>) element).getUserValue();
  }
}
