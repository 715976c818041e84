package tidemark.nexmark;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.apache.flink.core.execution.CheckpointType;
import org.apache.flink.runtime.checkpoint.AbstractCheckpointStats;
import org.apache.flink.runtime.checkpoint.CompletedCheckpointStats;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.executiongraph.AccessExecutionVertex;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.util.FileUtils;

/**
 * One run of a query, in steps: deploy, feed, finish. Only one job may be open at a time. Closing
 * it cancels it if need be, and removes its checkpoints.
 */
final class Job implements AutoCloseable {
  private static final Map<String, String> SETTINGS =
      Map.of(
          "pipeline.object-reuse", "true",
          "restart-strategy.type", "none",
          "execution.checkpointing.incremental", "true",
          // Checkpoints are on and exactly-once, but Flink starts none of its own.
          "execution.checkpointing.interval", "1000000 d",
          "execution.checkpointing.checkpoints-after-tasks-finish", "false");

  private final Cluster cluster;
  private final Engine engine;
  private final Path folder;
  private final long[] stops;
  private final Track track;
  private final JobGraph graph;
  private CompletableFuture<JobResult> result;

  /** Each stop is the number of events that a checkpoint is to hold. */
  Job(
      Cluster cluster,
      Engine engine,
      String query,
      Map<String, String> settings,
      long events,
      long... stops)
      throws IOException {
    this.cluster = cluster;
    this.engine = engine;
    this.stops = stops.clone();
    folder = cluster.newFolder();
    Map<String, String> all = new HashMap<>(SETTINGS);
    all.put("parallelism.default", Integer.toString(cluster.slots));
    all.put("execution.checkpointing.dir", folder.toUri().toString());
    all.putAll(settings);
    graph = Planner.plan(query, all);
    track = Track.open(cluster.slots, events, stops);
    // No run pays for the garbage of the one before, or of its own planning.
    System.gc();
  }

  /** Returns once every task has opened or restored its state. No event has been emitted. */
  void deploy() throws Exception {
    cluster.flink.submitJob(graph).get();
    result = cluster.flink.requestJobResult(graph.getJobID());
    await(this::isRunning);
    // Flink falls back to the heap, quietly, if a setting does not reach it.
    String backend = status().getStateBackendName().orElse("no backend");
    if (!engine.isBackend(backend)) {
      throw new IllegalStateException("asked for " + engine + ", but the job runs on " + backend);
    }
  }

  /**
   * Starts the clock and the events, and returns the checkpoints once all are complete. A reader
   * waits at a stop only for the barrier: the uploads overlap the events that follow.
   */
  List<CompletedCheckpointStats> feed() throws Exception {
    track.start();
    List<CompletableFuture<Long>> triggered = new ArrayList<>();
    for (long stop : stops) {
      await(
          () ->
              track.slowest() >= stop
                  || triggered.stream().anyMatch(CompletableFuture::isCompletedExceptionally));
      triggered.add(cluster.flink.triggerCheckpoint(graph.getJobID(), CheckpointType.CONFIGURED));
    }
    for (CompletableFuture<Long> checkpoint : triggered) {
      await(checkpoint::isDone);
      checkpoint.get();
    }
    return checkpoints();
  }

  /** Lets the input end, and returns the track with the time and the digest. */
  Track finish() throws Exception {
    track.allowEnd();
    result.get().toJobExecutionResult(Job.class.getClassLoader());
    return track;
  }

  void cancel() {
    if (result != null && !result.isDone()) {
      // The job may end first, and then there is nothing to cancel.
      cluster.flink.cancelJob(graph.getJobID()).exceptionally(ended -> null).join();
      result.join();
    }
  }

  @Override
  public void close() throws IOException {
    cancel();
    FileUtils.deleteDirectory(folder.toFile());
  }

  private List<CompletedCheckpointStats> checkpoints() {
    List<CompletedCheckpointStats> completed = new ArrayList<>();
    for (AbstractCheckpointStats stats :
        status().getCheckpointStatsSnapshot().getHistory().getCheckpoints()) {
      if (stats instanceof CompletedCheckpointStats) {
        completed.add((CompletedCheckpointStats) stats);
      }
    }
    if (completed.size() != stops.length) {
      throw new IllegalStateException(
          completed.size() + " checkpoints completed, and not " + stops.length);
    }
    completed.sort(Comparator.comparingLong(CompletedCheckpointStats::getCheckpointId));
    return completed;
  }

  private boolean isRunning() {
    boolean any = false;
    for (AccessExecutionVertex task : status().getAllExecutionVertices()) {
      if (task.getExecutionState() != ExecutionState.RUNNING) {
        return false;
      }
      any = true;
    }
    return any;
  }

  private AccessExecutionGraph status() {
    return cluster.flink.getExecutionGraph(graph.getJobID()).join();
  }

  private void await(BooleanSupplier condition) throws Exception {
    while (!condition.getAsBoolean()) {
      if (result.isDone()) {
        result.get().toJobExecutionResult(Job.class.getClassLoader());
        throw new IllegalStateException("the job ended before its events did");
      }
      Thread.sleep(5);
    }
  }
}
