package tidemark.nexmark;

import java.util.Locale;
import java.util.Map;

/** The parts of a full run. A quick run has only the first. */
enum Part {
  QUERIES,
  MINI_BATCH,
  TTL,
  RECOVERY;

  Map<String, String> settings() {
    switch (this) {
      case MINI_BATCH:
        return Map.of(
            "table.exec.mini-batch.enabled", "true",
            "table.exec.mini-batch.allow-latency", "2 s",
            "table.exec.mini-batch.size", "50000");
      case TTL:
        return Map.of("table.exec.state.ttl", "10 s");
      default:
        return Map.of();
    }
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
