package tidemark.flink;

import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.runtime.state.StateBackendFactory;

/** What {@code state.backend.type} names. */
public final class TidemarkStateBackendFactory
    implements StateBackendFactory<TidemarkStateBackend> {
  @Override
  public TidemarkStateBackend createFromConfig(ReadableConfig config, ClassLoader classLoader) {
    return new TidemarkStateBackend().configure(config, classLoader);
  }
}
