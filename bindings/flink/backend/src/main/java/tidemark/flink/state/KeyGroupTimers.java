package tidemark.flink.state;

import java.io.IOException;
import java.util.Arrays;
import java.util.Collection;
import java.util.Iterator;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.runtime.state.InternalPriorityQueue;
import org.apache.flink.runtime.state.heap.AbstractHeapPriorityQueueElement;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.FlinkRuntimeException;
import tidemark.flink.rows.LongFields;
import tidemark.flink.rows.Row;
import tidemark.flink.rows.RowCursor;
import tidemark.flink.rows.StoredRow;
import tidemark.flink.rows.Table;

/**
 * The timers of one key group: a set in the order of their bytes.
 *
 * <p>Invariant: {@code front} has every timer below {@code bound}, and the table has every other.
 * One in the front is written only when a checkpoint needs it, so a timer that fires or is deleted
 * soon never reaches the table.
 */
final class KeyGroupTimers<T> extends AbstractHeapPriorityQueueElement
    implements InternalPriorityQueue<T> {
  /** What the key groups of one queue share. */
  static final class Shared<T> {
    private final Table table;
    private final TypeSerializer<T> serializer;
    private final int frontBytes;
    private final Row row = new Row();
    private final DataOutputSerializer out = new DataOutputSerializer(64);
    private final DataInputDeserializer in = new DataInputDeserializer();

    Shared(Table table, TypeSerializer<T> serializer, int frontBytes) {
      this.table = table;
      this.serializer = serializer;
      this.frontBytes = frontBytes;
    }
  }

  private static final class Timer {
    private static final int OVERHEAD_BYTES = 80;

    private final byte[] bytes;
    private final byte[] key; // As the table has it.
    private boolean isStored;

    Timer(byte[] bytes, boolean isStored) {
      this.bytes = bytes;
      this.isStored = isStored;
      key = LongFields.inKey(bytes);
    }

    int weight() {
      return OVERHEAD_BYTES + bytes.length;
    }
  }

  private final Shared<T> shared;
  private final int keyGroup;
  private final TreeMap<byte[], Timer> front = new TreeMap<>(Arrays::compareUnsigned);
  private long weight; // Of the front.
  private byte[] bound = new byte[0]; // Null if the front has all.
  private T head; // The front's first, once it has been asked for.

  KeyGroupTimers(Shared<T> shared, int keyGroup) {
    this.shared = shared;
    this.keyGroup = keyGroup;
  }

  @Override
  public T peek() {
    if (head == null && fill()) {
      head = deserialize(front.firstEntry().getValue().bytes);
    }
    return head;
  }

  @Override
  public T poll() {
    T first = peek();
    if (first != null) {
      forget(front.pollFirstEntry().getValue());
      head = null;
    }
    return first;
  }

  /** Whether the head has changed, as for {@link #remove}. */
  @Override
  public boolean add(T element) {
    fill();
    Timer timer = new Timer(serialize(element), false);
    if (!isInFront(timer)) {
      shared.table.put(rowOf(timer));
      return false;
    }
    if (front.putIfAbsent(timer.key, timer) != null) {
      return false;
    }
    weight += timer.weight();
    while (weight > shared.frontBytes && front.size() > 1) {
      Timer last = front.pollLastEntry().getValue();
      weight -= last.weight();
      bound = last.key;
      store(last);
    }
    if (front.firstKey() != timer.key) {
      return false;
    }
    head = null;
    return true;
  }

  @Override
  public boolean remove(T element) {
    fill();
    Timer timer = new Timer(serialize(element), true);
    if (!isInFront(timer)) {
      shared.table.delete(rowOf(timer));
      return false;
    }
    boolean isHead = !front.isEmpty() && Arrays.equals(front.firstKey(), timer.key);
    Timer removed = front.remove(timer.key);
    if (removed != null) {
      forget(removed);
    }
    if (isHead) {
      head = null;
    }
    return isHead;
  }

  /** Afterwards the table has every timer. */
  void storeFront() {
    front.values().forEach(this::store);
  }

  private boolean isInFront(Timer timer) {
    return bound == null || Arrays.compareUnsigned(timer.key, bound) < 0;
  }

  /** Whether there is a timer. An empty front is filled by half, which leaves room for new ones. */
  private boolean fill() {
    if (front.isEmpty() && bound != null) {
      RowCursor rows =
          shared.table.scanFrom(keyGroup, bound, shared.frontBytes / 2 / Timer.OVERHEAD_BYTES + 1);
      StoredRow row;
      while (weight <= shared.frontBytes / 2 && (row = rows.next()) != null) {
        Timer timer = new Timer(row.copyOfRest(), true);
        front.put(timer.key, timer);
        weight += timer.weight();
      }
      bound = weight > shared.frontBytes / 2 ? rows.keyAfter() : null;
    }
    return !front.isEmpty();
  }

  private void store(Timer timer) {
    if (!timer.isStored) {
      shared.table.put(rowOf(timer));
      timer.isStored = true;
    }
  }

  private void forget(Timer timer) {
    weight -= timer.weight();
    if (timer.isStored) {
      shared.table.delete(rowOf(timer));
    }
  }

  private Row rowOf(Timer timer) {
    try {
      shared.row.begin(keyGroup).out().write(timer.bytes);
      return shared.row.endKey();
    } catch (IOException e) {
      throw new FlinkRuntimeException("A timer is too large.", e);
    }
  }

  private byte[] serialize(T element) {
    try {
      shared.out.clear();
      shared.serializer.serialize(element, shared.out);
      return shared.out.getCopyOfBuffer();
    } catch (IOException e) {
      throw new FlinkRuntimeException("A timer cannot be serialized.", e);
    }
  }

  private T deserialize(byte[] bytes) {
    try {
      shared.in.setBuffer(bytes);
      return shared.serializer.deserialize(shared.in);
    } catch (IOException e) {
      throw new FlinkRuntimeException("A stored timer cannot be deserialized.", e);
    }
  }

  @Override
  public boolean isEmpty() {
    return !fill();
  }

  @Override
  public void addAll(Collection<? extends T> elements) {
    if (elements != null) {
      elements.forEach(this::add);
    }
  }

  @Override
  public int size() {
    return (int) allRows().count();
  }

  @Override
  public CloseableIterator<T> iterator() {
    Iterator<T> timers = allRows().map(row -> deserialize(row.copyOfRest())).iterator();
    return CloseableIterator.adapterForIterator(timers);
  }

  private Stream<StoredRow> allRows() {
    storeFront();
    RowCursor rows = shared.table.scan(keyGroup);
    return Stream.iterate(rows.next(), Objects::nonNull, last -> rows.next());
  }
}
