package tidemark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static tidemark.Native.utf8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Named tables that are committed together, in a folder. */
public final class Store extends Handle {
  /** Whether a store syncs what it writes. One that does not is refused after a restart. */
  public enum Durability {
    DURABLE,
    NONE,
  }

  private Store(long pointer) {
    super(null, pointer);
  }

  /** Makes the store if it is missing. */
  public static Store open(Path folder, StoreRuntime runtime, Durability durability) {
    return runtime.call(
        shared -> new Store(Native.open(shared, utf8(folder), durability == Durability.DURABLE)));
  }

  /**
   * Makes a store that holds {@code held} and the parts' vnodes. The parts may be of different
   * epochs, and all their files are checked.
   */
  public static void assemble(
      Path folder,
      List<Part> parts,
      Vnodes held,
      StoreRuntime runtime,
      Durability durability,
      Cancellation cancellation) {
    Part[] all = parts.toArray(new Part[0]);
    byte[][] manifests = new byte[all.length][];
    byte[][] folders = new byte[all.length][];
    int[] ranges = new int[2 * all.length + 2];
    for (int i = 0; i < all.length; i++) {
      manifests[i] = all[i].manifest;
      folders[i] = utf8(all[i].folder);
      ranges[2 * i] = all[i].vnodes.begin;
      ranges[2 * i + 1] = all[i].vnodes.end;
    }
    ranges[2 * all.length] = held.begin;
    ranges[2 * all.length + 1] = held.end;
    boolean durable = durability == Durability.DURABLE;
    runtime.run(
        shared ->
            cancellation.run(
                flag ->
                    Native.assemble(
                        shared, utf8(folder), durable, manifests, folders, ranges, flag)));
  }

  public void createTable(String name, TableOptions options) {
    run(
        store ->
            Native.createTable(
                store,
                utf8(name),
                options.vnodeCount,
                options.hasTimes,
                utf8(options.keyFormat),
                options.prefixFields));
  }

  public void dropTable(String name) {
    run(store -> Native.dropTable(store, utf8(name)));
  }

  public Writer newWriter(String table, Vnodes vnodes, long firstEpoch) {
    return newChild(
        store ->
            new Writer(
                this, Native.newWriter(store, utf8(table), vnodes.begin, vnodes.end, firstEpoch)));
  }

  /** Commits in the background. */
  public Commit commit(long epoch) {
    return newChild(store -> new Commit(this, Native.commit(store, epoch, false)));
  }

  /** The same, with all rows in files. They stay until the commit is closed. */
  public Commit commitAsFiles(long epoch) {
    return newChild(store -> new Commit(this, Native.commit(store, epoch, true)));
  }

  public long lastEpoch() {
    return call(Native::lastEpoch);
  }

  /** Of the last commit. */
  public Snapshot newSnapshot() {
    return newChild(store -> new Snapshot(this, Native.newSnapshot(store)));
  }

  public void retainCommits(long commits) {
    run(store -> Native.retainCommits(store, commits));
  }

  public void waitForIdle() {
    run(Native::waitForIdle);
  }

  /** By their names in Prometheus, with any labels. */
  public Map<String, Double> metrics() {
    Map<String, Double> metrics = new HashMap<>();
    for (byte[] metric : call(Native::metrics)) {
      metrics.put(
          new String(metric, Double.BYTES, metric.length - Double.BYTES, UTF_8),
          ByteBuffer.wrap(metric).order(ByteOrder.nativeOrder()).getDouble());
    }
    return metrics;
  }

  /** The lines that the store has logged since the last call; at most the newest thousand. */
  public List<String> takeLog() {
    return Native.texts(call(Native::takeLog));
  }

  @Override
  void finish(long store) {
    Native.close(store);
  }
}
