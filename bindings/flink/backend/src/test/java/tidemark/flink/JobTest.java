package tidemark.flink;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One job goes through all that can happen to it, and ends as if nothing had. */
@Tag("every-release")
class JobTest {
  private static final Map<String, String> ROCKSDB = Map.of("state.backend.type", "rocksdb");
  private static final Map<String, String> HEAP = Map.of("state.backend.type", "hashmap");
  private static final String TIMERS = "state.backend.tidemark.timer-service.factory";
  private static final String CLAIM_MODE = "execution.state-recovery.claim-mode";

  @TempDir Path folder;
  private String restoresFrom;

  @Test
  void resultIsThatOfAnUndisturbedRun() throws Exception {
    runToTheEnd(HEAP);
    Map<String, Long> undisturbed = new HashMap<>(EveryStateJob.RESULT);
    assertThat(undisturbed).hasSize(307);

    EveryStateJob.crawlsFrom = 0;
    save(run(2, ROCKSDB, false), SavepointFormatType.CANONICAL);
    cancel(run(2, Map.of("execution.state-recovery.from-local", "true"), true));
    cancel(
        run(
            3,
            Map.of(CLAIM_MODE, "NO_CLAIM", "execution.checkpointing.file-merging.enabled", "true"),
            true));
    cancel(
        run(
            3,
            Map.of(CLAIM_MODE, "CLAIM", "execution.checkpointing.file-merging.enabled", "true"),
            true));
    save(run(1, Map.of(CLAIM_MODE, "CLAIM", TIMERS, "HEAP"), true), SavepointFormatType.NATIVE);
    save(run(2, Map.of(TIMERS, "HEAP"), false), SavepointFormatType.CANONICAL);
    save(run(2, HEAP, false), SavepointFormatType.CANONICAL);
    Map<String, String> changelog =
        Map.of(
            CLAIM_MODE,
            "CLAIM",
            "state.changelog.enabled",
            "true",
            "state.changelog.storage",
            "filesystem",
            "state.changelog.dstl.dfs.base-path",
            folder.resolve("changelog").toUri().toString(),
            "state.changelog.periodic-materialize.interval",
            "200 ms");
    save(run(2, changelog, true), SavepointFormatType.CANONICAL);
    save(
        run(3, Map.of("execution.checkpointing.snapshot-compression", "true"), true),
        SavepointFormatType.CANONICAL);
    runToTheEnd(ROCKSDB);
    assertThat(EveryStateJob.RESULT).isEqualTo(undisturbed);
  }

  private StreamExecutionEnvironment build(int parallelism, Map<String, String> settings) {
    Map<String, String> all = new HashMap<>(settings);
    all.put("execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION");
    all.put("execution.checkpointing.data-inline-threshold", "0"); // So that files are real.
    if (restoresFrom != null) {
      all.put("execution.state-recovery.path", restoresFrom);
    }
    StreamExecutionEnvironment environment = LocalCluster.environment(folder, parallelism, all);
    EveryStateJob.build(environment);
    return environment;
  }

  private void runToTheEnd(Map<String, String> settings) throws Exception {
    EveryStateJob.RESULT.clear();
    EveryStateJob.crawlsFrom = Long.MAX_VALUE;
    build(2, settings).execute();
  }

  /** Through some more events, and until checkpoints have them. */
  private JobClient run(int parallelism, Map<String, String> settings, boolean fails)
      throws Exception {
    long until = EveryStateJob.crawlsFrom + EveryStateJob.EVENTS / 10;
    EveryStateJob.crawlsFrom = until;
    EveryStateJob.checkpointed = EveryStateJob.reached = 0;
    EveryStateJob.FAILS_AFTER_A_CHECKPOINT.set(fails);
    JobClient job = build(parallelism, settings).executeAsync();
    while (EveryStateJob.FAILS_AFTER_A_CHECKPOINT.get() || EveryStateJob.checkpointed < until) {
      if (EveryStateJob.FAILS_AFTER_A_CHECKPOINT.get()) {
        until = Math.max(until, EveryStateJob.reached + 20);
      }
      assertThat(job.getJobExecutionResult()).isNotDone();
      Thread.sleep(10);
    }
    return job;
  }

  private void save(JobClient job, SavepointFormatType format) throws Exception {
    restoresFrom =
        job.stopWithSavepoint(false, folder.resolve("savepoints").toUri().toString(), format).get();
    job.getJobExecutionResult().get();
  }

  private void cancel(JobClient job) throws Exception {
    job.cancel().get();
    try {
      job.getJobExecutionResult().get();
    } catch (ExecutionException cancelled) {
      assertThat(cancelled).hasMessageContaining("cancelled");
    }
    try (var checkpoints =
        Files.list(folder.resolve("checkpoints").resolve(job.getJobID().toString()))) {
      restoresFrom =
          checkpoints
              .filter(path -> Files.exists(path.resolve("_metadata")))
              .max(
                  Comparator.comparingInt(
                      path -> Integer.parseInt(path.getFileName().toString().substring(4))))
              .orElseThrow()
              .toUri()
              .toString();
    }
  }
}
