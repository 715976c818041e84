package tidemark.nexmark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.runtime.checkpoint.CompletedCheckpointStats;

/** Times a checkpoint of 1 GB of state, the next one, a restore and a rescale. */
final class Recovery {
  /** The bytes are those uploaded by a checkpoint, or written by the process during a restore. */
  static final class Step {
    final Engine engine;
    final String name;
    final double seconds;
    final long bytes;

    Step(Engine engine, String name, double seconds, long bytes) {
      this.engine = engine;
      this.name = name;
      this.seconds = seconds;
      this.bytes = bytes;
    }
  }

  /** Their bids serialize to 1 GB of keys and values. */
  private static final long EVENTS = 6_700_000;

  /** From two subtasks to three, key groups are both split and merged. */
  private static final int RESCALED = 3;

  private static final String QUERY = "recovery";

  private final Engine engine;
  private final Referee referee;
  private final Map<String, String> settings;
  private final long events;
  private final List<Step> steps = new ArrayList<>();

  Recovery(Engine engine, Options options, Referee referee) {
    this.engine = engine;
    this.referee = referee;
    settings = engine.settings(false);
    settings.put(
        "execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION");
    settings.putAll(options.overrides);
    events = options.scaled(EVENTS);
  }

  List<Step> measure() throws Exception {
    try (Cluster cluster = new Cluster(Cluster.PARALLELISM);
        Job job = new Job(cluster, engine, QUERY, settings, events, events * 99 / 100, events)) {
      job.deploy();
      List<CompletedCheckpointStats> checkpoints = job.feed();
      job.cancel();
      record("checkpoint", checkpoints.get(0));
      record("increment", checkpoints.get(1));
      String path = checkpoints.get(1).getExternalPath();
      restore("restore", cluster, path);
      try (Cluster larger = new Cluster(RESCALED)) {
        restore("rescale", larger, path);
      }
    }
    return steps;
  }

  private void restore(String name, Cluster cluster, String checkpoint) throws Exception {
    Map<String, String> restoring = new HashMap<>(settings);
    restoring.put("execution.state-recovery.path", checkpoint);
    try (Job job = new Job(cluster, engine, QUERY, restoring, events)) {
      long written = bytesWritten();
      long start = System.nanoTime();
      job.deploy();
      record(name, (System.nanoTime() - start) / 1e9, bytesWritten() - written);

      // The same events again: each bid retracts its restored twin, which leaves nothing.
      job.feed();
      Digest left = job.finish().digest();
      if (left.changes() == 0 || !left.sameResultAs(new Digest())) {
        referee.fault(engine + " lost or changed state in a " + name + ": a replay left " + left);
      }
    }
  }

  private void record(String name, CompletedCheckpointStats checkpoint) {
    record(name, checkpoint.getEndToEndDuration() / 1e3, checkpoint.getCheckpointedSize());
  }

  private void record(String name, double seconds, long bytes) {
    steps.add(new Step(engine, name, seconds, bytes));
  }

  /** As Linux counts them. Other systems give 0. */
  private static long bytesWritten() throws IOException {
    Path counters = Path.of("/proc/self/io");
    if (!Files.exists(counters)) {
      return 0;
    }
    return Files.readAllLines(counters).stream()
        .filter(line -> line.startsWith("wchar: "))
        .mapToLong(line -> Long.parseLong(line.substring("wchar: ".length())))
        .sum();
  }
}
