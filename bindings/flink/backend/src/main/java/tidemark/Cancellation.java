package tidemark;

/** Lets one thread end a long call that another is making. */
public final class Cancellation extends Handle {
  public Cancellation() {
    super(null, Native.newCancellation());
  }

  public void cancel() {
    run(Native::cancel);
  }
}
