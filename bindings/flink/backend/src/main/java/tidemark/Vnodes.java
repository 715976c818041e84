package tidemark;

/** The vnodes from {@code begin} up to, and without, {@code end}. */
public final class Vnodes {
  public static final int MAX_COUNT = 32768;

  public final int begin;
  public final int end;

  public Vnodes(int begin, int end) {
    if (begin < 0 || begin > end || end > MAX_COUNT) {
      throw new IllegalArgumentException("there are no vnodes from " + begin + " to " + end);
    }
    this.begin = begin;
    this.end = end;
  }
}
