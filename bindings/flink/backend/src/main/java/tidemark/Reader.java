package tidemark;

import java.util.Objects;

/** Reads one table. Its calls take turns. */
public class Reader extends Handle {
  public static final int ALL_ROWS = Integer.MAX_VALUE;
  private static final int MOST_BATCH_BYTES = 1 << 30;

  Reader(Handle parent, long pointer) {
    super(parent, pointer);
  }

  static char checkVnode(int vnode) {
    return (char) Objects.checkIndex(vnode, Vnodes.MAX_COUNT);
  }

  /** Gives the size of the key's value, or -1. The value is copied to {@code into} if it fits. */
  public final synchronized int get(int vnode, byte[] bytes, int from, int keySize, byte[] into) {
    Objects.checkFromIndexSize(from, keySize, bytes.length);
    return Native.get(pointer(), checkVnode(vnode), bytes, from, keySize, into, into.length);
  }

  /**
   * Copies the first rows under a prefix, which may be empty, until there are {@code mostRows} or
   * they pass {@code mostBytes}. They begin at the key {@code start}, unless that is null.
   */
  public final synchronized Rows scan(
      int vnode,
      byte[] bytes,
      int from,
      int prefixSize,
      byte[] start,
      int mostRows,
      int mostBytes) {
    Objects.checkFromIndexSize(from, prefixSize, bytes.length);
    if (mostRows < 1 || mostBytes < 1 || mostBytes > MOST_BATCH_BYTES) {
      throw new IllegalArgumentException("a scan takes some rows, of up to 1 GiB");
    }
    return new Rows(
        Native.scan(
            pointer(), checkVnode(vnode), bytes, from, prefixSize, start, mostRows, mostBytes));
  }

  /** Of a time table. {@link Long#MIN_VALUE} if there is none. */
  public final synchronized long timeWatermark(int vnode) {
    return Native.timeWatermark(pointer(), checkVnode(vnode));
  }
}
