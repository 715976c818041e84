package tidemark.flink.state;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.runtime.state.HeapPriorityQueuesManager;
import org.apache.flink.runtime.state.KeyExtractorFunction;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyGroupedInternalPriorityQueue;
import org.apache.flink.runtime.state.Keyed;
import org.apache.flink.runtime.state.PriorityComparable;
import org.apache.flink.runtime.state.PriorityComparator;
import org.apache.flink.runtime.state.heap.HeapPriorityQueueElement;
import org.apache.flink.runtime.state.heap.HeapPriorityQueueSetFactory;
import org.apache.flink.runtime.state.heap.HeapPriorityQueueSnapshotRestoreWrapper;
import org.apache.flink.runtime.state.heap.KeyGroupPartitionedPriorityQueue;
import org.apache.flink.util.FlinkRuntimeException;
import org.apache.flink.util.StateMigrationException;
import org.apache.flink.util.function.SupplierWithException;
import tidemark.flink.rows.Row;
import tidemark.flink.rows.Table;

/**
 * The timer queues of one backend, in its store or on the heap. For the task's thread.
 *
 * <p>A restore puts timers into tables, from which a queue on the heap takes them. Flink itself
 * writes those on the heap to every snapshot but a canonical savepoint.
 */
public final class Timers {
  private static final int FRONT_BYTES = 2 << 20; // Of the heap, for each queue in the store.
  private static final int LEAST_FRONT_BYTES = 1 << 10; // For each key group that has timers.

  private final StateCatalog catalog;
  private final KeyGroupRange keyGroups;
  private final int keyGroupCount;
  private final Map<String, List<KeyGroupTimers<?>>> inStore = new HashMap<>();
  private final HeapPriorityQueuesManager onHeap; // Null if they are in the store.

  public Timers(StateCatalog catalog, CurrentKey<?> key, boolean isOnHeap) {
    this.catalog = catalog;
    keyGroups = key.getKeyGroupRange();
    keyGroupCount = key.getNumberOfKeyGroups();
    onHeap =
        isOnHeap
            ? new HeapPriorityQueuesManager(
                new HashMap<>(),
                new HeapPriorityQueueSetFactory(keyGroups, keyGroupCount, 128),
                keyGroups,
                keyGroupCount)
            : null;
  }

  public boolean areOnHeap() {
    return onHeap != null;
  }

  public <T extends HeapPriorityQueueElement & PriorityComparable<? super T> & Keyed<?>>
      KeyGroupedInternalPriorityQueue<T> create(
          String name, TypeSerializer<T> serializer, boolean mayChange) {
    try {
      if (onHeap == null) {
        return createInStore(name, serializer);
      }
      KeyGroupedInternalPriorityQueue<T> queue = onHeap.createOrUpdate(name, serializer, mayChange);
      if (catalog.find(name) != null) {
        createInStore(name, serializer).iterator().forEachRemaining(queue::add);
        inStore.remove(name);
        catalog.drop(name);
      }
      return queue;
    } catch (IOException | StateMigrationException e) {
      throw new FlinkRuntimeException(e);
    }
  }

  private <T extends HeapPriorityQueueElement & PriorityComparable<? super T> & Keyed<?>>
      KeyGroupedInternalPriorityQueue<T> createInStore(String name, TypeSerializer<T> serializer)
          throws IOException, StateMigrationException {
    storeFronts();
    StoredState state = catalog.registerTimers(name, serializer);
    int frontBytes = Math.max(FRONT_BYTES / keyGroups.getNumberOfKeyGroups(), LEAST_FRONT_BYTES);
    var shared = new KeyGroupTimers.Shared<T>(state.table(), state.schema().element(), frontBytes);
    List<KeyGroupTimers<?>> groups = new ArrayList<>();
    inStore.put(name, groups);
    return new KeyGroupPartitionedPriorityQueue<T, KeyGroupTimers<T>>(
        KeyExtractorFunction.forKeyedObjects(),
        PriorityComparator.forPriorityComparableObjects(),
        (keyGroup, count, extractor, comparator) -> {
          KeyGroupTimers<T> group = new KeyGroupTimers<>(shared, keyGroup);
          groups.add(group);
          return group;
        },
        keyGroups,
        keyGroupCount);
  }

  /** Afterwards the tables have all timers that are not on the heap. */
  public void storeFronts() {
    inStore.values().forEach(groups -> groups.forEach(KeyGroupTimers::storeFront));
  }

  /** Calls {@code capture} while the catalog has all timers, those on the heap too. */
  public <R> R withAllInTables(SupplierWithException<R, Exception> capture) throws Exception {
    storeFronts();
    List<String> lent = new ArrayList<>();
    try {
      if (onHeap != null) {
        for (HeapPriorityQueueSnapshotRestoreWrapper<?> queue :
            onHeap.getRegisteredPQStates().values()) {
          copyToTable(queue, lent);
        }
      }
      return capture.get();
    } finally {
      lent.forEach(catalog::drop);
    }
  }

  private <T extends HeapPriorityQueueElement> void copyToTable(
      HeapPriorityQueueSnapshotRestoreWrapper<T> queue, List<String> lent)
      throws IOException, StateMigrationException {
    String name = queue.getMetaInfo().getName();
    TypeSerializer<T> serializer = queue.getMetaInfo().getElementSerializer();
    Table table = catalog.registerTimers(name, serializer).table();
    lent.add(name);
    Row row = new Row();
    for (int keyGroup : keyGroups) {
      for (T timer : queue.getPriorityQueue().getSubsetForKeyGroup(keyGroup)) {
        serializer.serialize(timer, row.begin(keyGroup).out());
        table.put(row.endKey());
      }
    }
  }
}
