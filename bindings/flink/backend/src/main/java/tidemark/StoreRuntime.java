package tidemark;

/** Memory, caches and threads, which any number of stores can share. */
public final class StoreRuntime extends Handle {
  public static final long MIN_MEMORY_BYTES = 8 << 20;

  private final long memoryBytes;

  /** With so many threads for flushes, and as many for merges. */
  public StoreRuntime(long memoryBytes, int threads) {
    super(null, create(memoryBytes, threads));
    this.memoryBytes = memoryBytes;
  }

  private static long create(long memoryBytes, int threads) {
    if (memoryBytes <= 0 || threads <= 0) {
      throw new IllegalArgumentException("a runtime needs memory and threads");
    }
    return Native.newRuntime(memoryBytes, threads);
  }

  public long memoryBytes() {
    return memoryBytes;
  }
}
