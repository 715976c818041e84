package tidemark.flink;

import java.io.Serializable;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.ReadableConfig;
import tidemark.flink.release.FlinkRelease;

/** The settings of one job, checked. Immutable. */
final class Settings implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final int MOST_THREADS = 1024;

  // Only those that were set, so that the job's can be laid over the cluster's.
  private final Configuration given;
  final FlinkRelease.Tracking tracking;

  Settings() {
    given = new Configuration();
    tracking = new FlinkRelease.Tracking(given);
  }

  /** What {@code own} has set stays. */
  Settings(Settings own, ReadableConfig config) {
    given = new Configuration();
    take(config, TidemarkOptions.LOCAL_DIRECTORIES);
    take(config, TidemarkOptions.TIMER_SERVICE);
    take(config, TidemarkOptions.FIXED_MEMORY_PER_SLOT);
    take(config, TidemarkOptions.THREADS);
    take(config, TidemarkOptions.TRANSFER_THREADS);
    take(config, CheckpointingOptions.INCREMENTAL_CHECKPOINTS);
    given.addAll(own.given);
    tracking = new FlinkRelease.Tracking(config);
    checkThreads(TidemarkOptions.THREADS);
    checkThreads(TidemarkOptions.TRANSFER_THREADS);
  }

  private <T> void take(ReadableConfig config, ConfigOption<T> option) {
    config.getOptional(option).ifPresent(value -> given.set(option, value));
  }

  private void checkThreads(ConfigOption<Integer> option) {
    int threads = given.get(option);
    if (threads < 1 || threads > MOST_THREADS) {
      throw new IllegalConfigurationException(
          option.key() + " is from 1 to " + MOST_THREADS + ", not " + threads + ".");
    }
  }

  /** Empty for the TaskManager's own folder. */
  String[] localFolders() {
    return ConfigurationUtils.splitPaths(
        given.get(TidemarkOptions.LOCAL_DIRECTORIES, "").replace("file://", ""));
  }

  boolean hasTimersOnHeap() {
    return given.get(TidemarkOptions.TIMER_SERVICE) == TidemarkOptions.TimerService.HEAP;
  }

  /** Null for managed memory. */
  MemorySize fixedMemory() {
    return given.get(TidemarkOptions.FIXED_MEMORY_PER_SLOT);
  }

  int threads() {
    return given.get(TidemarkOptions.THREADS);
  }

  int transferThreads() {
    return given.get(TidemarkOptions.TRANSFER_THREADS);
  }

  /** Unlike Flink's own default: only a job that says so uploads everything each time. */
  boolean isIncremental() {
    return given.getOptional(CheckpointingOptions.INCREMENTAL_CHECKPOINTS).orElse(true);
  }
}
