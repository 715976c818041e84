package tidemark.nexmark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.util.FileUtils;

/** A Flink cluster in this JVM, whose slots share 512 MB. Closing it removes its files. */
final class Cluster implements AutoCloseable {
  static final int PARALLELISM = 2;

  private static final String LOOPBACK = "127.0.0.1";

  final int slots;
  final MiniCluster flink;
  private final Path folder;

  Cluster(int slots) throws Exception {
    this.slots = slots;
    folder = Files.createTempDirectory("nexmark");
    Map<String, String> settings =
        Map.of(
            "jobmanager.bind-host", LOOPBACK,
            "jobmanager.rpc.address", LOOPBACK,
            "taskmanager.bind-host", LOOPBACK,
            "taskmanager.host", LOOPBACK,
            "rest.bind-address", LOOPBACK,
            "rest.address", LOOPBACK,
            "rest.bind-port", "0",
            "taskmanager.memory.managed.size", "512 mb",
            "io.tmp.dirs", folder.toString(),
            "web.tmpdir", folder.toString());
    flink =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(Configuration.fromMap(settings))
                .setCommonBindAddress(LOOPBACK)
                .setNumSlotsPerTaskManager(slots)
                .build());
    flink.start();
  }

  Path newFolder() throws IOException {
    return Files.createTempDirectory(folder, "job");
  }

  @Override
  public void close() throws IOException {
    flink.closeAsync().join();
    FileUtils.deleteDirectory(folder.toFile());
  }
}
