package tidemark.nexmark;

import static org.apache.flink.table.types.logical.LogicalTypeRoot.BIGINT;
import static org.apache.flink.table.types.logical.LogicalTypeRoot.VARCHAR;
import static org.apache.flink.types.RowKind.DELETE;
import static org.apache.flink.types.RowKind.INSERT;
import static org.apache.flink.types.RowKind.UPDATE_AFTER;
import static org.apache.flink.types.RowKind.UPDATE_BEFORE;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;

class DigestTest {
  private static final Digest RESULT = of(row(INSERT, 0L, "a"), row(INSERT, 2L, "b"));

  @Test
  void orderAndRetractedRowsDoNotMatter() {
    Digest winding = of(row(INSERT, 2L, "x"), row(INSERT, 3L, "c"), row(UPDATE_BEFORE, 2L, "x"));
    winding.add(of(row(UPDATE_AFTER, 2L, "b"), row(INSERT, 0L, "a"), row(DELETE, 3L, "c")));
    assertThat(faults(RESULT, winding)).isEmpty();
    assertThat(winding.rows()).isEqualTo(2);
  }

  @Test
  void anyOtherResultFailsTheRun() {
    for (Digest wrong :
        List.of(
            of(row(INSERT, 0L, "a")),
            of(row(INSERT, 0L, "a"), row(INSERT, 3L, "b")),
            of(row(INSERT, 0L, "a"), row(INSERT, 2L, "c")),
            of(row(INSERT, 0L, "b"), row(INSERT, 2L, "a")),
            of(row(INSERT, null, "a"), row(INSERT, 2L, "b")),
            of(row(INSERT, 0L, "a"), row(INSERT, 2L, "b"), row(INSERT, 2L, "b")),
            of(
                row(INSERT, 0L, "a"),
                row(INSERT, 2L, "b"),
                row(DELETE, 2L, "x"),
                row(INSERT, 2L, "y")))) {
      assertThat(faults(RESULT, wrong))
          .singleElement()
          .asString()
          .contains(wrong.hex(), RESULT.hex());
    }
  }

  @Test
  void emptyResultFailsTheRun() {
    assertThat(faults(of(row(INSERT, 1L, "a"), row(DELETE, 1L, "a"))))
        .singleElement()
        .asString()
        .contains("no rows");
  }

  private static List<String> faults(Digest... runs) {
    Referee referee = new Referee();
    for (Digest run : runs) {
      referee.check("q4", 1000, "a run", run);
    }
    return referee.faults();
  }

  private static RowData row(RowKind kind, Long number, String text) {
    return GenericRowData.ofKind(kind, number, StringData.fromString(text));
  }

  private static Digest of(RowData... changes) {
    Digest digest = new Digest();
    for (RowData change : changes) {
      digest.add(change, new LogicalTypeRoot[] {BIGINT, VARCHAR});
    }
    return digest;
  }
}
