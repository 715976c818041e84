package tidemark.flink.state;

import java.io.IOException;
import org.apache.flink.runtime.state.internal.InternalValueState;

final class KeyedValueState<K, N, V> extends OneValueState<K, N, V>
    implements InternalValueState<K, N, V> {
  private final V defaultValue;

  KeyedValueState(StoredState state, CurrentKey<K> key, V defaultValue) {
    super(state, key);
    this.defaultValue = defaultValue;
  }

  @Override
  public V value() throws IOException {
    V value = read(prefix());
    return value != null || defaultValue == null ? value : getValueSerializer().copy(defaultValue);
  }

  @Override
  public void update(V value) throws IOException {
    write(prefix(), value);
  }
}
