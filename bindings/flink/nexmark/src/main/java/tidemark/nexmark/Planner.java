package tidemark.nexmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;

/** Turns a file of SQL into a job that reads the events and writes a digest. */
final class Planner {
  private Planner() {}

  static JobGraph plan(String query, Map<String, String> settings) throws IOException {
    Configuration configuration = Configuration.fromMap(settings);
    StreamExecutionEnvironment streams = new StreamExecutionEnvironment(configuration);
    StreamTableEnvironment tables =
        StreamTableEnvironment.create(
            streams, EnvironmentSettings.newInstance().withConfiguration(configuration).build());
    for (String statement : read("schema").split(";", -1)) {
      tables.executeSql(statement);
    }
    TableDescriptor digest = TableDescriptor.forConnector(Connector.NAME).build();
    tables
        .createStatementSet()
        .addInsert(digest, tables.sqlQuery(read(query)))
        .attachAsDataStream();
    return streams.getStreamGraph().getJobGraph();
  }

  private static String read(String name) throws IOException {
    try (InputStream file = Planner.class.getResourceAsStream(name + ".sql")) {
      return new String(file.readAllBytes(), UTF_8);
    }
  }
}
