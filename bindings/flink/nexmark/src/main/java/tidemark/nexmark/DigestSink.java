package tidemark.nexmark;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/** Folds a query's changelog, and hands the digest to the track when the input ends. */
final class DigestSink implements Sink<RowData> {
  private static final long serialVersionUID = 1;

  private final LogicalTypeRoot[] columns;

  DigestSink(LogicalTypeRoot[] columns) {
    this.columns = columns.clone();
  }

  @Override
  public SinkWriter<RowData> createWriter(WriterInitContext context) {
    Track track = Track.current();
    Digest digest = new Digest();
    return new SinkWriter<>() {
      @Override
      public void write(RowData change, Context unused) {
        digest.add(change, columns);
      }

      @Override
      public void flush(boolean endOfInput) {
        if (endOfInput) {
          track.finish(digest);
        }
      }

      @Override
      public void close() {}
    };
  }
}
