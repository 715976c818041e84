package tidemark.flink;

import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import tidemark.TidemarkException;
import tidemark.flink.rows.WorkingStore;

/** A store's statistics as gauges of its operator. Reporters read them from their own threads. */
final class StoreMetrics {
  private static final long FRESH_NANOS = TimeUnit.MILLISECONDS.toNanos(200);
  private static final List<String> NAMES =
      List.of(
          "write_puts_total",
          "write_deletes_total",
          "write_bytes_total",
          "write_memory_stall_micros_total",
          "write_depth_stall_micros_total",
          "read_gets_total",
          "read_scans_total",
          "cache_block_hits_total",
          "cache_block_misses_total",
          "storage_live_bytes",
          "storage_dead_bytes",
          "storage_bytes_read_total",
          "storage_bytes_written_total",
          "storage_damaged_files",
          "compaction_bytes_dropped_total",
          "compaction_background_failures_total",
          "memory_budget_bytes",
          "memory_write_buffer_bytes",
          "memory_block_cache_bytes");

  private final WorkingStore store;
  private Map<String, Double> values = Map.of();
  private long readAt;

  private StoreMetrics(WorkingStore store) {
    this.store = store;
  }

  static void register(WorkingStore store, MetricGroup operator) {
    StoreMetrics metrics = new StoreMetrics(store);
    MetricGroup group = operator.addGroup("tidemark");
    for (String name : NAMES) {
      group.<Long, Gauge<Long>>gauge(name, () -> metrics.valueOf("tidemark_" + name));
    }
  }

  /** A report reads all the gauges, and so the statistics, once. */
  private synchronized long valueOf(String name) {
    if (values.isEmpty() || System.nanoTime() - readAt > FRESH_NANOS) {
      try {
        values = store.metrics();
        values.keySet().removeIf(key -> key.endsWith("}"));
      } catch (TidemarkException closed) {
        // The last values stand.
      }
      readAt = System.nanoTime();
    }
    return values.getOrDefault(name, 0.0).longValue();
  }
}
