package tidemark.flink;

import org.apache.flink.runtime.state.StateBackend;
import org.apache.flink.runtime.state.ttl.StateBackendTestContext;
import org.apache.flink.runtime.state.ttl.TtlStateTestBase;
import org.apache.flink.runtime.state.ttl.TtlTimeProvider;

/** Flink's own tests of state TTL. */
public class FlinkTtlSuiteTest extends TtlStateTestBase {
  @Override
  protected StateBackendTestContext createStateBackendTestContext(TtlTimeProvider clock) {
    return new StateBackendTestContext(clock) {
      @Override
      protected StateBackend createStateBackend() {
        return new TidemarkStateBackend();
      }
    };
  }
}
