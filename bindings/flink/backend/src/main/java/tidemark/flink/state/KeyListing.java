package tidemark.flink.state;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.function.Consumer;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.runtime.state.CompositeKeySerializationUtils;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.util.FlinkRuntimeException;
import tidemark.flink.rows.RowCursor;
import tidemark.flink.rows.Shape;
import tidemark.flink.rows.StoredRow;

/**
 * The keys and namespaces that have rows in any of some states, each once. It only moves forward,
 * so the job may write meanwhile.
 */
public final class KeyListing<K, N> extends Spliterators.AbstractSpliterator<Tuple2<K, N>> {
  private final List<StoredState> states;
  private final TypeSerializer<K> keys;
  private final TypeSerializer<N> namespaces;
  private final boolean hasSizes;
  private final byte[] onlyNamespace; // Null for all.
  private final int lastKeyGroup;
  private final DataInputDeserializer in = new DataInputDeserializer();
  private final List<Head> heads = new ArrayList<>();
  private int keyGroup;

  private KeyListing(
      List<StoredState> states, TypeSerializer<K> keys, KeyGroupRange keyGroups, N namespace)
      throws IOException {
    super(Long.MAX_VALUE, Spliterator.ORDERED);
    this.states = states;
    this.keys = keys;
    namespaces = states.get(0).schema().namespace();
    hasSizes = states.get(0).schema().hasSizes(keys);
    keyGroup = keyGroups.getStartKeyGroup() - 1;
    lastKeyGroup = keyGroups.getEndKeyGroup();
    onlyNamespace = namespace == null ? null : bytesOf(namespace, states.get(0).schema());
    for (StoredState state : states) {
      if (namespace != null && !Arrays.equals(onlyNamespace, bytesOf(namespace, state.schema()))) {
        throw new FlinkRuntimeException(
            "The keys of states with unlike namespaces cannot be listed together.");
      }
    }
  }

  /**
   * In all namespaces, if {@code namespace} is null. Names that are of no state are passed over.
   */
  public static <K, N> Stream<Tuple2<K, N>> of(
      StateCatalog catalog, List<String> names, CurrentKey<K> key, N namespace) {
    List<StoredState> states = new ArrayList<>();
    for (String name : names) {
      StoredState state = catalog.find(name);
      if (state != null && state.schema().shape() != Shape.TIMERS) {
        states.add(state);
      }
    }
    try {
      return states.isEmpty()
          ? Stream.empty()
          : StreamSupport.stream(
              new KeyListing<>(states, key.serializer(), key.getKeyGroupRange(), namespace), false);
    } catch (IOException e) {
      throw new FlinkRuntimeException("The namespace cannot be serialized.", e);
    }
  }

  private byte[] bytesOf(N namespace, Schema schema) throws IOException {
    DataOutputSerializer out = new DataOutputSerializer(32);
    CompositeKeySerializationUtils.writeNameSpace(
        namespace, schema.namespace(), out, schema.hasSizes(keys));
    return out.getCopyOfBuffer();
  }

  @Override
  public boolean tryAdvance(Consumer<? super Tuple2<K, N>> action) {
    try {
      for (StoredRow row = nextPrefix(); row != null; row = nextPrefix()) {
        byte[] prefix = row.copyOfPrefix();
        in.setBuffer(prefix);
        K key = CompositeKeySerializationUtils.readKey(keys, in, hasSizes);
        if (onlyNamespace == null
            || Arrays.equals(
                prefix, in.getPosition(), prefix.length, onlyNamespace, 0, onlyNamespace.length)) {
          action.accept(Tuple2.of(key, namespaces.deserialize(in)));
          return true;
        }
      }
      return false;
    } catch (IOException e) {
      throw new FlinkRuntimeException("A stored key cannot be deserialized.", e);
    }
  }

  /** A row under the lowest prefix that has not been given yet, or null. */
  private StoredRow nextPrefix() {
    while (heads.isEmpty()) {
      if (keyGroup == lastKeyGroup) {
        return null;
      }
      keyGroup++;
      states.forEach(state -> heads.add(new Head(state.table().scan(keyGroup))));
      heads.removeIf(head -> !head.movePast(new byte[0]));
    }
    Head lowest =
        heads.stream().min((a, b) -> Arrays.compareUnsigned(a.prefix, b.prefix)).orElseThrow();
    StoredRow row = lowest.row;
    byte[] prefix = lowest.prefix;
    heads.removeIf(head -> !head.movePast(prefix));
    return row;
  }

  private static final class Head {
    private final RowCursor rows;
    private StoredRow row;
    private byte[] prefix = new byte[0];

    Head(RowCursor rows) {
      this.rows = rows;
    }

    /** False if the rows end first. */
    boolean movePast(byte[] given) {
      while (Arrays.equals(prefix, given)) {
        row = rows.next();
        if (row == null) {
          return false;
        }
        prefix = rows.storedPrefix();
      }
      return true;
    }
  }
}
