package tidemark.flink.state;

import org.apache.flink.runtime.state.StateSnapshotTransformer.StateSnapshotTransformFactory;
import tidemark.flink.rows.Table;

/** A state that the backend has, whether the job has registered it or not. Immutable. */
public final class StoredState {
  /** In place of a checkpoint: it is registered now. */
  public static final long REGISTERED = Long.MAX_VALUE;

  private final Schema schema;
  private final Table table;
  private final long lastRegistered;
  private final StateSnapshotTransformFactory<?> transform;

  StoredState(
      Schema schema, Table table, long lastRegistered, StateSnapshotTransformFactory<?> transform) {
    this.schema = schema;
    this.table = table;
    this.lastRegistered = lastRegistered;
    this.transform = transform;
  }

  public Schema schema() {
    return schema;
  }

  public Table table() {
    return table;
  }

  /** The last checkpoint at which a job had it registered. The later, the newer its serializers. */
  public long lastRegistered() {
    return lastRegistered;
  }

  /** For its elements in a canonical savepoint. */
  @SuppressWarnings("unchecked")
  public StateSnapshotTransformFactory<Object> transform() {
    return (StateSnapshotTransformFactory<Object>) transform;
  }
}
