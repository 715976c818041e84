package tidemark.flink;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.api.common.state.AppendingState;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.State;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.runtime.state.AbstractKeyedStateBackend;
import org.apache.flink.runtime.state.IncrementalKeyedStateHandle.HandleAndLocalPath;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyGroupedInternalPriorityQueue;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.runtime.state.hashmap.HashMapStateBackend;
import org.apache.flink.runtime.state.memory.ByteStreamStateHandle;
import org.apache.flink.streaming.api.operators.TimerHeapInternalTimer;
import org.apache.flink.streaming.api.operators.TimerSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/** A released checkpoint must restore for ever. Never change its files, nor what fill writes. */
class FormatTest {
  private static final Path FIXTURE = Path.of("src/test/fixtures/format-2");
  private static final StringSerializer TEXT = StringSerializer.INSTANCE;
  private static final List<String> KEYS = List.of("", "ada", "k".repeat(200), "k".repeat(2100));

  @TempDir Path folder;
  private final Map<Object, KeyGroupedInternalPriorityQueue<TimerHeapInternalTimer<String, String>>>
      queues = new HashMap<>();

  private interface Visit {
    void accept(State state, String key) throws Exception;
  }

  private static void visit(AbstractKeyedStateBackend<String> backend, Visit visit)
      throws Exception {
    for (var descriptor : RandomOperations.STATES) {
      for (String key : KEYS) {
        backend.setCurrentKey(key);
        for (String namespace : List.of("", "window")) {
          visit.accept(backend.getPartitionedState(namespace, TEXT, descriptor), key);
        }
      }
    }
  }

  private KeyGroupedInternalPriorityQueue<TimerHeapInternalTimer<String, String>> timers(
      AbstractKeyedStateBackend<String> backend) {
    return queues.computeIfAbsent(
        backend, unused -> backend.create("timers", new TimerSerializer<>(TEXT, TEXT)));
  }

  @SuppressWarnings("unchecked")
  private void fill(AbstractKeyedStateBackend<String> backend, int round) throws Exception {
    visit(
        backend,
        (state, key) -> {
          String value = round + "/" + key.length();
          if (round == 2 && key.equals("ada")) {
            state.clear();
          }
          if (state instanceof ValueState) {
            ((ValueState<String>) state).update(value);
          } else if (state instanceof MapState) {
            ((MapState<String, String>) state).put(key + round, value);
            ((MapState<String, String>) state).put("null", null);
          } else {
            ((AppendingState<String, ?>) state).add(value);
          }
        });
    var timers = timers(backend);
    for (String key : KEYS) {
      timers.add(new TimerHeapInternalTimer<>(10L * key.length() - round, key, "window"));
    }
  }

  private List<Object> contents(AbstractKeyedStateBackend<String> backend) throws Exception {
    List<Object> contents = new ArrayList<>();
    visit(backend, (state, key) -> contents.add(RandomOperations.read(state)));
    var timers = timers(backend);
    while (!timers.isEmpty()) {
      contents.add(timers.poll());
    }
    return contents;
  }

  private static StreamStateHandle read(Path file) throws Exception {
    return new ByteStreamStateHandle(file.toString(), Files.readAllBytes(file));
  }

  private static void write(StreamStateHandle handle, Path file) throws Exception {
    Files.createDirectories(file.getParent());
    try (var bytes = handle.openInputStream()) {
      Files.copy(bytes, file);
    }
  }

  @Test
  void releasedCheckpointHasWhatTheHeapBackendWould() throws Exception {
    List<HandleAndLocalPath> files = new ArrayList<>();
    for (Path file : TaskSlot.filesIn(FIXTURE.resolve("shared"))) {
      files.add(
          HandleAndLocalPath.of(read(file), FIXTURE.resolve("shared").relativize(file).toString()));
    }
    try (TaskSlot slot = new TaskSlot(folder)) {
      var heap = slot.open(new HashMapStateBackend(), slot.rangeOf(0, 1), List.of());
      fill(heap, 1);
      fill(heap, 2);
      var restored =
          slot.open(
              new IncrementalRemoteKeyedStateHandle(
                  UUID.randomUUID(),
                  slot.rangeOf(0, 1),
                  2,
                  files,
                  List.of(),
                  read(FIXTURE.resolve("metadata"))));
      assertThat(contents(restored)).isEqualTo(contents(heap)).doesNotContainNull();
    }
  }

  @Test
  @EnabledIfSystemProperty(named = "writeTheFixture", matches = "true")
  void writeTheFixture() throws Exception {
    try (TaskSlot slot = new TaskSlot(folder)) {
      var coordinator = new Coordinator(folder.resolve("checkpoints"));
      var backend = slot.open();
      fill(backend, 1);
      coordinator.take(backend);
      fill(backend, 2);
      var handle = (IncrementalRemoteKeyedStateHandle) coordinator.take(backend).handle();
      write(handle.getMetaDataStateHandle(), FIXTURE.resolve("metadata"));
      for (HandleAndLocalPath file : handle.getSharedState()) {
        write(file.getHandle(), FIXTURE.resolve("shared").resolve(file.getLocalPath()));
      }
    }
  }
}
