package tidemark.flink.release;

import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.runtime.state.AbstractKeyedStateBackend;
import org.apache.flink.runtime.state.InternalKeyContext;
import org.apache.flink.runtime.state.StateBackend.KeyedStateBackendParameters;
import org.apache.flink.runtime.state.metrics.LatencyTrackingStateConfig;

/** All that differs between Flink's releases. This is for 1.20. */
public final class FlinkRelease {
  private FlinkRelease() {}

  /** This release puts nothing around a serializer. */
  public static TypeSerializer<?> unwrap(TypeSerializer<?> serializer) {
    return serializer;
  }

  /** Flink's own metrics of state access. */
  public static final class Tracking implements Serializable {
    private static final long serialVersionUID = 1L;

    private final LatencyTrackingStateConfig.Builder latency;

    public Tracking(ReadableConfig config) {
      latency = LatencyTrackingStateConfig.newBuilder().configure(config);
    }

    private synchronized LatencyTrackingStateConfig latency(KeyedStateBackendParameters<?> task) {
      return latency.setMetricGroup(task.getMetricGroup()).build();
    }
  }

  /** What the keyed backend extends. */
  public abstract static class KeyedBackend<K> extends AbstractKeyedStateBackend<K> {
    protected KeyedBackend(
        KeyedStateBackendParameters<K> task,
        TypeSerializer<K> keys,
        ExecutionConfig execution,
        Tracking tracking,
        CloseableRegistry cancellation,
        InternalKeyContext<K> key) {
      super(
          task.getKvStateRegistry(),
          keys,
          task.getEnv().getUserCodeClassLoader().asClassLoader(),
          execution,
          task.getTtlTimeProvider(),
          tracking.latency(task),
          cancellation,
          key);
    }

    public abstract <N> Stream<K> getKeys(List<String> states, N namespace);
  }
}
