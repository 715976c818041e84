package tidemark.flink;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.runtime.checkpoint.CheckpointType;
import org.apache.flink.runtime.state.AbstractKeyedStateBackend;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A map's namespaces, keys and values all change their format, from one job to the next. */
@Tag("every-release")
class EvolutionTest {
  private static final int KEYS = 20;

  private TaskSlot slot;
  private Coordinator coordinator;
  private final List<AbstractKeyedStateBackend<String>> tasks = new ArrayList<>();

  private MapState<String, String> mapOf(int key) throws Exception {
    var task = tasks.get(taskOf(key));
    task.setCurrentKey("k" + key);
    return task.getPartitionedState(
        "c",
        Words.likeAnEnum(),
        new MapStateDescriptor<>("map", Words.likeAnEnum(), Words.likeAvro()));
  }

  private int taskOf(int key) {
    return KeyGroupRangeAssignment.assignKeyToParallelOperator(
        "k" + key, slot.keyGroups, tasks.size());
  }

  private void restart(String words, int parallelism, boolean isCanonical) throws Exception {
    List<KeyedStateHandle> handles =
        isCanonical
            ? coordinator.begin(tasks, Coordinator.CANONICAL).upload().remote
            : coordinator.begin(tasks, CheckpointType.CHECKPOINT).complete().remote;
    slot.disposeAll();
    tasks.clear();
    Words.today = words;
    for (int i = 0; i < parallelism; i++) {
      tasks.add(slot.open(TaskSlot.TIDEMARK, slot.rangeOf(i, parallelism), handles));
    }
  }

  private void check(int task) throws Exception {
    for (int key = 0; key < KEYS; key++) {
      if (taskOf(key) == task) {
        assertThat(RandomOperations.read(mapOf(key))).isEqualTo(Map.of("a", "b", "b", "c"));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void rowsKeepTheirMeaning(boolean isCanonical, @TempDir Path folder) throws Exception {
    try (TaskSlot opened = new TaskSlot(folder)) {
      slot = opened;
      coordinator = new Coordinator(folder.resolve("checkpoints"));
      restart("a b c", 2, isCanonical);
      for (int key = 0; key < KEYS; key++) {
        mapOf(key).putAll(Map.of("a", "b", "b", "c"));
      }
      restart("b c a", 2, isCanonical); // Nobody uses the state.
      restart("c a b", 2, isCanonical);
      check(1);
      restart("b a c", 1, isCanonical); // The two formats come together, and nobody uses them.
      restart("a c b", 1, isCanonical);
      check(0);
    }
  }
}
