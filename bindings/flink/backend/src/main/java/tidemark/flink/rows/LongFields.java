package tidemark.flink.rows;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;

/**
 * A prefix or a rest may be a whole row of a SQL join, and too long for a key.
 *
 * <p>One of {@link #SIZE} bytes or more is stored as exactly so many: its head, and the SHA-256 of
 * all of it. Its tail goes before the row's value, after the tail's size. So a row gives back its
 * whole key, and a read can tell another key with the same digest from its own.
 */
public final class LongFields {
  static final int SIZE = 2048;
  static final int HEAD_SIZE = SIZE - 32;

  private LongFields() {}

  /** The field as a key has it. That is the array itself, unless it is long. */
  public static byte[] inKey(byte[] field) {
    if (field.length < SIZE) {
      return field;
    }
    ByteBuffer key = ByteBuffer.allocate(SIZE);
    putInKey(field, 0, field.length, key);
    return key.array();
  }

  static void putInKey(byte[] bytes, int from, int size, ByteBuffer key) {
    if (size < SIZE) {
      key.put(bytes, from, size);
      return;
    }
    try {
      MessageDigest digest = MessageDigest.getInstance("SHA-256");
      digest.update(bytes, from, size);
      key.put(bytes, from, HEAD_SIZE).put(digest.digest());
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every Java has it", e);
    }
  }

  static void putTail(byte[] bytes, int from, int size, ByteBuffer value) {
    if (size >= SIZE) {
      value.putInt(size - HEAD_SIZE).put(bytes, from + HEAD_SIZE, size - HEAD_SIZE);
    }
  }

  /**
   * Writes a whole field to {@code whole}, and takes its tail, if it has one, off {@code value}.
   */
  static void restore(byte[] key, int from, int size, ByteBuffer value, ByteBuffer whole) {
    if (size < SIZE) {
      whole.put(key, from, size);
      return;
    }
    int tailSize = value.getInt();
    whole.put(key, from, HEAD_SIZE).put(value.slice().limit(tailSize));
    value.position(value.position() + tailSize);
  }

  /** Throws unless a stored value begins with the tails of the key that was asked for. */
  static void checkTails(Row asked, byte[] value, int from, int end) {
    int tails = asked.from + asked.keySize;
    if (!Arrays.equals(
        asked.bytes,
        tails,
        tails + asked.tailsSize,
        value,
        from,
        Math.min(from + asked.tailsSize, end))) {
      throw new IllegalStateException("Two long keys of this state have the same SHA-256 digest.");
    }
  }
}
