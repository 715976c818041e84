package tidemark.nexmark;

import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;

/**
 * What the harness shares with the readers and sinks of the one job that runs in this JVM: when to
 * start, where to stop for checkpoints, and the result. Thread safe.
 */
final class Track {
  /**
   * How many events a reader may be ahead of the slowest. Without a bound, the order in which
   * events meet, and so the work, would differ from run to run.
   */
  private static final long MAX_LEAD = 50_000;

  private static volatile Track current;

  final long events;
  private final long[] stops;
  private final AtomicLongArray positions;
  private final Digest digest = new Digest();
  private volatile boolean started;
  private volatile boolean mayEnd;
  private long startNanos;
  private long endNanos;

  private Track(int readers, long events, long[] stops) {
    this.events = events;
    this.stops = stops.clone();
    positions = new AtomicLongArray(readers);
  }

  /** Each stop is the number of events that a checkpoint is to hold. */
  static Track open(int readers, long events, long[] stops) {
    current = new Track(readers, events, stops);
    return current;
  }

  static Track current() {
    return current;
  }

  synchronized void start() {
    startNanos = System.nanoTime();
    started = true;
  }

  /** Records a reader's next event, and returns the first that it may not emit yet. */
  long advance(int reader, long next, int barriers) {
    positions.set(reader, next);
    long stop = barriers < stops.length ? stops[barriers] : events;
    return started ? Math.min(stop, slowest() + MAX_LEAD) : 0;
  }

  /** Every event before this one has been emitted. */
  long slowest() {
    return IntStream.range(0, positions.length()).mapToLong(positions::get).min().orElseThrow();
  }

  void allowEnd() {
    mayEnd = true;
  }

  boolean mayEnd() {
    return mayEnd;
  }

  synchronized void finish(Digest part) {
    digest.add(part);
    endNanos = System.nanoTime();
  }

  /** From the first event to the last sink's last row. */
  synchronized double seconds() {
    return (endNanos - startNanos) / 1e9;
  }

  synchronized Digest digest() {
    return digest;
  }
}
