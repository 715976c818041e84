package tidemark.flink.checkpoint;

import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.flink.runtime.checkpoint.filemerging.FileMergingSnapshotManager;
import org.apache.flink.runtime.state.PlaceholderStreamStateHandle;
import org.apache.flink.runtime.state.StreamStateHandle;

/**
 * Which of the store's files the checkpoint storage has, and is sure to keep. Thread-safe.
 *
 * <p>Flink keeps a file while the last completed checkpoint names it. But news of a completion may
 * come late or never. So a file serves again only if the last checkpoint that is known to be
 * complete has it, and no later one has uploaded it anew: if that one completes, the first copy
 * goes.
 */
public final class SharedFiles {
  private static final int MOST_UNCONFIRMED = 64;

  private final NavigableMap<Long, Map<String, StreamStateHandle>> unconfirmed = new TreeMap<>();
  private final Map<String, Long> uploadedSince = new HashMap<>(); // By the last that did.
  private Map<String, StreamStateHandle> confirmed = new HashMap<>();
  private long confirmedId = -1;

  /** What stands for a file that is in the storage already, with none of its bytes. */
  static StreamStateHandle placeholderOf(StreamStateHandle handle) {
    return new PlaceholderStreamStateHandle(
        handle.getStreamStateHandleID(),
        handle.getStateSize(),
        FileMergingSnapshotManager.isFileMergingHandle(handle));
  }

  /** Of the checkpoint that the backend is restored from. */
  synchronized void addRestored(String name, StreamStateHandle handle) {
    confirmed.put(name, placeholderOf(handle));
  }

  /** A placeholder for the file; or nothing, and then {@code checkpoint} is taken to upload it. */
  synchronized Optional<StreamStateHandle> reuseOrClaim(
      String name, long checkpoint, Predicate<StreamStateHandle> mayReuse) {
    StreamStateHandle known = uploadedSince.containsKey(name) ? null : confirmed.get(name);
    if (known != null && mayReuse.test(known)) {
      return Optional.of(known);
    }
    uploadedSince.merge(name, checkpoint, Math::max);
    return Optional.empty();
  }

  synchronized void noteUploaded(long checkpoint, Map<String, StreamStateHandle> files) {
    Map<String, StreamStateHandle> placeholders = new HashMap<>();
    files.forEach((name, handle) -> placeholders.put(name, placeholderOf(handle)));
    unconfirmed.put(checkpoint, placeholders);
    if (unconfirmed.size() > MOST_UNCONFIRMED) {
      unconfirmed.pollFirstEntry();
    }
  }

  /** A savepoint, which shares nothing, changes nothing. */
  public synchronized void noteComplete(long checkpoint) {
    if (checkpoint > confirmedId && unconfirmed.containsKey(checkpoint)) {
      confirmedId = checkpoint;
      confirmed = unconfirmed.get(checkpoint);
      unconfirmed.headMap(checkpoint, true).clear();
      uploadedSince.values().removeIf(uploader -> uploader <= checkpoint);
    }
  }

  public synchronized void noteAborted(long checkpoint) {
    unconfirmed.remove(checkpoint);
  }
}
