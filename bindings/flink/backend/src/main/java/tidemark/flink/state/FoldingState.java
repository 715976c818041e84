package tidemark.flink.state;

import java.io.IOException;
import java.util.Collection;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.runtime.state.internal.InternalAggregatingState;
import org.apache.flink.runtime.state.internal.InternalMergingState;
import org.apache.flink.runtime.state.internal.InternalReducingState;

/** A state that folds what is added into one value. */
abstract class FoldingState<K, N, I, V, O> extends OneValueState<K, N, V>
    implements InternalMergingState<K, N, I, V, O> {
  private FoldingState(StoredState state, CurrentKey<K> key) {
    super(state, key);
  }

  abstract V merge(V first, V second) throws Exception;

  @Override
  public final V getInternal() throws IOException {
    return read(prefix());
  }

  @Override
  public final void updateInternal(V value) throws IOException {
    write(prefix(), value);
  }

  /** In the order of Flink's heap backend, for functions that do not commute. */
  @Override
  public final void mergeNamespaces(N target, Collection<N> sources) throws Exception {
    if (sources == null) {
      return;
    }
    V merged = null;
    for (N source : sources) {
      V value = source == null ? null : read(prefix(row, source));
      if (value != null) {
        table.delete(row);
        merged = merged == null ? value : merge(merged, value);
      }
    }
    if (merged != null) {
      V there = read(prefix(row, target));
      merged = there == null ? merged : merge(there, merged);
      write(prefix(row, target), merged);
    }
  }

  static final class Reducing<K, N, V> extends FoldingState<K, N, V, V, V>
      implements InternalReducingState<K, N, V> {
    private final ReduceFunction<V> function;

    Reducing(StoredState state, CurrentKey<K> key, ReduceFunction<V> function) {
      super(state, key);
      this.function = function;
    }

    @Override
    V merge(V first, V second) throws Exception {
      return function.reduce(first, second);
    }

    @Override
    public V get() throws IOException {
      return getInternal();
    }

    @Override
    public void add(V value) throws Exception {
      V old = getInternal();
      updateInternal(old == null || value == null ? value : function.reduce(old, value));
    }
  }

  static final class Aggregating<K, N, I, V, O> extends FoldingState<K, N, I, V, O>
      implements InternalAggregatingState<K, N, I, V, O> {
    private final AggregateFunction<I, V, O> function;

    Aggregating(StoredState state, CurrentKey<K> key, AggregateFunction<I, V, O> function) {
      super(state, key);
      this.function = function;
    }

    @Override
    V merge(V first, V second) {
      return function.merge(first, second);
    }

    @Override
    public O get() throws IOException {
      V accumulator = getInternal();
      return accumulator == null ? null : function.getResult(accumulator);
    }

    @Override
    public void add(I value) throws IOException {
      V old = getInternal();
      updateInternal(function.add(value, old == null ? function.createAccumulator() : old));
    }
  }
}
