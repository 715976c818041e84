package tidemark.flink.checkpoint;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.StateSerializerProvider;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;
import org.apache.flink.runtime.state.restore.FullSnapshotRestoreOperation;
import org.apache.flink.runtime.state.restore.KeyGroup;
import org.apache.flink.runtime.state.restore.KeyGroupEntry;
import org.apache.flink.runtime.state.restore.SavepointRestoreResult;
import org.apache.flink.runtime.state.restore.ThrowingIterator;
import org.apache.flink.util.StateMigrationException;
import tidemark.flink.state.CanonicalRows;
import tidemark.flink.state.Schema;
import tidemark.flink.state.StateCatalog;

/** Fills an empty backend from a canonical savepoint, whichever backend wrote that. */
public final class CanonicalRestore {
  private CanonicalRestore() {}

  public static <K> void run(
      List<KeyedStateHandle> handles,
      KeyGroupRange keyGroups,
      int keyGroupCount,
      ClassLoader userCode,
      StateSerializerProvider<K> keys,
      StateCatalog catalog)
      throws IOException, StateMigrationException {
    try (ThrowingIterator<SavepointRestoreResult> parts =
        new FullSnapshotRestoreOperation<>(keyGroups, userCode, handles, keys).restore()) {
      while (parts.hasNext()) {
        SavepointRestoreResult part = parts.next();
        try (ThrowingIterator<KeyGroup> groups = part.getRestoredKeyGroups()) {
          List<CanonicalRows> states = new ArrayList<>();
          for (StateMetaInfoSnapshot snapshot : part.getStateMetaInfoSnapshots()) {
            Schema schema = Schema.of(snapshot, userCode);
            states.add(
                new CanonicalRows(
                    catalog.restore(
                        schema, snapshot.getOption(CanonicalSavepoint.WAS_REGISTERED) != null),
                    schema,
                    keys.currentSchemaSerializer(),
                    keyGroupCount));
          }
          while (groups.hasNext()) {
            restore(groups.next(), states, catalog);
          }
        }
      }
    }
    catalog.unite();
  }

  private static void restore(KeyGroup group, List<CanonicalRows> states, StateCatalog catalog)
      throws IOException, StateMigrationException {
    try (ThrowingIterator<KeyGroupEntry> entries = group.getKeyGroupEntries()) {
      while (entries.hasNext()) {
        catalog.checkCancelled();
        KeyGroupEntry entry = entries.next();
        states
            .get(entry.getKvStateId())
            .add(group.getKeyGroupId(), entry.getKey(), entry.getValue());
      }
    }
  }
}
