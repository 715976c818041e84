package tidemark.flink.state;

import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSchemaCompatibility;
import org.apache.flink.api.common.typeutils.base.MapSerializerSnapshot;
import org.apache.flink.runtime.state.RegisteredKeyValueStateBackendMetaInfo;
import org.apache.flink.runtime.state.RegisteredPriorityQueueStateBackendMetaInfo;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;
import org.apache.flink.util.StateMigrationException;
import tidemark.flink.rows.Shape;

/** What it takes for a state's rows to be read by other serializers. */
final class Upgrade {
  /** Those serializers, as they have adapted themselves to the rows. */
  final Schema schema;

  final boolean rewritesValues;

  private Upgrade(Schema schema, boolean rewritesValues) {
    this.schema = schema;
    this.rewritesValues = rewritesValues;
  }

  static Upgrade from(Schema old, Schema wanted) throws StateMigrationException {
    StateMetaInfoSnapshot snapshot = old.snapshot();
    String oldType = typeOf(snapshot);
    String wantedType = typeOf(wanted.snapshot());
    if (!oldType.equals(wantedType)) {
      throw new StateMigrationException(
          "The state '"
              + old.name()
              + "' was of the type "
              + oldType
              + ", and cannot become "
              + wantedType
              + ".");
    }
    if (old.shape() == Shape.TIMERS) {
      var info = new RegisteredPriorityQueueStateBackendMetaInfo<Object>(snapshot);
      boolean rewrites =
          check(info.updateElementSerializer(wanted.whole()), "timers", old, wanted.whole());
      return new Upgrade(new Schema(info), rewrites);
    }

    var info = new RegisteredKeyValueStateBackendMetaInfo<Object, Object>(snapshot);
    TypeSerializer<Object> namespace = wanted.namespace();
    checkNoMigration(info.updateNamespaceSerializer(namespace), "namespaces", old, namespace);
    if (old.shape() == Shape.MAP) {
      TypeSerializer<Object> keys = wanted.mapKey();
      @SuppressWarnings("unchecked")
      var oldMap = (MapSerializerSnapshot<Object, ?>) old.wholeSnapshot();
      checkNoMigration(
          keys.snapshotConfiguration()
              .resolveSchemaCompatibility(oldMap.getKeySerializerSnapshot()),
          "map keys",
          old,
          keys);
    }
    boolean rewrites =
        check(info.updateStateSerializer(wanted.whole()), "values", old, wanted.whole());
    return new Upgrade(new Schema(info), rewrites);
  }

  private static String typeOf(StateMetaInfoSnapshot snapshot) {
    String type = snapshot.getOption(StateMetaInfoSnapshot.CommonOptionsKeys.KEYED_STATE_TYPE);
    return type == null ? "TIMERS" : type;
  }

  /** Whether the bytes must be rewritten. */
  private static boolean check(
      TypeSerializerSchemaCompatibility<?> result, String part, Schema old, TypeSerializer<?> next)
      throws StateMigrationException {
    if (result.isIncompatible()) {
      throw new StateMigrationException(
          "The new serializer ("
              + next
              + ") must not be incompatible with the "
              + part
              + " of the state '"
              + old.name()
              + "'.");
    }
    return result.isCompatibleAfterMigration();
  }

  private static void checkNoMigration(
      TypeSerializerSchemaCompatibility<?> result, String part, Schema old, TypeSerializer<?> next)
      throws StateMigrationException {
    if (check(result, part, old, next)) {
      throw new StateMigrationException(
          "The new serializer ("
              + next
              + ") must be compatible with the "
              + part
              + " of the state '"
              + old.name()
              + "' as they are: only values can be migrated.");
    }
  }
}
