package tidemark.flink.state;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Supplier;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.base.ListSerializer;
import org.apache.flink.api.common.typeutils.base.MapSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.runtime.state.CompositeKeySerializationUtils;
import org.apache.flink.runtime.state.RegisteredKeyValueStateBackendMetaInfo;
import org.apache.flink.runtime.state.RegisteredPriorityQueueStateBackendMetaInfo;
import org.apache.flink.runtime.state.RegisteredStateMetaInfoBase;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshotReadersWriters;
import org.apache.flink.runtime.state.ttl.TtlStateFactory.TtlSerializer;
import tidemark.flink.release.FlinkRelease;
import tidemark.flink.rows.Shape;

/** The serializers of one state, taken apart the way its rows need them. */
public final class Schema {
  private final RegisteredStateMetaInfoBase info;
  private Supplier<StateMetaInfoSnapshot> snapshots;
  private final Shape shape;
  private final TypeSerializer<?> whole;
  private final TypeSerializer<?> namespace;
  private final TypeSerializer<?> mapKey;
  private final TypeSerializer<?> element;

  Schema(RegisteredPriorityQueueStateBackendMetaInfo<?> info) {
    this.info = info;
    snapshots = info::snapshot;
    shape = Shape.TIMERS;
    whole = info.getElementSerializer();
    namespace = null;
    mapKey = null;
    element = whole;
  }

  Schema(RegisteredKeyValueStateBackendMetaInfo<?, ?> info) {
    this.info = info;
    snapshots = info::snapshot;
    whole = FlinkRelease.unwrap(info.getStateSerializer());
    namespace = FlinkRelease.unwrap(info.getNamespaceSerializer());
    switch (info.getStateType()) {
      case LIST:
        shape = Shape.LIST;
        mapKey = null;
        element = FlinkRelease.unwrap(((ListSerializer<?>) whole).getElementSerializer());
        break;
      case MAP:
        shape = Shape.MAP;
        mapKey = ((MapSerializer<?, ?>) whole).getKeySerializer();
        element = FlinkRelease.unwrap(((MapSerializer<?, ?>) whole).getValueSerializer());
        break;
      default:
        shape = Shape.VALUE;
        mapKey = null;
        element = whole;
    }
  }

  /**
   * With serializers that read what a snapshot describes. They are not for writing: Avro's, for
   * one, reads the old schema but writes and describes today's. So the snapshot itself is kept.
   */
  public static Schema of(StateMetaInfoSnapshot snapshot, ClassLoader userCode) throws IOException {
    DataOutputSerializer bytes = new DataOutputSerializer(256);
    StateMetaInfoSnapshotReadersWriters.getWriter().writeStateMetaInfoSnapshot(snapshot, bytes);
    Schema schema = restoredFrom(snapshot);
    // A copy each time, as Flink's check of compatibility changes it.
    schema.snapshots = () -> read(bytes.getCopyOfBuffer(), userCode);
    return schema;
  }

  private static StateMetaInfoSnapshot read(byte[] bytes, ClassLoader userCode) {
    try {
      return StateMetaInfoSnapshotReadersWriters.getReader(
              StateMetaInfoSnapshotReadersWriters.CURRENT_STATE_META_INFO_SNAPSHOT_VERSION)
          .readStateMetaInfoSnapshot(new DataInputDeserializer(bytes), userCode);
    } catch (IOException e) {
      throw new UncheckedIOException("A serializer's snapshot cannot read what it has written.", e);
    }
  }

  /** The same state with serializers that both write and read, as these do today. */
  Schema forWriting(ClassLoader userCode) throws IOException {
    return of(info.snapshot(), userCode);
  }

  private static Schema restoredFrom(StateMetaInfoSnapshot snapshot) {
    switch (snapshot.getBackendStateType()) {
      case KEY_VALUE:
        return new Schema(new RegisteredKeyValueStateBackendMetaInfo<>(snapshot));
      case PRIORITY_QUEUE:
        return new Schema(new RegisteredPriorityQueueStateBackendMetaInfo<>(snapshot));
      default:
        throw new IllegalArgumentException(
            "The state '"
                + snapshot.getName()
                + "' is of the kind "
                + snapshot.getBackendStateType()
                + ", which Tidemark does not restore.");
    }
  }

  public String name() {
    return info.getName();
  }

  public Shape shape() {
    return shape;
  }

  /** Describes the stored bytes. It is new each time, as a serializer may learn of more classes. */
  public StateMetaInfoSnapshot snapshot() {
    return snapshots.get();
  }

  /** Of a value, a whole list or map, or a timer. */
  TypeSerializerSnapshot<?> wholeSnapshot() {
    return snapshot()
        .getTypeSerializerSnapshot(StateMetaInfoSnapshot.CommonSerializerKeys.VALUE_SERIALIZER);
  }

  boolean hasTtl() {
    return shape != Shape.TIMERS && element instanceof TtlSerializer;
  }

  /** Whether keys and namespaces are each followed by their size. */
  public boolean hasSizes(TypeSerializer<?> keys) {
    return CompositeKeySerializationUtils.isAmbiguousKeyPossible(keys, namespace);
  }

  // The caller of these knows the types from the state's descriptor, or takes them as Object.

  <T> TypeSerializer<T> whole() {
    return cast(whole);
  }

  public <T> TypeSerializer<T> namespace() {
    return cast(namespace);
  }

  <T> TypeSerializer<T> mapKey() {
    return cast(mapKey);
  }

  /** Of a value, a list's element, a map's value or a timer. With its timestamp, under a TTL. */
  public <T> TypeSerializer<T> element() {
    return cast(element);
  }

  @SuppressWarnings("unchecked")
  private static <T> TypeSerializer<T> cast(TypeSerializer<?> serializer) {
    return (TypeSerializer<T>) serializer;
  }
}
