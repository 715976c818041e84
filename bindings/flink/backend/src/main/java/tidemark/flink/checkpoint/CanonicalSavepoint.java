package tidemark.flink.checkpoint;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.runtime.state.FullSnapshotResources;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyValueStateIterator;
import org.apache.flink.runtime.state.StreamCompressionDecorator;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;
import tidemark.Snapshot;
import tidemark.flink.rows.WorkingStore;
import tidemark.flink.state.StateCatalog;
import tidemark.flink.state.StoredState;

/** All of a backend's state at one moment, for Flink to write as a canonical savepoint. */
public final class CanonicalSavepoint<K> implements FullSnapshotResources<K> {
  /**
   * An option of a state that other backends ignore: the job was using it, with these serializers.
   */
  static final String WAS_REGISTERED = "TIDEMARK_REGISTERED";

  private final KeyGroupRange keyGroups;
  private final TypeSerializer<K> keys;
  private final StreamCompressionDecorator compression;
  private final List<StateMetaInfoSnapshot> descriptions = new ArrayList<>();
  private final List<CanonicalEntries> states = new ArrayList<>();
  private final Snapshot snapshot;

  /** On the task's thread. Flink makes the other calls on one of its own. */
  public CanonicalSavepoint(
      WorkingStore store,
      StateCatalog catalog,
      TypeSerializer<K> keys,
      int keyGroupCount,
      StreamCompressionDecorator compression)
      throws InterruptedException {
    this.keys = keys.duplicate();
    this.compression = compression;
    keyGroups = store.keyGroups();
    snapshot = store.newSnapshot();
    try {
      for (StoredState state : catalog.all()) {
        descriptions.add(describe(state));
        states.add(new CanonicalEntries(state, snapshot, keyGroupCount));
      }
    } catch (RuntimeException e) {
      snapshot.close();
      throw e;
    }
  }

  private static StateMetaInfoSnapshot describe(StoredState state) {
    StateMetaInfoSnapshot plain = state.schema().snapshot();
    Map<String, String> options = new HashMap<>(plain.getOptionsImmutable());
    options.remove(WAS_REGISTERED);
    if (state.lastRegistered() == StoredState.REGISTERED) {
      options.put(WAS_REGISTERED, "true");
    }
    return new StateMetaInfoSnapshot(
        plain.getName(),
        plain.getBackendStateType(),
        options,
        plain.getSerializerSnapshotsImmutable());
  }

  @Override
  public List<StateMetaInfoSnapshot> getMetaInfoSnapshots() {
    return descriptions;
  }

  @Override
  public KeyGroupRange getKeyGroupRange() {
    return keyGroups;
  }

  @Override
  public TypeSerializer<K> getKeySerializer() {
    return keys;
  }

  @Override
  public StreamCompressionDecorator getStreamCompressionDecorator() {
    return compression;
  }

  @Override
  public void release() {
    snapshot.close();
  }

  @Override
  public KeyValueStateIterator createKVStateIterator() throws IOException {
    Entries entries = new Entries();
    entries.next();
    return entries;
  }

  /** By key group, and then by state. */
  private final class Entries implements KeyValueStateIterator {
    private int keyGroup = keyGroups.getStartKeyGroup();
    private int state = -1;
    private boolean isValid = !states.isEmpty();
    private boolean isNewKeyGroup;
    private boolean isNewState;

    @Override
    public void next() throws IOException {
      isNewKeyGroup = state < 0;
      isNewState = false;
      while (isValid && (state < 0 || !states.get(state).next())) {
        isNewState = true;
        if (++state == states.size()) {
          state = 0;
          isNewKeyGroup = true;
          isValid = ++keyGroup <= keyGroups.getEndKeyGroup();
        }
        if (isValid) {
          states.get(state).begin(keyGroup);
        }
      }
    }

    @Override
    public boolean isValid() {
      return isValid;
    }

    @Override
    public int keyGroup() {
      return keyGroup;
    }

    @Override
    public int kvStateId() {
      return state;
    }

    @Override
    public byte[] key() {
      return states.get(state).key;
    }

    @Override
    public byte[] value() {
      return states.get(state).value;
    }

    @Override
    public boolean isNewKeyGroup() {
      return isNewKeyGroup;
    }

    @Override
    public boolean isNewKeyValueState() {
      return isNewState;
    }

    @Override
    public void close() {}
  }
}
