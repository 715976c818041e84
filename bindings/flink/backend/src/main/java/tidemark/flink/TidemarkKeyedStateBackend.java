package tidemark.flink;

import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.RunnableFuture;
import java.util.stream.Stream;
import org.apache.flink.api.common.state.State;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.checkpoint.SnapshotType;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.KeyGroupedInternalPriorityQueue;
import org.apache.flink.runtime.state.Keyed;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.PriorityComparable;
import org.apache.flink.runtime.state.SavepointResources;
import org.apache.flink.runtime.state.SnapshotExecutionType;
import org.apache.flink.runtime.state.SnapshotResult;
import org.apache.flink.runtime.state.StateBackend.KeyedStateBackendParameters;
import org.apache.flink.runtime.state.StateSnapshotTransformer.StateSnapshotTransformFactory;
import org.apache.flink.runtime.state.heap.HeapPriorityQueueElement;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.StateMigrationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tidemark.flink.checkpoint.CanonicalSavepoint;
import tidemark.flink.checkpoint.Checkpoints;
import tidemark.flink.release.FlinkRelease;
import tidemark.flink.rows.WorkingStore;
import tidemark.flink.state.CurrentKey;
import tidemark.flink.state.KeyListing;
import tidemark.flink.state.StateCatalog;
import tidemark.flink.state.States;
import tidemark.flink.state.StoredState;
import tidemark.flink.state.Timers;

/**
 * The keyed state of one operator in one task. It hands Flink's calls to its parts.
 *
 * <p>They come on the task's thread, but for {@link #close}, which only cancels. {@link #dispose}
 * waits for no snapshot: one that is still running fails at its next call to the store.
 */
final class TidemarkKeyedStateBackend<K> extends FlinkRelease.KeyedBackend<K> {
  private static final Logger LOG = LoggerFactory.getLogger(TidemarkStateBackend.class);

  private final CurrentKey<K> key;
  private final WorkingStore store;
  private final StateCatalog catalog;
  private final Timers timers;
  private final Checkpoints checkpoints;
  private List<AutoCloseable> resources;

  TidemarkKeyedStateBackend(
      KeyedStateBackendParameters<K> task,
      Settings settings,
      CurrentKey<K> key,
      CloseableRegistry cancellation,
      WorkingStore store,
      StateCatalog catalog,
      Checkpoints checkpoints,
      List<AutoCloseable> resources) {
    super(
        task,
        key.serializer(),
        task.getEnv().getExecutionConfig(),
        settings.tracking,
        cancellation,
        key);
    this.key = key;
    this.store = store;
    this.catalog = catalog;
    this.checkpoints = checkpoints;
    this.resources = resources;
    timers = new Timers(catalog, key, settings.hasTimersOnHeap());
  }

  @Override
  @SuppressWarnings("TypeParameterUnusedInFormals") // Flink's signature.
  public <N, V, E, S extends State, I extends S> I createOrUpdateInternalState(
      TypeSerializer<N> namespaces,
      StateDescriptor<S, V> descriptor,
      StateSnapshotTransformFactory<E> transform)
      throws IOException, StateMigrationException {
    return createOrUpdateInternalState(namespaces, descriptor, transform, false);
  }

  /** With {@code mayChange} a changelog is being replayed, and the descriptor is the last job's. */
  @Override
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  public <N, V, E, S extends State, I extends S> I createOrUpdateInternalState(
      TypeSerializer<N> namespaces,
      StateDescriptor<S, V> descriptor,
      StateSnapshotTransformFactory<E> transform,
      boolean mayChange)
      throws IOException, StateMigrationException {
    StoredState state = catalog.register(descriptor, namespaces, transform);
    if (!mayChange) {
      States.expireBy(descriptor.getTtlConfig(), state, ttlTimeProvider);
    }
    return (I) States.create(descriptor, state, key);
  }

  @Override
  public <T extends HeapPriorityQueueElement & PriorityComparable<? super T> & Keyed<?>>
      KeyGroupedInternalPriorityQueue<T> create(String name, TypeSerializer<T> serializer) {
    return timers.create(name, serializer, false);
  }

  @Override
  public <T extends HeapPriorityQueueElement & PriorityComparable<? super T> & Keyed<?>>
      KeyGroupedInternalPriorityQueue<T> create(
          String name, TypeSerializer<T> serializer, boolean mayChange) {
    return timers.create(name, serializer, mayChange);
  }

  @Override
  public <N> Stream<K> getKeys(String state, N namespace) {
    return getKeys(List.of(state), namespace);
  }

  @Override
  public <N> Stream<K> getKeys(List<String> states, N namespace) {
    return KeyListing.of(catalog, states, key, Objects.requireNonNull(namespace))
        .map(found -> found.f0);
  }

  @Override
  public <N> Stream<Tuple2<K, N>> getKeysAndNamespaces(String state) {
    return KeyListing.of(catalog, List.of(state), key, null);
  }

  @Override
  public int numKeyValueStateEntries() {
    long count = 0;
    for (StoredState state : catalog.all()) {
      count += getKeysAndNamespaces(state.schema().name()).count();
    }
    return (int) count;
  }

  /** Timers on the heap are the only objects of the job that are kept. */
  @Override
  public boolean isSafeToReuseKVState() {
    return !timers.areOnHeap();
  }

  @Override
  public boolean requiresLegacySynchronousTimerSnapshots(SnapshotType type) {
    boolean isCanonical =
        type.isSavepoint()
            && ((SavepointType) type).getFormatType() == SavepointFormatType.CANONICAL;
    return timers.areOnHeap() && !isCanonical;
  }

  @Override
  public RunnableFuture<SnapshotResult<KeyedStateHandle>> snapshot(
      long id, long timestamp, CheckpointStreamFactory storage, CheckpointOptions options)
      throws IOException {
    timers.storeFronts();
    return checkpoints.begin(id, options, storage, keySerializer, catalog, cancelStreamRegistry);
  }

  @Override
  public SavepointResources<K> savepoint() throws Exception {
    return new SavepointResources<>(
        timers.withAllInTables(
            () ->
                new CanonicalSavepoint<>(
                    store,
                    catalog,
                    keySerializer,
                    numberOfKeyGroups,
                    keyGroupCompressionDecorator)),
        SnapshotExecutionType.ASYNCHRONOUS);
  }

  @Override
  public void notifyCheckpointComplete(long id) {
    checkpoints.sharedFiles().noteComplete(id);
  }

  @Override
  public void notifyCheckpointAborted(long id) {
    checkpoints.sharedFiles().noteAborted(id);
  }

  @Override
  public void dispose() {
    super.dispose();
    try {
      IOUtils.closeAll(resources, Throwable.class);
    } catch (Exception e) {
      LOG.warn("Not all of {} could be removed.", store.folder(), e);
    }
    resources = List.of();
  }
}
