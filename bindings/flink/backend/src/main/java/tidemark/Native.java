package tidemark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;

/** The methods of bindings/flink/native. They trust their handles, bounds and arrays. */
final class Native {
  private Native() {}

  static byte[] utf8(Object text) {
    return text.toString().getBytes(UTF_8);
  }

  static List<String> texts(byte[][] arrays) {
    List<String> texts = new ArrayList<>(arrays.length);
    for (byte[] array : arrays) {
      texts.add(new String(array, UTF_8));
    }
    return texts;
  }

  static native void free(long handle);

  static native long newRuntime(long memoryBytes, int threads);

  static native long open(long runtime, byte[] folder, boolean durable);

  static native void assemble(
      long runtime,
      byte[] folder,
      boolean durable,
      byte[][] manifests,
      byte[][] folders,
      int[] ranges,
      long cancellation);

  static native long newCancellation();

  static native void cancel(long cancellation);

  static native void close(long store);

  static native void createTable(
      long store,
      byte[] name,
      int vnodeCount,
      boolean hasTimes,
      byte[] keyFormat,
      int prefixFields);

  static native void dropTable(long store, byte[] name);

  static native void retainCommits(long store, long commits);

  static native long lastEpoch(long store);

  static native void waitForIdle(long store);

  static native byte[][] metrics(long store);

  static native byte[][] takeLog(long store);

  static native long commit(long store, long epoch, boolean asFiles);

  static native boolean awaitCommit(long commit, int millis);

  static native byte[] manifest(long commit);

  static native byte[][] commitFiles(long commit);

  static native void checkFile(long commit, byte[] name);

  static native byte[][] partFiles(byte[] manifest, int begin, int end);

  static native long newSnapshot(long store);

  static native long newReader(long snapshot, byte[] table);

  static native long newWriter(long store, byte[] table, int begin, int end, long firstEpoch);

  static native int get(
      long reader, char vnode, byte[] bytes, int from, int keySize, byte[] into, int room);

  static native byte[] scan(
      long reader,
      char vnode,
      byte[] bytes,
      int from,
      int prefixSize,
      byte[] start,
      int mostRows,
      int mostBytes);

  static native long timeWatermark(long reader, char vnode);

  static native void write(
      long writer,
      int kind,
      char vnode,
      byte[] bytes,
      int from,
      int keySize,
      int valueSize,
      long time);

  static native void seal(long writer, long epoch, boolean hasWatermark, long time);

  static native void discard(long writer);
}
