package tidemark;

import java.util.List;

/** A commit that is under way or done. Closing it neither waits nor cancels. */
public final class Commit extends Handle {
  // Between such waits a thread sees that it is interrupted, and lets others close the handle.
  private static final int WAIT_MILLIS = 20;

  Commit(Store store, long pointer) {
    super(store, pointer);
  }

  /** Throws if it has failed. */
  public boolean isDone() {
    return call(commit -> Native.awaitCommit(commit, 0));
  }

  public void await() throws InterruptedException {
    while (!call(commit -> Native.awaitCommit(commit, WAIT_MILLIS))) {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
    }
  }

  /** This and the rest are for a commit as files that is done. */
  public byte[] manifest() {
    byte[] manifest = call(Native::manifest);
    if (manifest == null) {
      throw new IllegalStateException("this commit has given no files");
    }
    return manifest;
  }

  /** Their names, which are paths within the store's folder. */
  public List<String> files() {
    return Native.texts(call(Native::commitFiles));
  }

  /** Reads all of one file, and throws if it is damaged. */
  public void check(String file) {
    run(commit -> Native.checkFile(commit, Native.utf8(file)));
  }
}
