package tidemark.flink.rows;

import java.util.Arrays;
import tidemark.Reader;
import tidemark.Rows;
import tidemark.TidemarkException;

/**
 * Walks the rows of one key group, or of one prefix, a batch at a time. It holds nothing native, so
 * it needs no closing. It sees writes that are ahead of its batch. For one thread.
 */
public final class RowCursor {
  private static final int BATCH_BYTES = 256 << 10;
  private static final int GROWTH = 8;

  private final Table table;
  private final Reader reader;
  private final int keyGroup;
  private final Row prefix; // Null for the whole key group.
  private int batchRows;
  private Rows rows;

  /** It takes its first batch at once. After that, only the prefix's packed bytes must stay. */
  RowCursor(Table table, Reader reader, int keyGroup, Row prefix, byte[] start, int firstRows) {
    this.table = table;
    this.reader = reader;
    this.keyGroup = keyGroup;
    this.prefix = prefix;
    batchRows = firstRows;
    fetch(start);
  }

  private void fetch(byte[] start) {
    try {
      rows =
          prefix == null
              ? reader.scan(keyGroup, new byte[0], 0, 0, start, batchRows, BATCH_BYTES)
              : reader.scan(
                  keyGroup,
                  prefix.bytes,
                  prefix.from,
                  prefix.keySize,
                  start,
                  batchRows,
                  BATCH_BYTES);
    } catch (TidemarkException e) {
      throw table.explain(e);
    }
  }

  /** Null at the end. */
  public StoredRow next() {
    while (!rows.next()) {
      if (!rows.isCutShort()) {
        return null;
      }
      batchRows = (int) Math.min((long) batchRows * GROWTH, Reader.ALL_ROWS);
      fetch(keyAfter());
    }
    if (prefix != null && prefix.tailsSize > 0) {
      LongFields.checkTails(prefix, rows.bytes(), rows.valueFrom(), rows.end());
    }
    return StoredRow.at(rows, table.shape());
  }

  /** The lowest stored key above that of the last row. */
  public byte[] keyAfter() {
    byte[] key = new byte[rows.valueFrom() - rows.keyFrom() + 1];
    System.arraycopy(rows.bytes(), rows.keyFrom(), key, 0, key.length - 1);
    return key;
  }

  /** The last row's prefix as it is stored. Rows come in the order of these bytes. */
  public byte[] storedPrefix() {
    byte[] bytes = rows.bytes();
    int from = rows.keyFrom();
    int size =
        bytes[from] >= 0 ? 1 + bytes[from] : 2 + ((bytes[from] & 0x7f) | (bytes[from + 1] << 7));
    return Arrays.copyOfRange(bytes, from, from + size);
  }
}
