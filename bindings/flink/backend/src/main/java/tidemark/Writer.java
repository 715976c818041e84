package tidemark;

import java.util.Objects;

/** Owns some vnodes of one table, and reads its own writes. */
public final class Writer extends Reader {
  public static final int MAX_VALUE_BYTES = 64 << 20;

  /** What a write does. Times are for time tables, and a prefix must be a whole one. */
  public enum Write {
    PUT(0),
    PUT_WITH_TIME(1),
    DELETE(2),
    DELETE_PREFIX(3),
    APPEND(4),
    APPEND_WITH_TIME(5);

    private final int number;

    Write(int number) {
      this.number = number;
    }
  }

  Writer(Store store, long pointer) {
    super(store, pointer);
  }

  /** {@code bytes} has the key or the prefix, and straight after it any value. */
  public synchronized void write(
      Write write, int vnode, byte[] bytes, int from, int keySize, int valueSize, long time) {
    Objects.checkFromIndexSize(from, keySize, bytes.length);
    Objects.checkFromIndexSize(from + keySize, valueSize, bytes.length);
    Native.write(pointer(), write.number, checkVnode(vnode), bytes, from, keySize, valueSize, time);
  }

  public synchronized void seal(long epoch) {
    Native.seal(pointer(), epoch, false, 0);
  }

  /** Of a time table: with this watermark in all the writer's vnodes. */
  public synchronized void seal(long epoch, long watermark) {
    Native.seal(pointer(), epoch, true, watermark);
  }

  public synchronized void discard() {
    Native.discard(pointer());
  }
}
