package tidemark.flink.rows;

import tidemark.TableOptions;

/** How a table's keys are made of a prefix, which is a key with its namespace, and a rest. */
public enum Shape {
  /** One row for each prefix. */
  VALUE("sized", 0),
  /** The rest is a suffix that the store picks. */
  LIST("sized,rest", 1),
  /** The rest is the entry's key. A value begins with a byte that says whether it is null. */
  MAP("sized,rest", 1),
  /** There is no prefix and no value. A timer begins with its time. */
  TIMERS("int64,rest", 0);

  private final String keyFormat;
  private final int prefixFields;

  Shape(String keyFormat, int prefixFields) {
    this.keyFormat = keyFormat;
    this.prefixFields = prefixFields;
  }

  TableOptions options(int keyGroups, boolean hasTtl) {
    return new TableOptions(keyGroups, hasTtl, keyFormat, prefixFields);
  }
}
