package tidemark.nexmark;

import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** A state backend with its settings. */
enum Engine {
  TIDEMARK("tidemark.flink.TidemarkStateBackendFactory", "tidemark", false),
  ROCKSDB("rocksdb", "rocksdb", true),
  ROCKSDB_DEFAULT("rocksdb", "rocksdb", false),
  FORST("forst", "forst", true),
  HEAP("hashmap", "hashmap", false);

  private static final Map<String, String> TUNING =
      Map.of(
          "use-bloom-filter", "true",
          "compression.per.level", "LZ4_COMPRESSION",
          "use-ingest-db-restore-mode", "true",
          "rescaling.use-delete-files-in-range", "true");

  private final String type;
  private final String family;
  private final boolean tuned;

  Engine(String type, String family, boolean tuned) {
    this.type = type;
    this.family = family;
    this.tuned = tuned;
  }

  Map<String, String> settings(boolean heapTimers) {
    Map<String, String> settings = new HashMap<>();
    settings.put("state.backend.type", type);
    if (tuned) {
      TUNING.forEach((name, value) -> settings.put(key(name), value));
    }
    if (heapTimers) {
      settings.put(key("timer-service.factory"), "HEAP");
    }
    return settings;
  }

  /** Where a job with these settings keeps its timers: "heap" or "store". */
  String timers(Map<String, String> settings) {
    boolean heap = "HEAP".equalsIgnoreCase(settings.get(key("timer-service.factory")));
    return heap || this == HEAP ? "heap" : "store";
  }

  boolean isBackend(String name) {
    return name.toLowerCase(Locale.ROOT).contains(family);
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  private String key(String name) {
    return "state.backend." + family + "." + name;
  }
}
