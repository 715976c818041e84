package tidemark;

/** All tables at one commit. */
public final class Snapshot extends Handle {
  Snapshot(Store store, long pointer) {
    super(store, pointer);
  }

  public Reader read(String table) {
    return newChild(snapshot -> new Reader(this, Native.newReader(snapshot, Native.utf8(table))));
  }
}
