package tidemark.flink.rows;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.util.FlinkRuntimeException;
import tidemark.Reader;
import tidemark.Snapshot;
import tidemark.TidemarkException;
import tidemark.Writer;
import tidemark.Writer.Write;

/**
 * The rows of one state. Any thread may read them; the task's thread does the rest.
 *
 * <p>Under a TTL it is a time table. Flink puts a timestamp before each value, and hides those that
 * have expired; the watermark only frees their space.
 */
public final class Table {
  private static final VarHandle LONG =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

  private final WorkingStore store;
  private final String name;
  private final Shape shape;
  private final boolean hasTtl;
  private final Writer writer;
  private long watermark = Long.MIN_VALUE; // The highest of any key group.
  private LongSupplier oldestAlive = () -> Long.MIN_VALUE;

  Table(WorkingStore store, String name, Shape shape, boolean hasTtl, Writer writer) {
    this.store = store;
    this.name = name;
    this.shape = shape;
    this.hasTtl = hasTtl;
    this.writer = writer;
    if (hasTtl) {
      store
          .keyGroups()
          .forEach(group -> watermark = Math.max(watermark, writer.timeWatermark(group)));
    }
  }

  public String name() {
    return name;
  }

  public Shape shape() {
    return shape;
  }

  public boolean hasTtl() {
    return hasTtl;
  }

  /** From the next commit on, rows with a timestamp below what this gives may go. */
  public void expireBelow(LongSupplier oldestAlive) {
    this.oldestAlive = oldestAlive;
  }

  /** The value under the row's key, which lasts until the row is used again; or null. */
  public DataInputDeserializer get(Row row) {
    row.pack();
    int size;
    try {
      while ((size = writer.get(row.keyGroup, row.bytes, row.from, row.keySize, row.found))
          > row.found.length) {
        row.found = new byte[size + size / 4];
      }
    } catch (TidemarkException e) {
      throw explain(e);
    }
    if (size < 0) {
      return null;
    }
    if (row.tailsSize > 0) {
      LongFields.checkTails(row, row.found, 0, size);
    }
    row.in.setBuffer(row.found, row.tailsSize, size - row.tailsSize);
    return row.in;
  }

  public void put(Row row) {
    row.pack();
    write(hasTtl ? Write.PUT_WITH_TIME : Write.PUT, row, row.tailsSize + row.valueSize);
  }

  public void append(Row row) {
    row.pack();
    write(hasTtl ? Write.APPEND_WITH_TIME : Write.APPEND, row, row.tailsSize + row.valueSize);
  }

  public void delete(Row row) {
    row.pack();
    write(Write.DELETE, row, 0);
  }

  public void deletePrefix(Row row) {
    row.pack();
    write(Write.DELETE_PREFIX, row, 0);
  }

  private void write(Write write, Row row, int valueSize) {
    try {
      writer.write(write, row.keyGroup, row.bytes, row.from, row.keySize, valueSize, timeOf(row));
    } catch (TidemarkException e) {
      if (valueSize > Writer.MAX_VALUE_BYTES) {
        throw new FlinkRuntimeException(
            "A value of the state "
                + name
                + " has "
                + valueSize
                + " bytes, and Tidemark takes 64 MiB."
                + " Keep its parts in a ListState or a MapState, which have no limit.",
            e);
      }
      throw explain(e);
    }
    store.noteWritten(row.keySize + valueSize);
  }

  // Raised to the watermark, or a clock that has stepped back would hide new writes.
  private long timeOf(Row row) {
    int offset = shape == Shape.MAP ? 1 : 0;
    if (!hasTtl || row.valueSize < offset + Long.BYTES) {
      return Long.MAX_VALUE; // A map's null has no timestamp.
    }
    int valueFrom = row.from + row.keySize + row.tailsSize;
    return Math.max((long) LONG.get(row.bytes, valueFrom + offset), watermark);
  }

  /** The rows under a prefix. The row is not to be used again while the cursor is. */
  public RowCursor scan(Row prefix, int firstRows) {
    prefix.pack();
    return new RowCursor(this, writer, prefix.keyGroup, prefix, null, firstRows);
  }

  /** A key group's rows from a stored key on. */
  public RowCursor scanFrom(int keyGroup, byte[] start, int firstRows) {
    return new RowCursor(this, writer, keyGroup, null, start, firstRows);
  }

  public RowCursor scan(int keyGroup) {
    return scanFrom(keyGroup, null, Reader.ALL_ROWS);
  }

  /** For each key group, its rows as the snapshot has them. */
  public IntFunction<RowCursor> readAt(Snapshot snapshot) {
    Reader reader = snapshot.read(name);
    return keyGroup -> new RowCursor(this, reader, keyGroup, null, null, Reader.ALL_ROWS);
  }

  void seal(long epoch) {
    long bound = oldestAlive.getAsLong();
    if (hasTtl && bound > Long.MIN_VALUE) {
      watermark = Math.max(watermark, bound);
      writer.seal(epoch, bound);
    } else {
      writer.seal(epoch);
    }
  }

  void close() {
    writer.discard();
    writer.close();
  }

  RuntimeException explain(TidemarkException failure) {
    return store.explain(failure);
  }
}
