package tidemark;

/** What a table is made with. */
public final class TableOptions {
  final int vnodeCount;
  final boolean hasTimes;
  final String keyFormat;
  final int prefixFields;

  /** With {@code hasTimes} it is a time table. The key format is like "string,int64,rest". */
  public TableOptions(int vnodeCount, boolean hasTimes, String keyFormat, int prefixFields) {
    this.vnodeCount = vnodeCount;
    this.hasTimes = hasTimes;
    this.keyFormat = keyFormat;
    this.prefixFields = prefixFields;
  }
}
