package tidemark.flink.checkpoint;

import java.io.IOException;
import java.util.Arrays;
import java.util.function.IntFunction;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.runtime.state.CompositeKeySerializationUtils;
import org.apache.flink.runtime.state.StateSnapshotTransformer;
import tidemark.Snapshot;
import tidemark.flink.rows.RowCursor;
import tidemark.flink.rows.Shape;
import tidemark.flink.rows.StoredRow;
import tidemark.flink.state.ListRows;
import tidemark.flink.state.StoredState;

/** One state's rows, as the entries of a canonical savepoint. Those have RocksDB's bytes. */
final class CanonicalEntries {
  // Of the current entry. Each has new arrays, since Flink's writer keeps and changes them.
  byte[] key;
  byte[] value;

  private final Shape shape;
  private final IntFunction<RowCursor> keyGroups;
  private final int keyGroupBytes;
  private final TypeSerializer<Object> elements;
  // These two are null unless the job filters its savepoints, as cleanupFullSnapshot does.
  private final StateSnapshotTransformer<byte[]> valueFilter;
  private final StateSnapshotTransformer<Object> elementFilter;
  private final DataOutputSerializer out = new DataOutputSerializer(256);
  private final DataInputDeserializer in = new DataInputDeserializer();
  private int keyGroup;
  private RowCursor rows;
  private StoredRow row;
  private boolean hasElement;

  CanonicalEntries(StoredState state, Snapshot snapshot, int keyGroupCount) {
    shape = state.schema().shape();
    keyGroups = state.table().readAt(snapshot);
    keyGroupBytes =
        CompositeKeySerializationUtils.computeRequiredBytesInKeyGroupPrefix(keyGroupCount);
    elements = state.schema().<Object>element().duplicate();
    valueFilter =
        shape == Shape.LIST ? null : state.transform().createForSerializedState().orElse(null);
    elementFilter =
        shape == Shape.LIST ? state.transform().createForDeserializedState().orElse(null) : null;
  }

  void begin(int keyGroup) {
    this.keyGroup = keyGroup;
    rows = keyGroups.apply(keyGroup);
    row = rows.next();
  }

  /** False at the end of the key group. */
  boolean next() throws IOException {
    value = null;
    while (value == null && row != null) {
      out.clear();
      CompositeKeySerializationUtils.writeKeyGroup(keyGroup, keyGroupBytes, out);
      out.write(row.copyOfPrefix());
      if (shape != Shape.LIST) {
        out.write(row.copyOfRest());
      }
      key = out.getCopyOfBuffer();
      out.clear();
      value = shape == Shape.LIST ? takeList() : takeValue();
    }
    if (value == null) {
      rows = null;
    }
    return value != null;
  }

  /** Null if it is filtered out, as for a list. */
  private byte[] takeValue() throws IOException {
    row.writeValue(out);
    row = rows.next();
    byte[] whole = out.getCopyOfBuffer();
    if (valueFilter == null || (shape == Shape.MAP && whole[0] != 0)) {
      return whole;
    }
    int flagBytes = shape == Shape.MAP ? 1 : 0;
    byte[] kept = valueFilter.filterOrTransform(Arrays.copyOfRange(whole, flagBytes, whole.length));
    if (kept == null) {
      return null;
    }
    out.setPosition(flagBytes);
    out.write(kept);
    return out.getCopyOfBuffer();
  }

  private byte[] takeList() throws IOException {
    hasElement = false;
    for (StoredRow first = row; row != null && row.hasPrefixOf(first); row = rows.next()) {
      if (elementFilter == null) {
        delimit();
        row.writeValue(out);
      } else {
        ListRows.forEach(row.value(in), elements, this::addFiltered);
      }
    }
    return hasElement ? out.getCopyOfBuffer() : null;
  }

  private void addFiltered(Object element) throws IOException {
    Object kept = elementFilter.filterOrTransform(element);
    if (kept != null) {
      delimit();
      elements.serialize(kept, out);
    }
  }

  private void delimit() throws IOException {
    if (hasElement) {
      out.write(ListRows.DELIMITER);
    }
    hasElement = true;
  }
}
