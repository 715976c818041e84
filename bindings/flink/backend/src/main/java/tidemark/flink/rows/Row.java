package tidemark.flink.rows;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * A row that is being asked for or written, in a buffer that serves again. For one thread.
 *
 * <p>After {@link #begin}, the caller writes the prefix, the rest and the value to {@link #out},
 * and marks where the first two end. A part that a call does not need is left out.
 */
public final class Row {
  private static final int START = 2; // Leaves room for the prefix's size.
  private static final int FIRST_BYTES = 256;
  private static final int KEPT_BYTES = 256 << 10;

  private DataOutputSerializer out = new DataOutputSerializer(FIRST_BYTES);
  private boolean hasPrefix;
  private int prefixEnd;
  private int keyEnd;

  // As the store takes it, after pack: the key, any tails of long fields, and the value.
  int keyGroup;
  byte[] bytes;
  int from;
  int keySize;
  int tailsSize;
  int valueSize;

  // What a get has found.
  byte[] found = new byte[FIRST_BYTES];
  final DataInputDeserializer in = new DataInputDeserializer();

  public Row begin(int keyGroup) {
    if (out.length() > KEPT_BYTES || found.length > KEPT_BYTES) {
      out = new DataOutputSerializer(FIRST_BYTES);
      found = new byte[FIRST_BYTES];
      in.releaseArrays();
    }
    out.setPositionUnsafe(START);
    this.keyGroup = keyGroup;
    hasPrefix = false;
    prefixEnd = START;
    keyEnd = START;
    return this;
  }

  public DataOutputSerializer out() {
    return out;
  }

  public Row endPrefix() {
    hasPrefix = true;
    prefixEnd = out.length();
    return endKey();
  }

  public Row endKey() {
    keyEnd = out.length();
    return this;
  }

  /** Begins again under the prefix of a row that was read. */
  public Row beginUnder(int keyGroup, StoredRow row) throws IOException {
    begin(keyGroup).out.write(row.bytes, row.prefixFrom, row.restFrom - row.prefixFrom);
    return endPrefix();
  }

  /** Begins again with the key of a map's entry that was read. */
  public Row beginAt(int keyGroup, StoredRow row) throws IOException {
    beginUnder(keyGroup, row).out.write(row.bytes, row.restFrom, row.valueFrom - row.restFrom);
    return endKey();
  }

  /** Keeps the key, for another value. */
  public void dropValue() {
    out.setPositionUnsafe(keyEnd);
  }

  public int valueSize() {
    return out.length() - keyEnd;
  }

  void pack() {
    int prefixSize = prefixEnd - START;
    int restSize = keyEnd - prefixEnd;
    bytes = out.getSharedBuffer();
    valueSize = valueSize();
    tailsSize = 0;
    int end = keyEnd;
    if (prefixSize >= LongFields.SIZE || restSize >= LongFields.SIZE) {
      ByteBuffer packed = ByteBuffer.allocate(out.length() + 2 * LongFields.SIZE).position(START);
      LongFields.putInKey(bytes, START, prefixSize, packed);
      LongFields.putInKey(bytes, prefixEnd, restSize, packed);
      end = packed.position();
      LongFields.putTail(bytes, START, prefixSize, packed);
      LongFields.putTail(bytes, prefixEnd, restSize, packed);
      tailsSize = packed.position() - end;
      bytes = packed.put(bytes, keyEnd, valueSize).array();
      prefixSize = Math.min(prefixSize, LongFields.SIZE);
    }
    from = START;
    if (hasPrefix && prefixSize < 0x80) {
      bytes[--from] = (byte) prefixSize;
    } else if (hasPrefix) {
      bytes[--from] = (byte) (prefixSize >>> 7);
      bytes[--from] = (byte) (prefixSize | 0x80);
    }
    keySize = end - from;
  }
}
