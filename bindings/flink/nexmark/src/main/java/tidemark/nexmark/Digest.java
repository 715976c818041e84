package tidemark.nexmark;

import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.types.RowKind;

/**
 * The rows that a changelog leaves, as their count and the sum of their hashes. Neither the order
 * of the changes nor the rows that were retracted affect it.
 *
 * <p>Every update must retract the old row: a changelog of upserts cannot be folded without keys.
 */
final class Digest {
  private long sum;
  private long rows;
  private long changes;

  void add(RowData change, LogicalTypeRoot[] columns) {
    long hash = 0;
    for (int i = 0; i < columns.length; i++) {
      hash = Dice.mix(hash + (change.isNullAt(i) ? 1 : 2));
      if (!change.isNullAt(i)) {
        hash = Dice.mix(hash + field(change, i, columns[i]));
      }
    }
    RowKind kind = change.getRowKind();
    int sign = kind == RowKind.INSERT || kind == RowKind.UPDATE_AFTER ? 1 : -1;
    sum += sign * hash;
    rows += sign;
    changes++;
  }

  void add(Digest other) {
    sum += other.sum;
    rows += other.rows;
    changes += other.changes;
  }

  long rows() {
    return rows;
  }

  long changes() {
    return changes;
  }

  boolean sameResultAs(Digest other) {
    return sum == other.sum && rows == other.rows;
  }

  String hex() {
    return String.format("%016x", sum);
  }

  @Override
  public String toString() {
    return hex() + " of " + rows + " rows";
  }

  private static long field(RowData row, int i, LogicalTypeRoot type) {
    switch (type) {
      case BIGINT:
        return row.getLong(i);
      case TIMESTAMP_WITHOUT_TIME_ZONE:
        return row.getTimestamp(i, 3).getMillisecond();
      case VARCHAR:
        return row.getString(i).hashCode();
      default:
        throw new IllegalArgumentException("the digest has no hash for columns of " + type);
    }
  }
}
