package tidemark.flink;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.state.State;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.operators.testutils.MockEnvironment;
import org.apache.flink.runtime.state.AbstractKeyedStateBackend;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyedStateBackendParametersImpl;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.LocalRecoveryConfig;
import org.apache.flink.runtime.state.LocalSnapshotDirectoryProviderImpl;
import org.apache.flink.runtime.state.StateBackend;
import org.apache.flink.runtime.state.TestTaskStateManager;
import org.apache.flink.runtime.util.TestingTaskManagerRuntimeInfo;

/** A slot with little memory, a clock that is moved by hand, and backends with string keys. */
final class TaskSlot implements AutoCloseable {
  static final StateBackend TIDEMARK = new TidemarkStateBackend();

  final Path working;
  final MockEnvironment environment;
  final Map<String, Gauge<?>> gauges = new HashMap<>();
  int keyGroups = 8;
  long now = 1000;
  private final List<AbstractKeyedStateBackend<String>> backends = new ArrayList<>();

  TaskSlot(Path folder) throws IOException {
    this(folder, 12 << 20);
  }

  TaskSlot(Path folder, long memoryBytes) throws IOException {
    working = Files.createDirectories(folder.resolve("working"));
    var local =
        new LocalSnapshotDirectoryProviderImpl(
            folder.resolve("local").toFile(), new JobID(), new JobVertexID(), 0);
    environment =
        MockEnvironment.builder()
            .setManagedMemorySize(memoryBytes)
            .setTaskManagerRuntimeInfo(
                new TestingTaskManagerRuntimeInfo(new Configuration(), working.toFile()))
            .setTaskStateManager(
                new TestTaskStateManager(LocalRecoveryConfig.backupAndRecoveryEnabled(local)))
            .build();
  }

  static StateBackend tidemarkWith(String key, String value) {
    return new TidemarkStateBackend().configure(Configuration.fromMap(Map.of(key, value)), null);
  }

  KeyGroupRange rangeOf(int index, int tasks) {
    return KeyGroupRangeAssignment.computeKeyGroupRangeForOperatorIndex(keyGroups, tasks, index);
  }

  AbstractKeyedStateBackend<String> open(KeyedStateHandle... handles) throws Exception {
    return open(TIDEMARK, rangeOf(0, 1), List.of(handles));
  }

  AbstractKeyedStateBackend<String> open(
      StateBackend kind, KeyGroupRange range, Collection<KeyedStateHandle> handles)
      throws Exception {
    List<KeyedStateHandle> own = new ArrayList<>();
    for (KeyedStateHandle handle : handles) {
      if (handle != null && handle.getIntersection(range) != null) {
        own.add(handle.getIntersection(range));
      }
    }
    MetricGroup metrics =
        new UnregisteredMetricsGroup() {
          @Override
          public MetricGroup addGroup(String name) {
            return this;
          }

          @Override
          public <T, G extends Gauge<T>> G gauge(String name, G gauge) {
            gauges.put(name, gauge);
            return gauge;
          }
        };
    var backend =
        (AbstractKeyedStateBackend<String>)
            kind.createKeyedStateBackend(
                new KeyedStateBackendParametersImpl<>(
                    environment,
                    new JobID(),
                    "operator (1/1)",
                    StringSerializer.INSTANCE,
                    keyGroups,
                    range,
                    environment.getTaskKvStateRegistry(),
                    () -> now,
                    metrics,
                    own,
                    new CloseableRegistry()));
    backends.add(backend);
    return backend;
  }

  /** In the namespace "". */
  static <S extends State> S state(
      AbstractKeyedStateBackend<String> backend, StateDescriptor<S, ?> descriptor)
      throws Exception {
    return backend.getPartitionedState("", StringSerializer.INSTANCE, descriptor);
  }

  /** Of the backend that was opened last. Its statistics are a moment old. */
  long metric(String name) throws InterruptedException {
    Thread.sleep(210);
    return (Long) gauges.get(name).getValue();
  }

  static List<Path> filesIn(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files.filter(Files::isRegularFile).collect(Collectors.toList());
    }
  }

  void disposeAll() {
    backends.forEach(AbstractKeyedStateBackend::dispose);
    backends.clear();
  }

  @Override
  public void close() {
    disposeAll();
    try {
      environment.close(); // Fails if managed memory is still reserved.
    } catch (Exception e) {
      throw new AssertionError(e);
    }
  }
}
