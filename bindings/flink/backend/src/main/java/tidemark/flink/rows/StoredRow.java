package tidemark.flink.rows;

import java.io.DataOutput;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.flink.core.memory.DataInputDeserializer;
import tidemark.Rows;

/** A row that was read, with its long fields whole again. Immutable. */
public final class StoredRow {
  // The prefix, the rest and the value, one after the other.
  final byte[] bytes;
  final int prefixFrom;
  final int restFrom;
  final int valueFrom;
  final int end;

  private StoredRow(byte[] bytes, int prefixFrom, int restFrom, int valueFrom, int end) {
    this.bytes = bytes;
    this.prefixFrom = prefixFrom;
    this.restFrom = restFrom;
    this.valueFrom = valueFrom;
    this.end = end;
  }

  static StoredRow at(Rows rows, Shape shape) {
    byte[] bytes = rows.bytes();
    int prefixFrom = rows.keyFrom();
    int prefixSize = shape == Shape.TIMERS ? 0 : bytes[prefixFrom++];
    if (prefixSize < 0) {
      prefixSize = (prefixSize & 0x7f) | (bytes[prefixFrom++] << 7);
    }
    int restFrom = prefixFrom + prefixSize;
    int restSize = rows.valueFrom() - restFrom;
    if (prefixSize < LongFields.SIZE && restSize < LongFields.SIZE) {
      return new StoredRow(bytes, prefixFrom, restFrom, rows.valueFrom(), rows.end());
    }
    ByteBuffer value = ByteBuffer.wrap(bytes, rows.valueFrom(), rows.end() - rows.valueFrom());
    ByteBuffer whole = ByteBuffer.allocate(rows.end() - prefixFrom);
    LongFields.restore(bytes, prefixFrom, prefixSize, value, whole);
    int prefixEnd = whole.position();
    LongFields.restore(bytes, restFrom, restSize, value, whole);
    int keyEnd = whole.position();
    return new StoredRow(whole.put(value).array(), 0, prefixEnd, keyEnd, whole.position());
  }

  /** These three point {@code in} at a part, and give it. */
  public DataInputDeserializer prefix(DataInputDeserializer in) {
    in.setBuffer(bytes, prefixFrom, restFrom - prefixFrom);
    return in;
  }

  public DataInputDeserializer rest(DataInputDeserializer in) {
    in.setBuffer(bytes, restFrom, valueFrom - restFrom);
    return in;
  }

  public DataInputDeserializer value(DataInputDeserializer in) {
    in.setBuffer(bytes, valueFrom, end - valueFrom);
    return in;
  }

  public byte[] copyOfPrefix() {
    return Arrays.copyOfRange(bytes, prefixFrom, restFrom);
  }

  public byte[] copyOfRest() {
    return Arrays.copyOfRange(bytes, restFrom, valueFrom);
  }

  public void writeValue(DataOutput out) throws IOException {
    out.write(bytes, valueFrom, end - valueFrom);
  }

  public boolean hasPrefixOf(StoredRow other) {
    return Arrays.equals(
        bytes, prefixFrom, restFrom, other.bytes, other.prefixFrom, other.restFrom);
  }
}
