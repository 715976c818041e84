package tidemark.flink;

import java.io.IOException;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.runtime.memory.MemoryManager;
import org.apache.flink.runtime.memory.OpaqueMemoryResource;
import tidemark.StoreRuntime;

/** The one runtime that all backends of a slot share, for as long as any of them has its lease. */
final class SlotRuntime {
  // The rest is for what the budget does not count: threads, and a few of the largest rows.
  private static final double BUDGET_SHARE = 0.8;
  private static final long LEAST_BYTES =
      (long) Math.ceil(StoreRuntime.MIN_MEMORY_BYTES / BUDGET_SHARE);

  private SlotRuntime() {}

  static OpaqueMemoryResource<StoreRuntime> lease(
      Settings settings, MemoryManager memory, double fraction) throws Exception {
    MemorySize fixed = settings.fixedMemory();
    long bytes = fixed != null ? fixed.getBytes() : (long) (memory.getMemorySize() * fraction);
    if (bytes < LEAST_BYTES) {
      throw new IOException(
          "Tidemark needs at least "
              + new MemorySize(LEAST_BYTES)
              + " of memory in each slot, and has "
              + new MemorySize(bytes)
              + ". Raise "
              + (fixed != null
                  ? TidemarkOptions.FIXED_MEMORY_PER_SLOT.key()
                  : "taskmanager.memory.managed.size, which a TaskManager's slots share as managed memory, or the"
                      + " weight of STATE_BACKEND in taskmanager.memory.managed.consumer-weights")
              + ".");
    }
    // A jar that comes with a job has classes of its own, which another's runtime is not of.
    String id = "tidemark-" + System.identityHashCode(StoreRuntime.class);
    return fixed != null
        ? memory.getExternalSharedMemoryResource(id, size -> create(size, settings), bytes)
        : memory.getSharedMemoryResourceForManagedMemory(
            id, size -> create(size, settings), fraction);
  }

  private static StoreRuntime create(long bytes, Settings settings) {
    return new StoreRuntime((long) (bytes * BUDGET_SHARE), settings.threads());
  }
}
