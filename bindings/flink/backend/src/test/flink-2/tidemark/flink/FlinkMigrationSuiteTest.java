package tidemark.flink;

import java.util.List;
import org.apache.flink.runtime.state.CheckpointStorage;
import org.apache.flink.runtime.state.StateBackendMigrationTestBase;
import org.apache.flink.runtime.state.storage.JobManagerCheckpointStorage;
import org.apache.flink.testutils.junit.extensions.parameterized.Parameter;
import org.apache.flink.testutils.junit.extensions.parameterized.ParameterizedTestExtension;
import org.apache.flink.testutils.junit.extensions.parameterized.Parameters;
import org.junit.jupiter.api.extension.ExtendWith;

/** Flink's own tests of serializer migration. */
@ExtendWith(ParameterizedTestExtension.class)
public class FlinkMigrationSuiteTest extends StateBackendMigrationTestBase<TidemarkStateBackend> {
  @Parameter public CheckpointStorage storage;

  @Parameters
  public static List<CheckpointStorage> storages() {
    return List.of(new JobManagerCheckpointStorage());
  }

  @Override
  protected TidemarkStateBackend getStateBackend() {
    return new TidemarkStateBackend();
  }

  @Override
  protected CheckpointStorage getCheckpointStorage() {
    return storage;
  }
}
