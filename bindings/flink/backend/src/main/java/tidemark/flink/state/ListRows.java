package tidemark.flink.state;

import java.io.IOException;
import java.util.Objects;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.util.function.ThrowingConsumer;
import tidemark.flink.rows.Row;
import tidemark.flink.rows.Table;

/**
 * A list's rows. Each holds one element or more, with a comma between two, which is how a canonical
 * savepoint has the whole list. Under a TTL each element has a row, and so a time, of its own.
 */
public final class ListRows {
  public static final int DELIMITER = ',';
  private static final int FULL_ROW_BYTES = 16 << 10;

  private ListRows() {}

  public static <T> void forEach(
      DataInputDeserializer value,
      TypeSerializer<T> elements,
      ThrowingConsumer<T, IOException> take)
      throws IOException {
    take.accept(elements.deserialize(value));
    while (value.available() > 0) {
      value.readByte();
      take.accept(elements.deserialize(value));
    }
  }

  /** Adds elements under the prefix that a row has. */
  static final class Appender<T> {
    private final Table table;
    private final Row row;
    private final TypeSerializer<T> elements;
    private boolean hasElement;

    Appender(Table table, Row row, TypeSerializer<T> elements) {
      this.table = table;
      this.row = row;
      this.elements = elements;
    }

    void add(T element) throws IOException {
      Objects.requireNonNull(element, "You cannot add null to a ListState.");
      if (hasElement) {
        row.out().write(DELIMITER);
      }
      elements.serialize(element, row.out());
      hasElement = true;
      if (table.hasTtl() || row.valueSize() >= FULL_ROW_BYTES) {
        finish();
      }
    }

    void finish() {
      if (hasElement) {
        table.append(row);
        row.dropValue();
        hasElement = false;
      }
    }
  }
}
