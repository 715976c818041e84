package tidemark.nexmark;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.junit.jupiter.api.Test;

class GeneratorTest {
  private static final int EVENTS = 200_000;
  private static final List<GenericRowData> PERSONS = rows(0);
  private static final List<GenericRowData> AUCTIONS = rows(1);
  private static final List<GenericRowData> BIDS = rows(2);

  @Test
  void eventDependsOnlyOnItsNumber() {
    var forwards = LongStream.range(0, 1000).mapToObj(Generator::event).collect(toList());
    for (int number = 999; number >= 0; number--) {
      assertThat(Generator.event(number)).isEqualTo(forwards.get(number));
    }
    assertThat(forwards).doesNotHaveDuplicates();
  }

  @Test
  void personsAuctionsAndBidsAreOneToThreeToFortySix() {
    assertThat(List.of(PERSONS.size(), AUCTIONS.size(), BIDS.size()))
        .containsExactly(EVENTS / 50, EVENTS / 50 * 3, EVENTS / 50 * 46);
  }

  @Test
  void idsAreConsecutive() {
    for (List<GenericRowData> rows : List.of(PERSONS, AUCTIONS)) {
      for (int i = 0; i < rows.size(); i++) {
        assertThat(rows.get(i).getLong(0)).isEqualTo(1000L + i);
      }
    }
  }

  @Test
  void sizesAreNexmarks() {
    assertThat(meanBytes(PERSONS)).isCloseTo(200, withinPercentage(5));
    assertThat(meanBytes(AUCTIONS)).isCloseTo(500, withinPercentage(5));
    assertThat(meanBytes(BIDS)).isCloseTo(100, withinPercentage(5));
  }

  @Test
  void hotKeysTakeTheirShares() {
    assertThat(shareOfBusiestPercent(BIDS, 1, AUCTIONS)).isCloseTo(0.5, withinPercentage(5));
    assertThat(shareOfBusiestPercent(BIDS, 2, PERSONS)).isCloseTo(0.75, withinPercentage(5));
    assertThat(shareOfBusiestPercent(AUCTIONS, 6, PERSONS)).isCloseTo(0.75, withinPercentage(5));
  }

  @Test
  void secondOfEventTimeHoldsHundredThousandEvents() {
    assertThat(millis(99_999) - millis(0)).isEqualTo(999);
    assertThat(millis(100_000) - millis(0)).isEqualTo(1000);
  }

  private static long millis(long number) {
    return Generator.event(number).getTimestamp(3, 3).getMillisecond();
  }

  private static List<GenericRowData> rows(int kind) {
    return LongStream.range(0, EVENTS)
        .mapToObj(n -> (GenericRowData) ((GenericRowData) Generator.event(n)).getField(kind))
        .filter(Objects::nonNull)
        .collect(toList());
  }

  private static double meanBytes(List<GenericRowData> rows) {
    double bytes = 0;
    for (GenericRowData row : rows) {
      bytes += Long.BYTES; // The event's time.
      for (int i = 0; i < row.getArity(); i++) {
        bytes += row.getField(i) instanceof StringData ? row.getString(i).toBytes().length : 8;
      }
    }
    return bytes / rows.size();
  }

  private static double shareOfBusiestPercent(
      List<GenericRowData> rows, int column, List<GenericRowData> keys) {
    return rows.stream()
        .collect(groupingBy(row -> row.getLong(column), counting()))
        .values()
        .stream()
        .sorted((a, b) -> Long.compare(b, a))
        .limit(keys.size() / 100)
        .mapToDouble(count -> (double) count / rows.size())
        .sum();
  }
}
