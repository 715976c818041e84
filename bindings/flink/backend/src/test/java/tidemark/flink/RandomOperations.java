package tidemark.flink;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.state.AggregatingState;
import org.apache.flink.api.common.state.AggregatingStateDescriptor;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ReducingState;
import org.apache.flink.api.common.state.ReducingStateDescriptor;
import org.apache.flink.api.common.state.State;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.runtime.state.internal.InternalMergingState;

/** Draws calls on every kind of state. Equal seeds draw equal calls. */
final class RandomOperations {
  static final long TTL = 400;
  static final List<StateDescriptor<?, ?>> STATES = describeStates();

  private final Random random;

  RandomOperations(long seed) {
    random = new Random(seed);
  }

  private static List<StateDescriptor<?, ?>> describeStates() {
    StringSerializer text = StringSerializer.INSTANCE;
    List<StateDescriptor<?, ?>> states = new ArrayList<>();
    for (String variant :
        List.of("", " with a TTL", " with a TTL that reads renew, " + "é".repeat(300))) {
      for (StateDescriptor<?, ?> state :
          List.<StateDescriptor<?, ?>>of(
              new ValueStateDescriptor<>("value" + variant, text),
              new ListStateDescriptor<>("list" + variant, text),
              new MapStateDescriptor<>("map" + variant, text, text),
              new ReducingStateDescriptor<>("reducing" + variant, RandomOperations::fold, text),
              new AggregatingStateDescriptor<>("aggregating" + variant, new Folding(), text))) {
        StateTtlConfig.Builder ttl = StateTtlConfig.newBuilder(Duration.ofMillis(TTL));
        if (variant.contains("renew")) {
          state.enableTimeToLive(ttl.updateTtlOnReadAndWrite().cleanupFullSnapshot().build());
        } else if (!variant.isEmpty()) {
          state.enableTimeToLive(ttl.build());
        }
        states.add(state);
      }
    }
    return states;
  }

  /** Depends on the order. */
  private static String fold(String first, String second) {
    return Integer.toString(31 * first.hashCode() + second.hashCode());
  }

  private static final class Folding implements AggregateFunction<String, String, Integer> {
    private static final long serialVersionUID = 1L;

    @Override
    public String createAccumulator() {
      return "";
    }

    @Override
    public String add(String value, String accumulator) {
      return fold(accumulator, value);
    }

    @Override
    public Integer getResult(String accumulator) {
      return accumulator.hashCode();
    }

    @Override
    public String merge(String first, String second) {
      return fold(first, second);
    }
  }

  /** One of so many. Some are around the size that is stored as a digest, and differ at the end. */
  static String name(Random random, int count) {
    int number = random.nextInt(count);
    switch (number % 16) {
      case 5:
        return "k".repeat(2036 + number / 16) + number;
      case 11:
        return "k".repeat(number < 16 ? 70_000 : 130) + number;
      default:
        return number == 0 ? "" : "k," + number;
    }
  }

  private String value() {
    int size = random.nextInt(100) == 0 ? random.nextInt(40_000) : random.nextInt(12);
    return ",".repeat(size) + random.nextInt(1000);
  }

  private List<String> values() {
    List<String> values = new ArrayList<>();
    for (int i = random.nextInt(20) == 0 ? 300 : random.nextInt(4); i > 0; i--) {
      values.add(value());
    }
    return values;
  }

  /** Makes one call, and gives what came of it. */
  @SuppressWarnings("unchecked")
  Object call(State state, boolean hasTtl) throws Exception {
    int dice = random.nextInt(100);
    if (dice < 4) {
      state.clear();
    } else if (dice < 12 && state instanceof InternalMergingState) {
      merge((InternalMergingState<?, String, ?, ?, ?>) state, hasTtl);
    } else if (dice < 40) {
      return read(state);
    } else if (state instanceof ValueState) {
      ((ValueState<String>) state).update(dice < 45 ? null : value());
    } else if (state instanceof ListState) {
      write((ListState<String>) state);
    } else if (state instanceof MapState) {
      return use((MapState<String, String>) state, hasTtl);
    } else if (state instanceof ReducingState) {
      ((ReducingState<String>) state).add(value());
    } else {
      ((AggregatingState<String, ?>) state).add(value());
    }
    return null;
  }

  @SuppressWarnings("unchecked")
  static Object read(State state) throws Exception {
    if (state instanceof ValueState) {
      return ((ValueState<?>) state).value();
    } else if (state instanceof ListState) {
      Iterable<?> elements = ((ListState<?>) state).get();
      List<Object> list = new ArrayList<>();
      if (elements != null) {
        elements.forEach(list::add);
      }
      return list;
    } else if (state instanceof MapState) {
      Map<String, String> map = new TreeMap<>();
      for (var entry : ((MapState<String, String>) state).entries()) {
        if (map.containsKey(entry.getKey())) {
          throw new AssertionError("a key comes twice");
        }
        map.put(entry.getKey(), entry.getValue());
      }
      return map;
    }
    return state instanceof ReducingState
        ? ((ReducingState<?>) state).get()
        : ((AggregatingState<?, ?>) state).get();
  }

  private void merge(InternalMergingState<?, String, ?, ?, ?> state, boolean hasTtl)
      throws Exception {
    List<String> namespaces = List.of(name(random, 6), name(random, 6), name(random, 6));
    // An expired value that is not freed yet renews the one that it is merged with. Reads clear it.
    for (String namespace : hasTtl ? namespaces : List.<String>of()) {
      state.setCurrentNamespace(namespace);
      state.get();
    }
    state.mergeNamespaces(namespaces.get(0), namespaces.subList(1, 3));
  }

  private void write(ListState<String> list) throws Exception {
    int dice = random.nextInt(10);
    if (dice < 6) {
      list.add(value());
    } else if (dice < 8) {
      list.addAll(values());
    } else {

      list.update(values());
    }
  }

  private Object use(MapState<String, String> map, boolean hasTtl) throws Exception {
    String key = name(random, 200);
    switch (random.nextInt(10)) {
      case 0:
        return map.get(key);
      case 1:
        return map.contains(key);
      case 2:
        return hasTtl ? null : map.isEmpty(); // It counts what has expired and is not yet freed.
      case 3:
        map.remove(key);
        return null;
      case 4:
        Map<String, String> more = new HashMap<>();
        values().forEach(value -> more.put(name(random, 200), value));
        map.putAll(more);
        return null;
      case 5:
        changeWhileWalking(map, hasTtl);
        return null;
      default:
        map.put(key, random.nextInt(8) == 0 ? null : value());
        return null;
    }
  }

  private void changeWhileWalking(MapState<String, String> map, boolean hasTtl) throws Exception {
    int salt = random.nextInt();
    for (Iterator<Map.Entry<String, String>> entries = map.iterator(); entries.hasNext(); ) {
      Map.Entry<String, String> entry = entries.next();
      int dice = Math.floorMod(entry.getKey().hashCode() * 31 + salt, 5);
      if (dice == 0) {
        entries.remove();
      } else if (dice == 1 && !hasTtl) { // There Flink gives out copies.
        entry.setValue("set " + salt);
      }
    }
  }
}
