package tidemark.flink.state;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.runtime.state.internal.InternalListState;
import tidemark.Reader;
import tidemark.flink.rows.Row;
import tidemark.flink.rows.RowCursor;
import tidemark.flink.rows.StoredRow;

final class KeyedListState<K, N, T> extends KeyedState<K, N, List<T>>
    implements InternalListState<K, N, T> {
  private final TypeSerializer<T> elements;
  private final DataInputDeserializer in = new DataInputDeserializer();

  KeyedListState(StoredState state, CurrentKey<K> key) {
    super(state, key);
    elements = state.schema().element();
  }

  @Override
  public Iterable<T> get() throws IOException {
    return getInternal();
  }

  @Override
  public List<T> getInternal() throws IOException {
    RowCursor rows = table.scan(prefix(), Reader.ALL_ROWS);
    StoredRow stored = rows.next();
    if (stored == null) {
      return null;
    }
    List<T> list = new ArrayList<>();
    for (; stored != null; stored = rows.next()) {
      ListRows.forEach(stored.value(in), elements, list::add);
    }
    return list;
  }

  @Override
  public void add(T element) throws IOException {
    Objects.requireNonNull(element, "You cannot add null to a ListState.");
    elements.serialize(element, prefix().out());
    table.append(row);
  }

  @Override
  public void addAll(List<T> list) throws IOException {
    checkElements(list);
    append(list);
  }

  @Override
  public void update(List<T> list) throws IOException {
    checkElements(list);
    clear();
    append(list);
  }

  @Override
  public void updateInternal(List<T> list) throws IOException {
    update(list);
  }

  private static void checkElements(List<?> list) {
    for (Object element : Objects.requireNonNull(list, "List of values to add cannot be null.")) {
      Objects.requireNonNull(element, "You cannot add null to a ListState.");
    }
  }

  private void append(List<T> list) throws IOException {
    ListRows.Appender<T> appender = new ListRows.Appender<>(table, prefix(), elements);
    for (T element : list) {
      appender.add(element);
    }
    appender.finish();
  }

  @Override
  public void mergeNamespaces(N target, Collection<N> sources) throws IOException {
    if (sources == null || sources.isEmpty()) {
      return;
    }
    // The target may be among the sources, so all are read before any is written.
    List<StoredRow> moved = new ArrayList<>();
    for (N source : sources) {
      if (source == null) {
        continue;
      }
      int before = moved.size();
      RowCursor rows = table.scan(prefix(row, source), Reader.ALL_ROWS);
      for (StoredRow stored = rows.next(); stored != null; stored = rows.next()) {
        moved.add(stored);
      }
      if (moved.size() > before) {
        table.deletePrefix(row);
      }
    }

    for (StoredRow stored : moved) {
      stored.writeValue(prefix(row, target).out());
      table.append(row);
    }
  }

  @Override
  byte[] serializedValue(Row prefix) throws IOException {
    DataOutputSerializer joined = new DataOutputSerializer(128);
    RowCursor rows = table.scan(prefix, Reader.ALL_ROWS);
    StoredRow stored = rows.next();
    if (stored == null) {
      return null;
    }
    stored.writeValue(joined);
    while ((stored = rows.next()) != null) {
      joined.write(ListRows.DELIMITER);
      stored.writeValue(joined);
    }
    return joined.getCopyOfBuffer();
  }
}
