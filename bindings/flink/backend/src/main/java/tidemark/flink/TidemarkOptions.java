package tidemark.flink;

import static org.apache.flink.configuration.ConfigOptions.key;

import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.MemorySize;

/** The backend's settings. Each is named as its like is for RocksDB. */
public final class TidemarkOptions {
  /** Where timers are kept. */
  public enum TimerService {
    TIDEMARK,
    HEAP,
  }

  public static final ConfigOption<String> LOCAL_DIRECTORIES =
      key("state.backend.tidemark.localdir")
          .stringType()
          .noDefaultValue()
          .withDescription("Folders for the working files, with commas or colons between them.");

  public static final ConfigOption<TimerService> TIMER_SERVICE =
      key("state.backend.tidemark.timer-service.factory")
          .enumType(TimerService.class)
          .defaultValue(TimerService.TIDEMARK)
          .withDescription("Whether timers are kept in the store or on the heap.");

  public static final ConfigOption<MemorySize> FIXED_MEMORY_PER_SLOT =
      key("state.backend.tidemark.memory.fixed-per-slot")
          .memoryType()
          .noDefaultValue()
          .withDescription("Memory for each slot, in place of its managed memory.");

  public static final ConfigOption<Integer> THREADS =
      key("state.backend.tidemark.thread.num")
          .intType()
          .defaultValue(2)
          .withDescription("A slot's threads for flushes. It has as many for merges.");

  public static final ConfigOption<Integer> TRANSFER_THREADS =
      key("state.backend.tidemark.checkpoint.transfer.thread.num")
          .intType()
          .defaultValue(4)
          .withDescription("How many files an operator uploads or downloads at once.");

  private TidemarkOptions() {}
}
