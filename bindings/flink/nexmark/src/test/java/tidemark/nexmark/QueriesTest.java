package tidemark.nexmark;

import static org.apache.flink.table.types.logical.LogicalTypeRoot.BIGINT;
import static org.apache.flink.table.types.logical.LogicalTypeRoot.TIMESTAMP_WITHOUT_TIME_ZONE;
import static org.apache.flink.table.types.logical.LogicalTypeRoot.VARCHAR;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.junit.jupiter.api.Test;

/** Runs the queries whose digests lean on Flink's planner, against results worked out here. */
class QueriesTest {
  private static final int EVENTS = 20_000;

  @Test
  void winningBidsLeaveOneRowForEachAuction() throws Exception {
    Map<Long, RowData> auctions = new HashMap<>();
    for (int number = 0; number < EVENTS; number++) {
      RowData event = Generator.event(number);
      if (!event.isNullAt(1)) {
        auctions.put(event.getRow(1, 9).getLong(0), event);
      }
    }
    Set<Long> won = new HashSet<>();
    for (int number = 0; number < EVENTS; number++) {
      RowData event = Generator.event(number);
      RowData auction = event.isNullAt(2) ? null : auctions.get(event.getRow(2, 7).getLong(1));
      if (auction != null
          && millis(auction, 3) <= millis(event, 3)
          && millis(event, 3) <= millis(auction.getRow(1, 9), 5)) {
        won.add(auction.getRow(1, 9).getLong(0));
      }
    }
    assertThat(run(Query.Q9).rows()).isEqualTo(won.size());
  }

  @Test
  void lastOfBidsInOneMillisecondWins() throws Exception {
    Map<List<Long>, RowData> last = new HashMap<>();
    for (int number = 0; number < EVENTS; number++) {
      RowData event = Generator.event(number);
      if (!event.isNullAt(2)) {
        RowData bid = event.getRow(2, 7);
        last.put(
            List.of(bid.getLong(1), bid.getLong(2)),
            GenericRowData.of(
                bid.getLong(1),
                bid.getLong(2),
                bid.getLong(3),
                bid.getString(4),
                bid.getString(5),
                event.getTimestamp(3, 3),
                bid.getString(6)));
      }
    }
    LogicalTypeRoot[] columns = {
      BIGINT, BIGINT, BIGINT, VARCHAR, VARCHAR, TIMESTAMP_WITHOUT_TIME_ZONE, VARCHAR
    };
    Digest expected = new Digest();
    last.values().forEach(row -> expected.add(row, columns));
    assertThat(run(Query.Q18)).hasToString(expected.toString());
  }

  private static long millis(RowData row, int column) {
    return row.getTimestamp(column, 3).getMillisecond();
  }

  private static Digest run(Query query) throws Exception {
    Map<String, String> settings = Engine.HEAP.settings(false);
    try (Cluster cluster = new Cluster(Cluster.PARALLELISM);
        Job job = new Job(cluster, Engine.HEAP, query.toString(), settings, EVENTS, EVENTS / 2)) {
      job.deploy();
      assertThat(job.feed()).hasSize(1);
      return job.finish().digest();
    }
  }
}
