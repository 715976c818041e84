package tidemark;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** A copy of some rows, and a place among them: at first, before them all. For one thread. */
public final class Rows {
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.nativeOrder());
  private static final byte[] NONE = {0};

  private final byte[] bytes;
  private int keyFrom;
  private int valueFrom;
  private int end = 1;

  Rows(byte[] batch) {
    bytes = batch == null ? NONE : batch;
  }

  /** If there is none, it stays on the last. */
  public boolean next() {
    if (end == bytes.length) {
      return false;
    }
    keyFrom = end + 2 * Integer.BYTES;
    valueFrom = keyFrom + (int) INT.get(bytes, end);
    end = valueFrom + (int) INT.get(bytes, end + Integer.BYTES);
    return true;
  }

  /** Whether a limit ended the scan, so that more rows may follow these. */
  public boolean isCutShort() {
    return bytes[0] != 0;
  }

  /** Holds the row's key, and then its value. */
  public byte[] bytes() {
    return bytes;
  }

  public int keyFrom() {
    return keyFrom;
  }

  public int valueFrom() {
    return valueFrom;
  }

  public int end() {
    return end;
  }
}
