package tidemark.flink.state;

import java.io.IOException;
import java.util.Iterator;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.function.Function;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.runtime.state.internal.InternalMapState;
import org.apache.flink.util.FlinkRuntimeException;
import org.apache.flink.util.function.SupplierWithException;
import tidemark.Reader;
import tidemark.flink.rows.Row;
import tidemark.flink.rows.RowCursor;
import tidemark.flink.rows.StoredRow;

final class KeyedMapState<K, N, U, V> extends KeyedState<K, N, Map<U, V>>
    implements InternalMapState<K, N, U, V> {
  // As on RocksDB, where a job that writes to a map of this size as it walks it sees none of that.
  private static final int FIRST_BATCH_ROWS = 128;

  private final TypeSerializer<U> keys;
  private final TypeSerializer<V> values;
  private final DataInputDeserializer in = new DataInputDeserializer();

  KeyedMapState(StoredState state, CurrentKey<K> key) {
    super(state, key);
    keys = state.schema().mapKey();
    values = state.schema().element();
  }

  static <V> void writeValue(V value, TypeSerializer<V> values, Row row) throws IOException {
    row.out().writeBoolean(value == null);
    if (value != null) {
      values.serialize(value, row.out());
    }
  }

  private V readValue(DataInputDeserializer value) throws IOException {
    return value == null || value.readBoolean() ? null : values.deserialize(value);
  }

  private Row rowOf(U key) throws IOException {
    keys.serialize(key, prefix().out());
    return row.endKey();
  }

  @Override
  public V get(U key) throws IOException {
    return readValue(table.get(rowOf(key)));
  }

  @Override
  public boolean contains(U key) throws IOException {
    return table.get(rowOf(key)) != null;
  }

  @Override
  public void put(U key, V value) throws IOException {
    writeValue(value, values, rowOf(key));
    table.put(row);
  }

  @Override
  public void putAll(Map<U, V> map) throws IOException {
    if (map != null) {
      for (Map.Entry<U, V> entry : map.entrySet()) {
        put(entry.getKey(), entry.getValue());
      }
    }
  }

  @Override
  public void remove(U key) throws IOException {
    table.delete(rowOf(key));
  }

  @Override
  public boolean isEmpty() throws IOException {
    return table.scan(prefix(), 1).next() == null;
  }

  @Override
  public Iterator<Map.Entry<U, V>> iterator() throws IOException {
    return entries().iterator();
  }

  @Override
  public Iterable<Map.Entry<U, V>> entries() throws IOException {
    return view(entry -> entry);
  }

  @Override
  public Iterable<U> keys() throws IOException {
    return view(Map.Entry::getKey);
  }

  @Override
  public Iterable<V> values() throws IOException {
    return view(Map.Entry::getValue);
  }

  /** It stays with the key and the namespace that are current now. */
  private <T> Iterable<T> view(Function<Map.Entry<U, V>, T> part) throws IOException {
    Row prefix = prefix(new Row());
    int keyGroup = keyGroup();
    return () -> new Walk<>(table.scan(prefix, FIRST_BATCH_ROWS), keyGroup, part);
  }

  @Override
  byte[] serializedValue(Row prefix) throws IOException {
    DataOutputSerializer all = new DataOutputSerializer(128);
    RowCursor rows = table.scan(prefix, Reader.ALL_ROWS);
    for (StoredRow stored = rows.next(); stored != null; stored = rows.next()) {
      all.write(stored.copyOfRest());
      stored.writeValue(all);
    }
    return all.length() == 0 ? null : all.getCopyOfBuffer();
  }

  private static <T> T serializing(SupplierWithException<T, IOException> step) {
    try {
      return step.get();
    } catch (IOException e) {
      throw new FlinkRuntimeException("A serializer failed on a map's entry.", e);
    }
  }

  private final class Walk<T> implements Iterator<T> {
    private final RowCursor rows;
    private final int keyGroup;
    private final Function<Map.Entry<U, V>, T> part;
    private StoredRow next;
    private StoredEntry last;

    Walk(RowCursor rows, int keyGroup, Function<Map.Entry<U, V>, T> part) {
      this.rows = rows;
      this.keyGroup = keyGroup;
      this.part = part;
    }

    @Override
    public boolean hasNext() {
      if (next == null) {
        next = rows.next();
      }
      return next != null;
    }

    @Override
    public T next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      last = new StoredEntry(keyGroup, next);
      next = null;
      return part.apply(last);
    }

    @Override
    public void remove() {
      if (last == null || last.isRemoved) {
        throw new IllegalStateException("remove() must follow next().");
      }
      table.delete(serializing(() -> row.beginAt(keyGroup, last.stored)));
      last.isRemoved = true;
    }
  }

  /** Its key and value are deserialized when they are first asked for. */
  private final class StoredEntry implements Map.Entry<U, V> {
    private final int keyGroup;
    private final StoredRow stored;
    private U key;
    private V value;
    private boolean hasValue;
    private boolean isRemoved;

    StoredEntry(int keyGroup, StoredRow stored) {
      this.keyGroup = keyGroup;
      this.stored = stored;
    }

    @Override
    public U getKey() {
      if (key == null) {
        key = serializing(() -> keys.deserialize(stored.rest(in)));
      }
      return key;
    }

    @Override
    public V getValue() {
      if (!hasValue) {
        value = serializing(() -> readValue(stored.value(in)));
        hasValue = true;
      }
      return value;
    }

    @Override
    public V setValue(V next) {
      if (isRemoved) {
        throw new IllegalStateException("The entry has been removed.");
      }
      V old = getValue();
      table.put(
          serializing(
              () -> {
                writeValue(next, values, row.beginAt(keyGroup, stored));
                return row;
              }));
      value = next;
      return old;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Map.Entry
          && Objects.equals(getKey(), ((Map.Entry<?, ?>) other).getKey())
          && Objects.equals(getValue(), ((Map.Entry<?, ?>) other).getValue());
    }

    @Override
    public int hashCode() {
      return Objects.hashCode(getKey()) ^ Objects.hashCode(getValue());
    }

    @Override
    public String toString() {
      return getKey() + "=" + getValue();
    }
  }
}
