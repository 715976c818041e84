package tidemark.flink;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Environments whose jobs each run on a MiniCluster of their own, on loopback. */
final class LocalCluster {
  static final String TIDEMARK = TidemarkStateBackendFactory.class.getName();

  private LocalCluster() {}

  static StreamExecutionEnvironment environment(
      Path folder, int parallelism, Map<String, String> settings) {
    Map<String, String> all = new HashMap<>();
    for (String address :
        new String[] {
          "jobmanager.bind-host", "taskmanager.bind-host", "taskmanager.host", "rest.bind-address"
        }) {
      all.put(address, "127.0.0.1");
    }
    all.put("state.backend.type", TIDEMARK);
    all.put("io.tmp.dirs", folder.toString());
    all.put("execution.checkpointing.dir", folder.resolve("checkpoints").toUri().toString());
    all.put("execution.checkpointing.interval", "100 ms");
    all.put("restart-strategy.type", "fixed-delay");
    all.put("restart-strategy.fixed-delay.attempts", "1");
    all.put("restart-strategy.fixed-delay.delay", "0 s");
    all.putAll(settings);
    return StreamExecutionEnvironment.createLocalEnvironment(
        parallelism, Configuration.fromMap(all));
  }
}
