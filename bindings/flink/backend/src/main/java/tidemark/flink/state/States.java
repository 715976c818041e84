package tidemark.flink.state;

import org.apache.flink.api.common.state.AggregatingStateDescriptor;
import org.apache.flink.api.common.state.ReducingStateDescriptor;
import org.apache.flink.api.common.state.State;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.runtime.state.ttl.TtlTimeProvider;

/** Makes the object through which a job uses a state that it has registered. */
public final class States {
  private States() {}

  private static long oldestAlive(long now, long ttl) {
    return now < Long.MIN_VALUE + ttl ? Long.MIN_VALUE : now - ttl + 1;
  }

  /** No checkpoint holds the TTL, so nothing expires until the job has said what it is. */
  public static void expireBy(StateTtlConfig ttl, StoredState stored, TtlTimeProvider clock) {
    boolean frees = ttl.isEnabled() && ttl.getCleanupStrategies().inRocksdbCompactFilter();
    long millis = ttl.getTimeToLive().toMillis();
    stored
        .table()
        .expireBelow(() -> frees ? oldestAlive(clock.currentTimestamp(), millis) : Long.MIN_VALUE);
  }

  public static <K> State create(
      StateDescriptor<?, ?> descriptor, StoredState stored, CurrentKey<K> key) {
    switch (descriptor.getType()) {
      case VALUE:
        return new KeyedValueState<>(stored, key, descriptor.getDefaultValue());
      case LIST:
        return new KeyedListState<>(stored, key);
      case MAP:
        return new KeyedMapState<>(stored, key);
      case REDUCING:
        return new FoldingState.Reducing<>(
            stored, key, ((ReducingStateDescriptor<?>) descriptor).getReduceFunction());
      case AGGREGATING:
        return new FoldingState.Aggregating<>(
            stored, key, ((AggregatingStateDescriptor<?, ?, ?>) descriptor).getAggregateFunction());
      default:
        throw new UnsupportedOperationException(
            "Tidemark has no state of the type " + descriptor.getType() + ".");
    }
  }
}
