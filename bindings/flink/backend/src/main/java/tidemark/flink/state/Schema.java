package tidemark.flink.state;

import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.ListSerializer;
import org.apache.flink.api.common.typeutils.base.MapSerializer;
import org.apache.flink.runtime.state.CompositeKeySerializationUtils;
import org.apache.flink.runtime.state.RegisteredKeyValueStateBackendMetaInfo;
import org.apache.flink.runtime.state.RegisteredPriorityQueueStateBackendMetaInfo;
import org.apache.flink.runtime.state.RegisteredStateMetaInfoBase;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;
import org.apache.flink.runtime.state.ttl.TtlStateFactory.TtlSerializer;
import tidemark.flink.release.FlinkRelease;
import tidemark.flink.rows.Shape;

/** The serializers of one state, taken apart the way its rows need them. */
public final class Schema {
  private final RegisteredStateMetaInfoBase info;
  private final Shape shape;
  private final TypeSerializer<?> whole;
  private final TypeSerializer<?> namespace;
  private final TypeSerializer<?> mapKey;
  private final TypeSerializer<?> element;

  Schema(RegisteredPriorityQueueStateBackendMetaInfo<?> info) {
    this.info = info;
    shape = Shape.TIMERS;
    whole = info.getElementSerializer();
    namespace = null;
    mapKey = null;
    element = whole;
  }

  Schema(RegisteredKeyValueStateBackendMetaInfo<?, ?> info) {
    this.info = info;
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

  /** With the serializers that wrote a snapshot. */
  public static Schema of(StateMetaInfoSnapshot snapshot) {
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

  /** Taken anew each time, since a serializer may learn of classes as it goes. */
  public StateMetaInfoSnapshot snapshot() {
    return info.snapshot();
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
