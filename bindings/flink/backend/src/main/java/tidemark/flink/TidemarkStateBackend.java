package tidemark.flink;

import java.io.IOException;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.state.AbstractKeyedStateBackend;
import org.apache.flink.runtime.state.AbstractStateBackend;
import org.apache.flink.runtime.state.ConfigurableStateBackend;
import org.apache.flink.runtime.state.DefaultOperatorStateBackendBuilder;
import org.apache.flink.runtime.state.OperatorStateBackend;

/**
 * Keeps keyed state in a Tidemark store for each operator of each task. It is also made where the
 * job graph is built, so it loads nothing native until a task asks for its keyed backend.
 */
public final class TidemarkStateBackend extends AbstractStateBackend
    implements ConfigurableStateBackend {
  private static final long serialVersionUID = 1L;

  private final Settings settings;

  public TidemarkStateBackend() {
    this(new Settings());
  }

  private TidemarkStateBackend(Settings settings) {
    this.settings = settings;
  }

  @Override
  public TidemarkStateBackend configure(ReadableConfig config, ClassLoader classLoader) {
    return new TidemarkStateBackend(new Settings(settings, config));
  }

  @Override
  public <K> AbstractKeyedStateBackend<K> createKeyedStateBackend(
      KeyedStateBackendParameters<K> task) throws IOException {
    return new BackendBuilder<>(settings, task).build();
  }

  @Override
  public OperatorStateBackend createOperatorStateBackend(OperatorStateBackendParameters task)
      throws IOException {
    return new DefaultOperatorStateBackendBuilder(
            task.getEnv().getUserCodeClassLoader().asClassLoader(),
            task.getEnv().getExecutionConfig(),
            /* asynchronousSnapshots= */ true,
            task.getStateHandles(),
            task.getCancelStreamRegistry())
        .build();
  }

  @Override
  public boolean useManagedMemory() {
    return settings.fixedMemory() == null;
  }

  @Override
  public boolean supportsNoClaimRestoreMode() {
    return true;
  }

  @Override
  public boolean supportsSavepointFormat(SavepointFormatType format) {
    return true;
  }
}
