package tidemark.nexmark;

import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/** The SQL connector: its tables read as the events, and are written into a digest. */
public final class Connector implements DynamicTableSourceFactory, DynamicTableSinkFactory {
  static final String NAME = "nexmark";

  @Override
  public String factoryIdentifier() {
    return NAME;
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of();
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of();
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context context) {
    return new Events();
  }

  @Override
  public DynamicTableSink createDynamicTableSink(Context context) {
    return new Results(
        context.getPhysicalRowDataType().getChildren().stream()
            .map(column -> column.getLogicalType().getTypeRoot())
            .toArray(LogicalTypeRoot[]::new));
  }

  private static final class Events implements ScanTableSource {
    @Override
    public ChangelogMode getChangelogMode() {
      return ChangelogMode.insertOnly();
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
      return SourceProvider.of(new EventSource());
    }

    @Override
    public DynamicTableSource copy() {
      return this;
    }

    @Override
    public String asSummaryString() {
      return "events";
    }
  }

  private static final class Results implements DynamicTableSink {
    private final LogicalTypeRoot[] columns;

    Results(LogicalTypeRoot[] columns) {
      this.columns = columns;
    }

    // Asking for every kind of change keeps the planner from sending upserts.
    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
      return ChangelogMode.all();
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context context) {
      return SinkV2Provider.of(new DigestSink(columns));
    }

    @Override
    public DynamicTableSink copy() {
      return this;
    }

    @Override
    public String asSummaryString() {
      return "digest";
    }
  }
}
