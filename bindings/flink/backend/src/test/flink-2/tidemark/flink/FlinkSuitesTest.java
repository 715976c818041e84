package tidemark.flink;

import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.state.CheckpointStorage;
import org.apache.flink.runtime.state.ConfigurableStateBackend;
import org.apache.flink.runtime.state.StateBackendTestBase;
import org.apache.flink.runtime.state.storage.JobManagerCheckpointStorage;
import org.apache.flink.testutils.junit.extensions.parameterized.Parameter;
import org.apache.flink.testutils.junit.extensions.parameterized.ParameterizedTestExtension;
import org.apache.flink.testutils.junit.extensions.parameterized.Parameters;
import org.junit.jupiter.api.extension.ExtendWith;
import tidemark.flink.TidemarkOptions.TimerService;

/** Flink's own tests of a state backend. */
@ExtendWith(ParameterizedTestExtension.class)
public class FlinkSuitesTest extends StateBackendTestBase<TidemarkStateBackend> {
  @Parameter public TimerService timers;

  @Parameters(name = "{0}")
  public static List<TimerService> places() {
    return List.of(TimerService.values());
  }

  @Override
  protected ConfigurableStateBackend getStateBackend() {
    return new TidemarkStateBackend()
        .configure(new Configuration().set(TidemarkOptions.TIMER_SERVICE, timers), null);
  }

  @Override
  protected CheckpointStorage getCheckpointStorage() {
    return new JobManagerCheckpointStorage();
  }

  @Override
  protected boolean isSerializerPresenceRequiredOnRestore() {
    return false;
  }

  @Override
  protected boolean supportsAsynchronousSnapshots() {
    return true;
  }

  @Override
  protected boolean isSafeToReuseKVState() {
    return timers == TimerService.TIDEMARK;
  }
}
